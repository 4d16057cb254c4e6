import type { Output } from '../git/execute.ts';
import type { Call } from '../git/run.ts';

/** Runs git in one repository: a host's mirror, or a person's clone. */
export type Run = (args: string[], call?: Partial<Call>) => Promise<Output>;

export const linesOf = ({ stdout }: Output): string[] => stdout.split('\n').filter(Boolean);

/** Null when the name is of no commit here. */
export async function commitNamed(run: Run, name: string): Promise<string | null> {
  const args = ['rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`];
  return linesOf(await run(args, { accept: [1, 128] }))[0] ?? null;
}

export async function isAncestor(run: Run, ancestor: string, commit: string): Promise<boolean> {
  return (await run(['merge-base', '--is-ancestor', ancestor, commit], { accept: [1, 128] })).code === 0;
}

/** The newest first. */
export async function commitsBetween(run: Run, base: string, tip: string): Promise<string[]> {
  return linesOf(await run(['rev-list', '--topo-order', `${base}..${tip}`, '--']));
}

/** Git files a note under more levels of folders as the notes grow in number. */
const FAN_OUTS = [0, 1, 2, 3];

const notePath = (commit: string, levels: number): string =>
  commit.slice(0, 2 * levels).replace(/../g, '$&/') + commit.slice(2 * levels);

/** The note of each of `commits` that has one, as of the notes commit `tip`. */
export async function readNotes(run: Run, tip: string | null, commits: string[]): Promise<Map<string, string>> {
  if (!tip || commits.length === 0) return new Map();
  const input = commits.flatMap((commit) => FAN_OUTS.map((levels) => `${tip}:${notePath(commit, levels)} ${commit}\n`));
  const listed = await run(['cat-file', '--batch-check=%(objecttype) %(objectname) %(rest)'], {
    input: input.join(''),
  });
  const texts = new Map<string, string>();
  const notes = new Map<string, string>();
  for (const [, blob = '', commit = ''] of listed.stdout.matchAll(/^blob (\w+) (\w+)$/gm)) {
    const text = texts.get(blob) ?? (await run(['cat-file', 'blob', blob])).stdout;
    texts.set(blob, text);
    notes.set(commit, text);
  }
  return notes;
}
