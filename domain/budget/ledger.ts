// A project's spend, for the day and from each fund, what running turns have reserved, and the accounts that are stopped.
import { LONGEST_BACKOFF, type Policy, type Settings } from '../policy.ts';
import { say } from '../text/asks.ts';
import { WAITING_FOR } from '../text/status.ts';
import { DAY } from '../time.ts';
import type { AccountStop } from '../turn/step.ts';
import type { DailyBudget, Hold } from '../work-item/ask.ts';
import type { CardId } from '../work-item/names.ts';
import type { Fund } from './fund.ts';
import { addUsd } from './usage.ts';

/** How long an account stays stopped when nothing says when it will work again. */
const RECHECK = LONGEST_BACKOFF;
/** A fund that nothing has spent from for this many days is forgotten. */
const FUND_DAYS = 180;

export const QUEUED: Hold = { reason: null, text: WAITING_FOR.budget, until: null, queued: true };

export interface Ledger {
  /** Days since the epoch, in UTC. */
  day: number;
  spentUsd: number;
  /** `day` is the last on which it was spent from. */
  funds: { name: string; spentUsd: number; daily: boolean; day: number }[];
  reservations: Reservation[];
  /** The budgets that a person has raised for this day alone. */
  raised?: Partial<Record<DailyBudget, number>>;
  /** `alarm` is the one card that parks for a bad credential. */
  stops: (AccountStop & { account: string; until: number; alarm: string })[];
}

interface Reservation {
  turn: string;
  card?: string | null;
  /** The turn runs in another project, so it takes nothing from the day. */
  fundsOnly?: true;
  usd: number;
  funds: string[];
  expiresAt: number;
}

export const EMPTY_LEDGER: Ledger = { day: 0, spentUsd: 0, funds: [], reservations: [], stops: [] };

/** A turn asks for its cap to be reserved. */
export interface Application {
  /** The card's key. Null for a trial. */
  card: string | null;
  turn: string;
  account: string;
  capUsd: number;
  funds: Fund[];
  /** A person asked for the turn, so it is admitted on an account that is stopped. */
  manualRetry: boolean;
  /** Lower goes first when several have to wait. */
  rank: number;
  /** Set where the turn runs in another project, and asks this one only for the fund of a plan. `card` is then `PROJECT/KEY`. */
  from?: CardId;
}

export type Admission =
  /** `whenCapped` is set when the cap is all that the day or a fund has left. */
  { kind: 'go'; capUsd: number; whenCapped: Hold | null } | { kind: 'hold'; hold: Hold };

export interface Settlement {
  key: string;
  turn: string;
  /** What the turn spent beyond what was settled for it before. */
  usd: number;
  funds: Fund[];
  /** The turn ran in another project, whose day has paid for it. */
  fundsOnly?: true;
  /** Set when the card's next step is a turn too. */
  next?: Pick<Application, 'capUsd' | 'rank'>;
  /** Set when the model's account answered, one way or the other. */
  account?: { name: string; stop: AccountStop | null };
}

/** A reservation lasts this long. A turn that takes longer, as when it waits for a slot, renews it. */
export const reservationTime = ({ timeouts }: Policy): number => timeouts.turn + timeouts.gate;

export function today(ledger: Ledger, now: number): Ledger {
  const day = Math.floor(now / DAY);
  const reservations = ledger.reservations.filter(({ expiresAt }) => expiresAt > now);
  const funds = ledger.funds.filter((fund) => day - fund.day < (fund.daily ? 1 : FUND_DAYS));
  const { raised: _, ...lasting } = ledger;
  return { ...(day === ledger.day ? ledger : { ...lasting, spentUsd: 0 }), day, funds, reservations };
}

export function raise(before: Ledger, budget: DailyBudget, usd: number, now: number): Ledger {
  const ledger = today(before, now);
  return { ...ledger, raised: { ...ledger.raised, [budget]: usd } };
}

/** The project's budget on the ledger's day. */
export const budgetOn = ({ raised = {} }: Ledger, { budget }: Policy): Policy['budget'] => ({
  ...budget,
  dayUsd: Math.max(budget.dayUsd, raised.dayUsd ?? 0),
  upkeepUsd: Math.max(budget.upkeepUsd, raised.upkeepUsd ?? 0),
});

