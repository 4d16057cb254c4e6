import type { Work } from '../../../domain/card/work.ts';
import type { Landed } from '../../../domain/receipts/receipt.ts';
import { landingTrailer } from '../../../domain/text/change.ts';
import { commitsBetween, type Run } from './repository.ts';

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
