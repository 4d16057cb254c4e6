import type { RevertResult, RevertStep } from '../../domain/card/revert.ts';
import { pathsOf, short } from '../../domain/card/work.ts';
import { PermanentError } from '../../domain/faults.ts';
import type { Mirror } from '../../domain/ports/git.ts';
import type { Draft } from '../../domain/turn/roles.ts';
import { covering, grantsOf } from '../../domain/turn/scope.ts';
import { blobsAt, frozenGlobs } from '../gate/frozen.ts';
import { workCommits } from '../workspace/commits.ts';
import { charterAt, type StepContext } from '../workspace/context.ts';
import { pushWork } from '../workspace/refs.ts';
import { landedBefore } from './landed.ts';

/** A contract that listed more would be too long to read, and to carry. */
const MOST_PATHS = 300;

/** Undoes a landing on the tip of the base, as `git revert` would, and writes the contract for that change. */
export async function revert(context: StepContext, step: RevertStep): Promise<RevertResult> {
  const { project } = context;
  const { landing } = step;
  const { mirror } = project;
  const { branch, tip } = await mirror.fetchBase();
  const earlier = await landedBefore(context, step, tip);
  if (earlier) return { earlier };
  const commit = await ancestorNamed(mirror, landing.commit, tip, branch);
  const [parent = commit] = await mirror.firstParents(commit, 2);
  const before = landing.base ? await ancestorNamed(mirror, landing.base, commit, branch) : parent;

  const message = `Revert ${short(commit)}`;
  const undoing = await mirror.commit(await mirror.treeOf(before), [commit], message);
  const { tree, conflicts } = await mirror.merge(tip, undoing);
  const head = await workCommits(context, tip)(tree, [tip], message);
  const changed = pathsOf(await mirror.changes(tip, head));
  const paths = [...new Set([...changed, ...conflicts])];
  if (paths.length === 0)
    throw new PermanentError(`Nothing of ${short(commit)} is left to revert on ${branch}. Cancel this card.`);
  const work = await pushWork(context, null, { base: tip, head, change: head });

  const range = before === parent ? null : before;
  const exact = draftFor(commit, range, paths);
  const grants = grantsOf(exact, (await charterAt(project, tip)).protected);
  return {
    draft: paths.length > MOST_PATHS ? draftFor(commit, range, ['**', ...grants]) : exact,
    grants,
    work,
    conflicts,
    several: range !== null,
    frozen: await blobsAt(project.mirror, head, changed.filter(covering(frozenGlobs(project)))),
  };
}

async function ancestorNamed(mirror: Mirror, name: string, of: string, branch: string): Promise<string> {
  const commit = await mirror.commitNamed(name);
  if (commit && (await mirror.isAncestor(commit, of))) return commit;
  throw new PermanentError(`${short(name)} is not on ${branch}, so there is nothing to revert. Cancel this card.`);
}

const draftFor = (commit: string, since: string | null, paths: string[]): Draft => ({
  // It becomes the commit's message. These are git's own words, by which a landing is known to be reverted.
  outcome: `This reverts commit ${commit}.${since ? `\n\nIt also reverts every commit between ${since} and that one.` : ''}`,
  acceptance: [{ text: `Nothing that ${short(commit)} changed is left.` }, { text: 'Later changes are kept.' }],
  scope: { in: paths, out: [] },
  questions: [],
});
