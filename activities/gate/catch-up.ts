// Brings a card's work up to date with what people have pushed: to its own refs, and to the base.

import { landingTrailer } from '../../domain/card/landings.ts';
import { isBranch } from '../../domain/card/refs.ts';
import type { Author, Work } from '../../domain/card/work.ts';
import type { Commit, Mirror } from '../../domain/ports/git.ts';
import type { CardRefs, CatchUpResult, CatchUpStep } from '../../domain/steps.ts';
import { fetchUnlessLanded, landedBefore } from '../merge/landed.ts';
import { inSlot } from '../workspace/admission.ts';
import { type CommitWork, workCommits } from '../workspace/commits.ts';
import type { StepContext } from '../workspace/context.ts';
import { heldBy, movedRefs, pushedByOthers, pushWork, tidyName } from '../workspace/refs.ts';

/** The work travels in every step and ticket, so its lists have bounds. */
const MOST = { replaced: 30, authors: 20, commits: 50 };

/** A conflict is committed with its markers, for a resolve turn on any host to find. */
export interface Merged {
  work: Work;
  conflicts: string[];
}

export function catchUp(context: StepContext, step: CatchUpStep): Promise<CatchUpResult> {
  return inSlot(context, 'git', step.priority, async () => {
    const { mirror } = context.project;
    const base = await mirror.fetchBase();
    const forgotten = await fetchUnlessLanded(context, step, step.work);
    if (forgotten) return { kind: 'landedBefore', earlier: forgotten };
    const landed = await mirror.findCommit(step.work.base, base.tip, landingTrailer(step.runId));
    if (landed) return { kind: 'merged', commit: landed };
    const earlier = await landedBefore(context, step, base.tip);
    if (earlier) return { kind: 'landedBefore', earlier };

    const { seen: taken, ...pushed } = await takePushes(context, step, base.tip);
    const tips = Object.entries(step.refs.seen).flatMap(([ref, tip]) => (isBranch(ref) ? (taken[ref] ?? tip) : []));
    const merged = pushed.conflicts.length > 0 ? pushed : await withBase(context, pushed.work, base, tips);
    const work = merged.work.head === step.work.head ? merged.work : await pushWork(context, step.work, merged.work);
    const seen = { ...taken, [work.ref]: work.head };
    const paths = merged.conflicts;
    return paths.length > 0 ? { kind: 'conflict', work, paths, seen } : { kind: 'current', work, seen };
  });
}

type Merging = Mirror & { commitWork: CommitWork };

const merging = (context: StepContext, base: string): Merging => ({
  ...context.project.mirror,
  commitWork: workCommits(context, base),
});

interface Standing {
  work: Work;
  refs: CardRefs;
}

/** What someone has done to a ref: added `commits`, and with `rewritten` also dropped some that it had there. */
interface Push {
  commits: Commit[];
  rewritten: string | null;
}

async function pushTo(
  context: StepContext,
  step: Standing,
  [ref, tip]: [string, string],
  held: string[],
): Promise<Push | null> {
  const { mirror } = context.project;
  const commits = await pushedByOthers(context, step, [ref, tip], held);
  const seen = step.refs.seen[ref];
  const was = seen && (await mirror.commitNamed(seen));
  const rewritten = was && !(await mirror.isAncestor(was, tip)) ? was : null;
  const { head, ref: workRef, replaces = [] } = step.work;
  // They have gone back to an earlier commit, or to one that they had amended.
  const takenBack =
    rewritten &&
    (isBranch(ref) || ref === workRef) &&
    tip !== head &&
    (replaces.includes(tip) || (await mirror.isAncestor(tip, rewritten)));
  return commits.length > 0 || takenBack ? { commits, rewritten } : null;
}

/** A ref that someone has pushed to, and whose commits the work lacks. `base` is the base's tip. */
export async function unseenPush(context: StepContext, step: Standing, base: string): Promise<string | null> {
  for (const moved of await movedRefs(context, step.refs))
    if (await pushTo(context, step, moved, [...heldBy(step.work), base])) return moved[0];
  return null;
}

/** Takes in what people have pushed, up to the first conflict. That is a new change, which needs its own review. */
export async function takePushes(
  context: StepContext,
  step: Standing,
  base: string,
): Promise<Merged & { seen: CardRefs['seen'] }> {
  const { mirror } = context.project;
  const seen: CardRefs['seen'] = {};
  let merged: Merged = { work: step.work, conflicts: [] };
  for (const [ref, tip] of await movedRefs(context, step.refs)) {
    if (merged.conflicts.length > 0) break;
    const push = await pushTo(context, step, [ref, tip], [...heldBy(merged.work), base]);
    seen[ref] = tip;
    if (!push) continue;
    context.log.line(`Taking in what was pushed to ${ref}.`);
    const { work, conflicts } = await takeIn(merging(context, base), merged.work, [ref, tip], push);
    const dropped = push.rewritten ? await mirror.commitsBeyond(push.rewritten, [tip]) : [];
    merged = { work: { ...work, change: work.head, authors: credited(work, push.commits, dropped) }, conflicts };
  }
  if (merged.work === step.work || !(await mirror.isAncestor(step.work.base, base))) return { ...merged, seen };
  // They may have merged the base, or rebased on it, and its changes are not the card's.
  const shared = (await mirror.mergeBase(merged.work.head, base)) ?? step.work.base;
  return { ...merged, work: { ...merged.work, base: shared }, seen };
}