/** Reserves a turn's cap before it starts, so that turns side by side cannot pass a budget together. */
export function admit(before: Ledger, asked: Application, settings: Settings, now: number): [Ledger, Admission] {
  const { policy } = settings;
  // A card has one turn at a time.
  const ledger = release(
    today(before, now),
    ({ turn, card }) => turn === asked.turn || Boolean(card && card === asked.card),
  );
  if (settings.paused !== 'no' && !asked.from)
    return [ledger, { kind: 'hold', hold: { reason: null, text: 'The project is paused.', until: null } }];

  const stop = ledger.stops.find(({ account, until }) => account === asked.account && now < until);
  if (stop && !asked.manualRetry && !asked.from) {
    const hold = (reason: Hold['reason'], text: string, until: number): [Ledger, Admission] => [
      ledger,
      { kind: 'hold', hold: { reason, text, until, account: true } },
    ];
    if (stop.reason === 'usage_limit') return hold('usage_limit', stop.text, stop.until);
    if (stop.alarm === asked.card) return hold('failed', stop.text, stop.until);
    // The alarm's card tries first, so that it stays the alarm for as long as it lives.
    return hold(null, `Waiting for the model's credential. See ${stop.alarm}.`, stop.until + RECHECK / 2);
  }

  const short = [...(asked.from ? [] : [null]), ...asked.funds]
    .map((fund) => leftOf(ledger, fund, policy))
    .filter(({ usd }) => usd < asked.capUsd);
  // Running turns may not use all that they have reserved.
  if (short.some(({ reserved }) => reserved)) return [ledger, { kind: 'hold', hold: QUEUED }];
  const [least] = short.sort((a, b) => a.usd - b.usd);
  if (least && least.usd <= 0) return [ledger, { kind: 'hold', hold: least.hold() }];

  const { turn, card } = asked;
  const usd = least?.usd ?? asked.capUsd;
  const reservation = {
    turn,
    card,
    ...(asked.from && { fundsOnly: true as const }),
    usd,
    funds: asked.funds.map(({ name }) => name),
    expiresAt: now + reservationTime(policy),
  };
  return [
    { ...ledger, reservations: [...ledger.reservations, reservation] },
    { kind: 'go', capUsd: usd, whenCapped: least?.hold() ?? null },
  ];
}

export function expiringAt(ledger: Ledger, turn: string, expiresAt: number): Ledger {
  const reservations = ledger.reservations.map((each) => (each.turn === turn ? { ...each, expiresAt } : each));
  return { ...ledger, reservations };
}

export const spentFrom = ({ funds }: Ledger, fund: Fund): number =>
  funds.find(({ name }) => name === fund.name)?.spentUsd ?? 0;

/** What a fund, or else the day, has left beyond its reservations, and what holds a card when that is nothing. */
function leftOf(ledger: Ledger, fund: Fund | null, policy: Policy): { usd: number; reserved: boolean; hold(): Hold } {
  const reservations = ledger.reservations.filter(({ funds, fundsOnly }) =>
    fund ? funds.includes(fund.name) : !fundsOnly,
  );
  const daily = fund ? 'upkeepUsd' : 'dayUsd';
  const raised = (fund && !fund.daily ? null : ledger.raised?.[daily]) ?? 0;
  const capUsd = Math.max(fund?.capUsd ?? policy.budget.dayUsd, raised);
  const unspent = capUsd - (fund ? spentFrom(ledger, fund) : ledger.spentUsd);
  const usd = reservations.reduce((rest, reservation) => addUsd(rest, -reservation.usd), addUsd(unspent, 0));
  const hold = (): Hold =>
    fund && !fund.daily
      ? { reason: null, text: "Waiting for the plan's budget to be raised.", until: null, starved: true }
      : { reason: 'budget', text: say.dayBudget(capUsd, daily), until: (ledger.day + 1) * DAY, daily };
  return { usd, reserved: reservations.length > 0, hold };
}

export function settle(before: Ledger, settlement: Settlement, now: number): Ledger {
  const { key, turn, usd, funds, fundsOnly, account } = settlement;
  const ledger = release(today(before, now), (reservation) => reservation.turn === turn);
  const untouched = ledger.funds.filter(({ name }) => !funds.some((fund) => fund.name === name));
  const charged = funds.map((fund) => ({
    name: fund.name,
    daily: fund.daily,
    day: ledger.day,
    spentUsd: addUsd(spentFrom(ledger, fund), usd),
  }));
  const spent = {
    ...ledger,
    spentUsd: addUsd(ledger.spentUsd, fundsOnly ? 0 : usd),
    funds: [...untouched, ...charged],
  };
  if (!account) return spent;

  const standing = ledger.stops.find((stop) => stop.account === account.name && now < stop.until);
  const others = ledger.stops.filter((stop) => stop.account !== account.name);
  if (!account.stop) return { ...spent, stops: others };
  const { resetsAt = 0 } = account.stop;
  const until = resetsAt > now ? resetsAt : now + RECHECK;
  return {
    ...spent,
    stops: [...others, { ...account.stop, account: account.name, until, alarm: standing?.alarm ?? key }],
  };
}

function release(ledger: Ledger, isOver: (reservation: Reservation) => boolean): Ledger {
  return { ...ledger, reservations: ledger.reservations.filter((reservation) => !isOver(reservation)) };
}
