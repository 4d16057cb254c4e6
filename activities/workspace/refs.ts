// Writing and deleting a card's refs, so that no commit which someone else has pushed there is lost.
import { branchRef, hasMoved, isBranch } from '../../domain/card/refs.ts';
import { short, type Work } from '../../domain/card/work.ts';
import { clip } from '../../domain/limits.ts';
import type { FinishStep } from '../../domain/merge-steps.ts';
import type { Commit } from '../../domain/ports/git.ts';
import type { CardRefs, KeptRef } from '../../domain/steps.ts';
import { oneLine, printable } from '../../domain/text/markdown.ts';
import { workRefs } from '../../domain/work-item/names.ts';
import type { StepContext } from './context.ts';

/** The head that this host last set out to push. */
const LAST_PUSH = 'last-push';

/** All that the work has, or takes the place of. */
export const heldBy = (work?: Work | null): string[] => (work ? [work.head, work.base, ...(work.replaces ?? [])] : []);

/** A name from a commit goes into trailers, statuses and prompts. */
export const tidyName = (text: string): string => clip(oneLine(printable(text).replace(/[<>]/g, '')), 100);

const branchesFirst = (tips: Map<string, string>): [string, string][] =>
  [...tips].sort(([one], [other]) => Number(isBranch(other)) - Number(isBranch(one)));

/** The card's live refs that are not where it last saw them. */
export async function movedRefs({ project, step }: StepContext, refs: CardRefs): Promise<[string, string][]> {
  const tips = await project.mirror.listRefs([workRefs(step), ...Object.keys(refs.seen).filter(isBranch)]);
  return branchesFirst(tips).filter(([ref, tip]) => hasMoved(refs, ref, tip));
}

/** What the card knows as a step begins. */
interface Known {
  work?: Work | null;
  refs?: CardRefs;
}

/**
 * The commits at a ref that `held` lacks and that the factory did not push. It may have pushed some that the card never
 * heard of, from a host that was killed or lost, and only their committer tells those apart. Where it cannot have, every
 * commit counts, since a person may commit under the same name.
 */
export async function pushedByOthers(
  { project: { mirror }, workspace, step }: StepContext,
  { work, refs }: Known,
  [ref, tip]: [string, string],
  held: string[],
): Promise<Commit[]> {
  if (held.includes(tip)) return [];
  await mirror.ensureCommit(tip, ref);
  const commits = await mirror.commitsBeyond(tip, held);
  const allKnown = isBranch(ref)
    ? Boolean(refs?.seen[ref])
    : ref === step.ref && Boolean(work) && (await workspace.notes.get<string>(LAST_PUSH)) === work?.head;
  return commits.filter(({ byFactory }) => allKnown || !byFactory);
}

/** Pushes the work that follows `from`. Where someone else has pushed meanwhile, it goes beside that, for the next gate to merge. */
export async function pushWork(context: StepContext, from: Work | null, to: Omit<Work, 'ref'>): Promise<Work> {
  const { project, workspace, step } = context;
  const { mirror } = project;
  const work = { ...to, ref: step.ref };
  // A trial's work stays on its host.
  if (!step.ref) return work;
  const tip = await mirror.fetchRef(step.ref);
  const isFree =
    !tip ||
    tip === from?.head ||
    (await pushedByOthers(context, { work: from }, [step.ref, tip], heldBy(work))).length === 0;
  if (isFree) await workspace.notes.set(LAST_PUSH, work.head);
  if (isFree && (await mirror.push(work.head, step.ref, tip))) return work;

  const ref = `${step.ref}-${short(work.head)}`;
  // It is refused only where an earlier attempt has pushed this commit, and someone has built on it.
  await mirror.push(work.head, ref, null);
  await workspace.notes.set(LAST_PUSH, work.head);
  return { ...work, ref };
}

/** People's commits at a ref that `safe` lacks: those that the work took in, and those that it has not seen. */
async function atRisk(
  context: StepContext,
  step: Known & { theirs?: string[] },
  [ref, tip]: [string, string],
  safe: string[],
): Promise<KeptRef | null> {
  const { mirror } = context.project;
  if (safe.includes(tip)) return null;
  await mirror.ensureCommit(tip, ref);
  const held = [...safe, ...heldBy(step.work), ...Object.values(step.refs?.seen ?? {})];
  const unseen = await pushedByOthers(context, step, [ref, tip], held);
  const takenIn = step.theirs?.length ? await mirror.commitsBeyond(tip, safe) : [];
  const commits = [...unseen, ...takenIn.filter(({ id }) => step.theirs?.includes(id))];
  const authors = [...new Set(commits.map(({ author }) => tidyName(author.name)))].slice(0, 5);
  return commits.length > 0 ? { ref, authors } : null;
}

/** Before a branch is replaced, people's commits on it get a ref of their own. */
export async function setAside(
  context: StepContext,
  step: Known & { theirs: string[] },
  [branch, tip]: [string, string],
): Promise<KeptRef | undefined> {
  const { mirror } = context.project;
  const found = await atRisk(context, step, [branch, tip], [(await mirror.fetchBase()).tip]);
  if (!found) return undefined;
  const ref = `${workRefs(context.step)}kept-${short(tip)}`;
  await mirror.push(tip, ref, null);
  return { ...found, ref };
}

/** Deletes the refs of a card that has ended, but for those with people's commits that are not among `landed`. */
export async function removeRefs(context: StepContext, step: FinishStep, landed: string[]): Promise<KeptRef[]> {
  const { mirror } = context.project;

  async function attempt(): Promise<{ kept: KeptRef[]; deleted: boolean }> {
    const tips = await mirror.listRefs([workRefs(step), ...(step.branches ?? []).map(branchRef)]);
    const hasMore = [...tips.values()].some((tip) => !landed.includes(tip));
    const safe = hasMore ? [...landed, (await mirror.fetchBase()).tip] : landed;
    const kept: KeptRef[] = [];
    for (const [ref, tip] of branchesFirst(tips)) {
      const found = await atRisk(context, step, [ref, tip], safe);
      if (!found) continue;
      kept.push(found);
      safe.push(tip);
      tips.delete(ref);
    }
    return { kept, deleted: await mirror.deleteRefs(tips) };
  }

  // A ref stays when it has moved since the look, or when the remote will not let go of it, which harms nothing.
  const first = await attempt();
  return (first.deleted ? first : await attempt()).kept;
}