async function takeIn(mirror: Merging, work: Work, [ref, pushed]: [string, string], push: Push): Promise<Merged> {
  const message = `Merge what was pushed to ${ref.replace('refs/heads/', '')}`;
  // A merge would bring back what they took out by amending or rebasing.
  if (push.rewritten === work.head) {
    const replaces = work.replaces?.filter((commit) => commit !== pushed);
    return { work: { ...replacing({ ...work, replaces }, [work.head]), head: pushed }, conflicts: [] };
  }
  const tip = push.rewritten || isBranch(ref) ? pushed : (push.commits[0]?.id ?? pushed);
  const replaced = await lastReplaced(mirror, work, tip);
  const from = push.rewritten ?? replaced;
  if (!from) return mergeIn(mirror, work, tip, message);

  const { tree, conflicts } = await mergeFrom(mirror, from, work.head, tip);
  // History that the work has left behind does not come back with what was added to it.
  const head = await mirror.commitWork(tree, replaced ? [work.head] : [work.head, tip], message);
  return { work: { ...replacing(work, replaced ? [tip] : []), head }, conflicts };
}

/** The latest commit in the history of `tip` that the work has taken the place of. */
async function lastReplaced(mirror: Mirror, { replaces = [], head }: Work, tip: string): Promise<string | null> {
  for (const commit of replaces.toReversed()) {
    const isBelow = (await mirror.commitNamed(commit)) && (await mirror.isAncestor(commit, tip));
    if (isBelow && !(await mirror.isAncestor(commit, head))) return commit;
  }
  return null;
}

function replacing(work: Work, commits: string[]): Work {
  const replaces = [...(work.replaces ?? []), ...commits];
  return { ...work, replaces: replaces.filter((id, at) => replaces.lastIndexOf(id) === at).slice(-MOST.replaced) };
}

function credited({ authors = [] }: Work, added: Commit[], dropped: Commit[]): Author[] {
  const stays = (commit: string): boolean => !dropped.some(({ id }) => id === commit);
  const byEmail = new Map(
    authors.map((author) => [author.email, { ...author, commits: author.commits.filter(stays) }]),
  );
  for (const { id, author } of added.toReversed()) {
    const email = tidyName(author.email);
    const commits = [...new Set([id, ...(byEmail.get(email)?.commits ?? [])])].slice(0, MOST.commits);
    byEmail.set(email, { name: tidyName(author.name), email, commits });
  }
  return [...byEmail.values()].filter(({ commits }) => commits.length > 0).slice(-MOST.authors);
}

/** Merges the base's tip in. `tips` are the commits that the card's refs are at. */
async function withBase(
  context: StepContext,
  work: Work,
  { branch, tip }: { branch: string; tip: string },
  tips: string[],
): Promise<Merged> {
  if (tip === work.base) return { work, conflicts: [] };
  const mirror = merging(context, tip);
  if (await mirror.isAncestor(work.base, tip)) return mergeIn(mirror, { ...work, base: tip }, tip, `Merge ${branch}`);

  // The base was force-pushed. A merge would bring back what was taken off it, so the card's own change alone moves.
  const { tree, conflicts } = await mergeFrom(mirror, work.base, work.head, tip);
  const head = await mirror.commitWork(tree, [tip], 'Move the change onto the rewritten base');
  const change = conflicts.length > 0 ? head : work.change;
  return { work: { ...replacing(work, [work.base, ...tips, work.head]), base: tip, head, change }, conflicts };
}

async function mergeIn(mirror: Merging, work: Work, commit: string, message: string): Promise<Merged> {
  if (await mirror.isAncestor(commit, work.head)) return { work, conflicts: [] };
  if (await mirror.isAncestor(work.head, commit)) return { work: { ...work, head: commit }, conflicts: [] };
  const { tree, conflicts } = await mirror.merge(work.head, commit);
  const head = await mirror.commitWork(tree, [work.head, commit], message);
  return { work: { ...work, head, change: conflicts.length > 0 ? head : work.change }, conflicts };
}

/** Merges what each side differs in from `from`, whatever their histories. */
async function mergeFrom(mirror: Mirror, from: string, ours: string, theirs: string): ReturnType<Mirror['merge']> {
  // Before 2.40, git merges only from the merge base that it finds itself.
  const upon = async (commit: string): Promise<string> =>
    mirror.commit(await mirror.treeOf(commit), [from], 'To merge');
  return mirror.merge(await upon(ours), await upon(theirs));
}
