// What `init` learns from the clone that it runs in, and the one thing that it changes there.
import { appendFile, mkdir, readFile } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { fields, gitIn, withoutPassword } from '../../adapters/local/git/run.ts';
import { PermanentError } from '../../domain/faults.ts';
import type { Tree } from '../../domain/gate/tree.ts';

export interface Clone {
  name: string;
  repo: string;
  base: string;
  tree: Tree;
  /** Those of its latest commits. */
  messages: string[];
}

/** Runs git with the user's own settings. Gives an empty text where git refuses. */
async function ask(cwd: string, ...args: string[]): Promise<string> {
  // `check-ignore` refuses literal paths.
  const call = { cwd, remote: { url: '.' }, env: { GIT_LITERAL_PATHSPECS: '0' }, accept: [1, 2, 128] };
  return (await gitIn(process.env)(args, call)).stdout.trim();
}

/** Git records the remote's HEAD only when it clones. Otherwise the remote is asked, unless one branch at most is known. */
async function defaultBranch(root: string, remote: string): Promise<string | undefined> {
  const refs = `refs/remotes/${remote}/`;
  const noted = await ask(root, 'symbolic-ref', '--quiet', `${refs}HEAD`);
  const known = (noted || (await ask(root, 'for-each-ref', '--format=%(refname)', refs))).split('\n');
  if (known.length === 1) return known[0]?.slice(refs.length);
  return /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(await ask(root, 'ls-remote', '--symref', remote, 'HEAD'))?.[1];
}

export async function lookAround(configDir: string, project?: string): Promise<Clone> {
  const root = await ask(process.cwd(), 'rev-parse', '--show-toplevel');
  if (!root)
    throw new PermanentError('This folder is not in a git repository. Run `jidoka init` inside the one to work on.');
  const git = (...args: string[]): Promise<string> => ask(root, ...args);

  const remotes = (await git('remote')).split('\n');
  const remote = remotes.includes('origin') ? 'origin' : remotes[0];
  const url = remote && (await git('remote', 'get-url', remote));
  if (!url && !(await git('rev-parse', '--quiet', '--verify', 'HEAD')))
    throw new PermanentError('This repository has no commits and no remote. Make a first commit.');
  const local = (path: string): string => relative(configDir, resolve(root, path)) || '.';
  const name = basename(root)
    .replace(/[^\p{L}\p{N}_.-]+/gu, '-')
    .replace(/^[_.-]+/, '');
  const read = async (path: string): Promise<string> =>
    new TextDecoder().decode(await readFile(join(root, path)).catch(() => undefined));
  return {
    name: project ?? (name.slice(0, 60) || 'main'),
    repo: url && /^[^/]+:/.test(url) ? url.replace(/^https?:.*/, withoutPassword) : local(url || '.'),
    base: (remote && (await defaultBranch(root, remote))) || (await git('branch', '--show-current')) || 'main',
    tree: { paths: fields(await git('ls-files', '-z')), read },
    messages: fields(await git('log', '--no-merges', '-z', '--max-count=50', '--format=%B')),
  };
}

/** Has git ignore the `.env` in `dir`, without a change that would need a commit. False where it is tracked already. */
export async function keepEnvOutOfGit(dir: string): Promise<boolean> {
  if (await ask(dir, 'ls-files', '.env')) return false;
  const exclude = await ask(dir, 'rev-parse', '--path-format=absolute', '--git-path', 'info/exclude');
  if (exclude && !(await ask(dir, 'check-ignore', '.env'))) {
    await mkdir(dirname(exclude), { recursive: true });
    await appendFile(exclude, "\n# Jidoka's secrets\n.env\n");
  }
  return true;
}
