import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { PermanentError } from '../../../domain/faults.ts';
import type { Remote } from '../../../domain/ports/code-host.ts';
import { failure, type Git, withoutPassword } from './run.ts';

/** A person's own clone, with files checked out. */
export const isCheckout = ({ url }: Remote): boolean => isAbsolute(url) && existsSync(join(url, '.git'));

/** The commit of each ref that is one of `refs`, or lies below one that ends in a slash. */
export async function listRefs(git: Git, remote: Remote, refs: string[]): Promise<Map<string, string>> {
  const patterns = refs.map((ref) => (ref.endsWith('/') ? `${ref}*` : ref));
  const { stdout } = await git(['ls-remote', '--refs', '--', remote.url, ...patterns], { cwd: tmpdir(), remote });
  const wanted = (name: string): boolean =>
    refs.some((ref) => (ref.endsWith('/') ? name.startsWith(ref) : name === ref));
  const listed = [...stdout.matchAll(/^(\w+)\t(.+)$/gm)].map(([, commit = '', name = '']) => [name, commit] as const);
  return new Map(listed.filter(([name]) => wanted(name)));
}

export const hasBranches = async (git: Git, remote: Remote): Promise<boolean> =>
  (await listRefs(git, remote, ['refs/heads/'])).size > 0;

/** The name that an empty repository has for its default branch. Only a clone learns it. */
export async function unbornBranch(git: Git, remote: Remote): Promise<string> {
  const cwd = await mkdtemp(join(tmpdir(), 'jidoka-empty-'));
  try {
    await git(['clone', '--quiet', '--bare', '--no-local', '--template=', '--', remote.url, '.'], { cwd, remote });
    return (await git(['symbolic-ref', '--short', 'HEAD'], { cwd, env: { GIT_DIR: cwd } })).stdout.trim();
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

export interface Base {
  branch: string;
  tip: string;
  /** The remote's tags, in the form of `packed-refs`. They come with the same answer. */
  tags: string;
}

/** `branch`, or else the remote's default one, with its tip. */
export async function findBase(git: Git, remote: Remote, branch?: string): Promise<Base> {
  const address = withoutPassword(remote.url);
  const ref = branch ? `refs/heads/${branch}` : 'HEAD';
  const { stdout } = await git(['ls-remote', '--symref', '--', remote.url, ref, 'refs/tags/*'], {
    cwd: tmpdir(),
    remote,
  });
  const listed = [...stdout.matchAll(/^(\w+)\t([^^\n]+)$/gm)];
  const name = branch ?? /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(stdout)?.[1];
  const tip = listed.find((line) => line[2] === ref)?.[1];
  const tags = listed.flatMap(([, id, tag]) => (tag?.startsWith('refs/tags/') ? `${id} ${tag}\n` : [])).join('');
  if (name && tip) return { branch: name, tip, tags };

  const branches = [...(await listRefs(git, remote, ['refs/heads/'])).keys()].map((ref) =>
    ref.slice('refs/heads/'.length),
  );
  if (branches.length === 0)
    throw new PermanentError(
      `The repository ${address} has no commits. Push a first one and retry, or begin with \`jidoka plan\`.`,
    );
  const [sole] = branches;
  if (!branch && sole && branches.length === 1) return findBase(git, remote, sole);
  throw new PermanentError(
    `The repository ${address} has no ${branch ? `branch ${branch}` : 'default branch'}. ` +
      `Set the project's \`base\` to one of: ${branches.slice(0, 10).join(', ')}.`,
  );
}

/** How git, GitHub, GitLab and Gitea reject a push that no rule forbids, when they fail themselves. */
const SERVER_FAULT =
  /\(failure\)|unpacker error|failed to report status|\.lock': File exists|Internal Server Error|API (unreachable|is not accessible)/i;

export type Pushed = { kind: 'pushed' } | { kind: 'stale' } | { kind: 'refused'; text: string };

/** With `expected`, the ref moves only from that commit. Null expects no such ref. */
export async function pushRef(
  git: Git,
  gitDir: string,
  remote: Remote,
  update: { commit: string; ref: string; expected?: string | null },
): Promise<Pushed> {
  const { commit, ref, expected } = update;
  const force = expected === undefined ? '--force' : `--force-with-lease=${ref}:${expected ?? ''}`;
  const args = ['push', '--porcelain', '--no-verify', force, '--', remote.url, `${commit}:${ref}`];
  const { code, stdout, stderr } = await git(args, { cwd: gitDir, env: { GIT_DIR: gitDir }, remote, accept: [1] });
  if (code === 0) return { kind: 'pushed' };
  const refusal = /^!\t\S+\t(.+)$/m.exec(stdout)?.[1];
  if (!refusal) throw failure(args, stderr, remote);
  if (refusal.includes('stale info') || /is at \w+ but expected|incorrect old value/.test(stderr + refusal))
    return { kind: 'stale' };
  const said = stderr.split('\n').filter((line) => line.startsWith('remote:'));
  const text = [refusal, ...said].join('\n').trim();
  if (SERVER_FAULT.test(text)) throw new Error(`The repository's server failed to take a push to ${ref}: ${text}`);
  return { kind: 'refused', text };
}
