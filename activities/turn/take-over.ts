// Handing a card's work to a person, and taking it back.

import { branchRef, isBranch } from '../../domain/card/refs.ts';
import type { HandOverResult, HandOverStep, TakeBackResult, TakeBackStep } from '../../domain/card/take-over.ts';
import type { Work } from '../../domain/card/work.ts';
import { takePushes } from '../gate/catch-up.ts';
import type { StepContext } from '../workspace/context.ts';
import { pushWork } from '../workspace/refs.ts';
import { newlyMarked } from './collect.ts';
import { unreported } from './turn.ts';

/** Puts the work on a new branch, with all that the stopped turn had written. */
export async function handOver(context: StepContext, step: HandOverStep): Promise<HandOverResult> {
  const { mirror } = context.project;
  if (step.work) await mirror.ensureCommit(step.work.head, step.work.ref);
  const stopped = await unreported(context, step);
  const work = stopped?.work ?? step.work ?? null;
  const hazard = stopped?.outcome.kind === 'hazard' ? stopped.outcome.text : null;

  const ref = branchRef(step.branch);
  let head = work?.head ?? (await mirror.fetchBase()).tip;
  if (!(await mirror.push(head, ref, null))) {
    // An earlier attempt has made it. It is a person's now, so it is not moved.
    const tip = await mirror.fetchRef(ref);
    if (!tip) throw new Error(`${step.branch} was deleted while it was being pushed.`);
    head = (await mirror.mergeBase(head, tip)) ?? head;
  }
  context.log.line(`The work is on ${step.branch}.`);
  return { work, head, hazard, inClone: await mirror.isClone() };
}

export async function takeBack(context: StepContext, step: TakeBackStep): Promise<TakeBackResult> {
  const { mirror } = context.project;
  const { tip } = await mirror.fetchBase();
  const from = step.work ?? noWork(step);
  if (!from) return null;
  await mirror.ensureCommit(from.head, from.ref);
  const { work, conflicts, seen } = await takePushes(context, { work: from, refs: step.refs }, tip);
  if (work.head === from.head) return null;
  const unresolved = step.conflicts.length > 0 ? await newlyMarked(mirror, work.base, work.head, step.conflicts) : [];
  return {
    work: await pushWork(context, step.work, work),
    conflicts: [...new Set([...unresolved, ...conflicts])],
    seen,
  };
}

/** The commit of the base that a card with no work was handed over at. */
function noWork({ refs }: TakeBackStep): Work | null {
  const [ref, base] = Object.entries(refs.seen).findLast(([name]) => isBranch(name)) ?? [];
  return ref && base ? { base, head: base, change: base, ref } : null;
}
