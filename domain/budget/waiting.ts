// The cards that wait for budget which running turns have reserved. They hold no slot, and are woken in their order.
import { LONGEST_BACKOFF, type Settings } from '../policy.ts';
import { type Admission, type Application, admit, DAY, expiringAt, type Ledger, QUEUED } from './ledger.ts';

/** The list is part of the project's state. Cards beyond it ask again now and then. */
const LONGEST_LIST = 1500;
/** How long budget is kept for a card that was woken for it. It may have been paused since it asked. */
const KEPT_FOR = 30_000;

export interface Budget {
  ledger: Ledger;
  /** By rank, and then in the order in which they came. */
  waiting: Application[];
}

const isQueued = (admission: Admission): boolean => admission.kind === 'hold' && Boolean(admission.hold.queued);

/** Answers an application, and lists a card that has to wait. */
export function apply(budget: Budget, asked: Application, settings: Settings, now: number): [Budget, Admission] {
  const [ledger, admission] = admit(budget.ledger, asked, settings, now);
  const known = budget.waiting.findIndex(({ card }) => card === asked.card);
  const others = budget.waiting.filter((_, at) => at !== known);
  const unlisted = { ledger, waiting: others };
  if (!isQueued(admission) || asked.card === null) return [unlisted, admission];
  const until = now + LONGEST_BACKOFF;
  if (others.length >= LONGEST_LIST) return [unlisted, { kind: 'hold', hold: { ...QUEUED, until } }];
  const waiting = others.toSpliced(known < 0 ? others.length : known, 0, asked).sort((a, b) => a.rank - b.rank);
  return [{ ledger, waiting }, admission];
}

/** Takes off the list those that need wait no longer. Each finds its cap reserved, or else a reason to park. */
export function serve(budget: Budget, settings: Settings, now: number): [Budget, Application[]] {
  let { ledger } = budget;
  const waiting: Application[] = [];
  const served: Application[] = [];
  for (const asked of budget.waiting) {
    const [reserved, admission] = admit(ledger, asked, settings, now);
    ledger = admission.kind === 'go' ? expiringAt(reserved, asked.turn, now + KEPT_FOR) : reserved;
    (isQueued(admission) ? waiting : served).push(asked);
  }
  return [{ ledger, waiting }, served];
}

/** When time alone may free budget. */
export const nextExpiry = ({ day, reservations }: Ledger): number =>
  Math.min((day + 1) * DAY, ...reservations.map(({ expiresAt }) => expiresAt));
