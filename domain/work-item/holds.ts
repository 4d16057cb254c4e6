// What stops any card or plan, wherever in its pipeline it is.
import type { RedBase } from '../policy.ts';
import { say } from '../text/asks.ts';
import type { Hold } from './ask.ts';
import { labelled } from './labels.ts';
import { isPaused, isSpent, parked, update, type WorkItem } from './state.ts';
import { type Next, park, type StepRule, step, wait } from './step.ts';

/** The step, unless a pause, a hold, the budget or the lack of a host stands in its way. */
export function applyHolds<Item extends WorkItem, Name extends string>(
  item: Item,
  next: Next<Name>,
  steps: Record<Name, StepRule<Item>>,
  { now, hasWork }: { now: number; hasWork: boolean },
): Next<Name | 'findHost'> {
  if (next.kind !== 'step') return next;
  const { stage } = next;
  const rule = steps[next.name];
  const { hold, manualRetry } = item.control;
  const { redBase } = item.settings;

  const mayMend = labelled(item.source, 'repair') && !redBase?.inImage;
  // A card with work of its own may have mended set-up, so that waits only once its own has failed.
  const needsBaseSetUp = (!hasWork || hold?.until === null) && !manualRetry && !mayMend;
  // Before a pause, or the one ask for a broken set-up would go with it.
  if (rule.role && redBase?.foundBy && needsBaseSetUp) return awaitingSetUp(item, redBase);
  if (isPaused(item) && !item.outcome && !rule.runsWhilePaused) return wait(item.display.stage, say.paused(item));
  if (hold && (hold.until === null || now < hold.until)) {
    return hold.reason
      ? park(stage, hold.reason, hold.text, hold.until, hold.daily)
      : wait(stage, hold.text, hold.until);
  }
  if (rule.role && isSpent(item)) return park(stage, 'budget', say.cardBudget(item));
  return rule.input && !item.placement.host ? step(stage, 'findHost') : next;
}

export const foundRedBase = ({ key, settings }: WorkItem): boolean => settings.redBase?.foundBy?.key === key;

/** The project then forgets the red base too, and one of the cards that waited asks if it is still red. */
export const hasDroppedRedBase = (before: WorkItem, after: WorkItem): boolean =>
  foundRedBase(before) && !after.settings.redBase;

/** One cause needs one ask. */
export function awaitingSetUp({ key, display: { stage } }: WorkItem, redBase: RedBase): Next<never> {
  return redBase.foundBy?.key === key
    ? park(stage, 'base_red', say.setUpFails(redBase))
    : wait(stage, say.awaitingSetUp(redBase));
}

export function standingPark({ source, control, display: { stage } }: WorkItem): Next<never> | null {
  if (source.problem) return park(stage, 'failed', source.problem);
  return control.park && park(stage, control.park.reason, control.park.text);
}

/** A blocker that will never merge. */
export function deadBlocker({ source, display }: WorkItem): Next<never> | null {
  const dead = source.blockedBy.find(({ state }) => state !== 'open' && state !== 'done');
  return dead ? park(display.stage, 'failed', say.deadBlocker(dead)) : null;
}

export function openBlockers({ source }: WorkItem): Next<never> | null {
  const open = source.blockedBy.filter(({ state }) => state === 'open');
  return open.length > 0 ? wait('todo', say.blocked(open)) : null;
}

/** One that was woken during the step may have missed the end of what holds it, so it looks again. */
export function held<Item extends WorkItem>(item: Item, began: Item, hold: Hold): Item {
  // A plan has no plan above it to ask for more.
  if (hold.starved && item.kind === 'plan') return parked(item, 'budget', say.cardBudget(item));
  return item.control.wakes === began.control.wakes ? update(item, { control: { hold } }) : item;
}
