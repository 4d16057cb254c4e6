import type { RedBase } from '../policy.ts';
import { say } from '../text/asks.ts';
import { labelled } from '../work-item/labels.ts';
import { isSpent } from './money.ts';
import { isStep, type Next, park, type Step, wait } from './next.ts';
import { type Card, headName, isPaused } from './state.ts';

const ON_A_HOST: Step['kind'][] = ['turn', 'verify', 'publish', 'enqueue', 'trace', 'finish', 'found', 'prove'];

/** What stands between the pipeline's wish and the deed: the merge queue, a pause, a hold, the budget and a host. */
export function restrain(card: Card, wish: Next, now: number): Next {
  const { stage } = wish;
  const ending = Boolean(card.merged || card.dropped);
  const paused = !ending && isPaused(card);
  const next = queued(card, wish, paused) ?? wish;
  // Nothing keeps a plan from telling its cards, since a pause and a raised budget reach them that way.
  if (!isStep(next) || next.kind === 'direct') return next;

  const { hold, settings } = card;
  // Before a pause, or the one ask for a broken set-up would go with it.
  if (next.kind === 'turn' && settings.redBase?.foundBy && needsBaseSetUp(card))
    return awaitingSetUp(card, settings.redBase);
  if (paused && next.kind !== 'withdraw' && next.kind !== 'trace') return wait(card.stage, say.paused(card));
  if (hold && (hold.until === null || now < hold.until)) {
    return hold.reason ? park(stage, hold.reason, hold.text, hold.until) : wait(stage, hold.text, hold.until);
  }
  if (next.kind === 'turn' && isSpent(card)) return park(stage, 'budget', say.cardBudget(card));
  if (ON_A_HOST.includes(next.kind) && !card.host) return { kind: 'place', stage };
  return next;
}

/** A card with work of its own may have mended it, so that waits only once its own set-up has failed. */
const needsBaseSetUp = ({ work, hold, insisted, source }: Card): boolean =>
  (!work || hold?.until === null) && !insisted && !labelled(source, 'repair');

/** One cause needs one ask. */
export function awaitingSetUp({ key, stage }: Card, redBase: RedBase): Next {
  return redBase.foundBy?.key === key
    ? park(stage, 'base_red', say.setUpFails(redBase))
    : wait(stage, say.awaitingSetUp(redBase));
}

/** A card in the merge queue does nothing else until the queue has let go of it: its merge may be under way. */
function queued(card: Card, wish: Next, paused: boolean): Next | null {
  const { ticket, contract, work } = card;
  if (!ticket) return null;
  if (ticket.withdrawing) return wait(card.stage, 'Leaving the merge queue.');
  const stands = wish.kind === 'enqueue' && !paused && contract && work && ticket.of === headName(contract, work);
  if (!stands) return { kind: 'withdraw', stage: card.stage };
  if (ticket.held?.reason) return park('in_review', ticket.held.reason, ticket.held.text);
  return wait('in_review', ticket.held?.text ?? 'In the merge queue.');
}
