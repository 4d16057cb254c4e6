import { landingTrailer } from '../../../domain/card/landings.ts';
import type { Work } from '../../../domain/card/work.ts';
import type { Landed } from '../../../domain/receipts/receipt.ts';
import { linesOf, type Run } from '../git/run.ts';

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

interface Commit {
  id: string;
  parents: string[];
  /** The author, the author's time and the message: what a rebase keeps. */
  authored: string;
}

async function log(run: Run, ...args: string[]): Promise<Commit[]> {
  const format = '--format=%H%x00%P%x00%ae %at %B%x00';
  const { stdout } = await run(['rev-list', '--no-commit-header', format, ...args, '--']);
  return [...stdout.matchAll(/(\w+)\0([^\0]*)\0([^\0]*)\0/g)].map(([, id = '', parents = '', authored = '']) => ({
    id,
    parents: parents.split(' ').filter(Boolean),
    authored: authored.trim(),
  }));
}

/** Reads from git how a card landed. The configured method would not do: a person may have merged it another way. */
export async function trace(run: Run, commit: string, runId: string, work: Work | null): Promise<Landed> {
  const [tip] = await log(run, '-1', commit);
  const [parent, second] = tip?.parents ?? [];
  if (!tip || !parent)
    throw new Error(`The merged commit ${commit} has no parent, so Jidoka cannot tell what it changed.`);
  const ours = tip.authored.includes(landingTrailer(runId));
  const how = work && !ours ? await spread(run, tip, work) : null;
  if (!how && !second) return { method: 'squash', base: parent, commit, commits: [commit] };
  const { method, base } = how ?? { method: 'merge', base: parent };
  return { method, base, commit, commits: await commitsBetween(run, base, commit) };
}

/** The landings that put the card's own commits on the base's line, where its last parent is not the base before. */
async function spread(run: Run, tip: Commit, work: Work): Promise<Pick<Landed, 'method' | 'base'> | null> {
  const line = await log(run, '--first-parent', `${work.base}..${tip.id}`);
  if (line.some(({ id }) => id === work.head)) return { method: 'fast-forward', base: work.base };
  if (tip.parents.length > 1) return null;

  const own = (await log(run, '--no-merges', `${work.base}..${work.head}`)).map(({ authored }) => authored);
  let base: string | undefined;
  for (const { authored, parents } of line) {
    if (!own.includes(authored)) continue;
    own.splice(own.indexOf(authored), 1);
    base = parents[0];
  }
  return base ? { method: 'rebase', base } : null;
}
