// The cards that wait for budget which running turns have reserved. They hold no slot, and are woken in their order.
import { LONGEST_BACKOFF, type Settings } from '../policy.ts';
import { DAY } from '../time.ts';
import {
  type Admission,
  type Application,
  admit,
  expiringAt,
  type Ledger,
  QUEUED,
  type Settlement,
  settle,
} from './ledger.ts';

/** The list is part of the project's state. Cards beyond it ask again now and then. */
const LONGEST_LIST = 5000;
/** How long budget is kept for a card that has yet to ask for it. It may have been paused meanwhile. */
const KEPT_FOR = 30_000;

type Waiting = Pick<Application, 'rank' | 'capUsd' | 'funds' | 'from'> & { card: string };

export interface Budget {
  ledger: Ledger;
  /** By rank, and then in the order in which they came. */
  waiting: Waiting[];
}

/** Answers an application, and lists a card that has to wait. */
export function apply(budget: Budget, asked: Application, settings: Settings, now: number): [Budget, Admission] {
  const { card, rank, capUsd, funds, from } = asked;
  const [ledger, admission] = admit(budget.ledger, asked, settings, now);
  const known = budget.waiting.findIndex((other) => other.card === card);
  const waiting = budget.waiting.filter((_, at) => at !== known);
  if (admission.kind === 'go' || !admission.hold.queued || card === null) return [{ ledger, waiting }, admission];
  const isFull = waiting.length >= LONGEST_LIST;
  if (!isFull)
    waiting.splice(known < 0 ? waiting.length : known, 0, { card, rank, capUsd, funds, ...(from && { from }) });
  const hold = { ...QUEUED, until: isFull ? now + LONGEST_BACKOFF : null };
  return [
    { ledger, waiting: waiting.sort((a, b) => a.rank - b.rank) },
    { kind: 'hold', hold },
  ];
}

/** Takes off the list those that need wait no longer, and gives their keys. Each finds its cap reserved, or a reason to park. */
export function serve(budget: Budget, settings: Settings, now: number, most = Infinity): [Budget, string[]] {
  let { ledger } = budget;
  const served: string[] = [];
  // Nearly all ask for the same, so one answer does for those behind.
  const refused = new Set<string>();
  const waiting = budget.waiting.filter((asked) => {
    const request = `${asked.capUsd} ${asked.from?.project} ${asked.funds.map(({ name }) => name)}`;
    if (refused.has(request) || served.length >= most) return true;
    const [reserved, admission] = keepFor(ledger, asked, settings, now);
    ledger = reserved;
    if (admission.kind === 'hold' && admission.hold.queued) return refused.add(request);
    served.push(asked.card);
    return false;
  });
  return [{ ledger, waiting }, served];
}

function keepFor(ledger: Ledger, asked: Waiting, settings: Settings, now: number): [Ledger, Admission] {
  // Its account is looked at when the card itself asks.
  const application = { ...asked, turn: asked.card, account: '', manualRetry: true };
  const [reserved, admission] = admit(ledger, application, settings, now);
  return [expiringAt(reserved, asked.card, now + KEPT_FOR), admission];
}

/** Settles a turn. A card that goes straight on to another does not queue again, unless one of a better rank waits. */
export function endTurn({ ledger, waiting }: Budget, settlement: Settlement, settings: Settings, now: number): Budget {
  const { key: card, funds, next } = settlement;
  const settled = settle(ledger, settlement, now);
  const [first] = waiting;
  if (!next || !first || first.rank < next.rank) return { ledger: settled, waiting };
  return { ledger: keepFor(settled, { card, funds, ...next }, settings, now)[0], waiting };
}

/** When time alone may free budget. */
export const nextExpiry = ({ day, reservations }: Ledger): number =>
  Math.min((day + 1) * DAY, ...reservations.map(({ expiresAt }) => expiresAt));
