// A project's spend, for the day and from each fund, and the model accounts that are stopped.
import { LONGEST_BACKOFF, type Policy, type Settings } from '../policy.ts';
import type { AccountStop, Hold } from '../steps.ts';
import { say } from '../text/asks.ts';
import { addUsd } from './usage.ts';

const DAY = 86_400_000;
/** How long an account stays stopped when nothing says when it will work again. */
const RECHECK = LONGEST_BACKOFF;

/** A fund that nothing has spent from for this many days is forgotten. */
const FUND_DAYS = 180;

/** A budget that many cards share: a plan's, or the day's for upkeep. */
export interface Fund {
  name: string;
  capUsd: number;
  daily: boolean;
}

export interface Purse {
  /** Days since the epoch, in UTC. */
  day: number;
  spentUsd: number;
  /** `day` is the last on which it was spent from. */
  funds: { name: string; spentUsd: number; daily: boolean; day: number }[];
  reservations: { turn: string; usd: number; funds: string[]; expiresAt: number }[];
  /** `alarm` is the one card that parks for a bad credential. */
  stops: (AccountStop & { account: string; until: number; alarm: string })[];
}

export const EMPTY_PURSE: Purse = { day: 0, spentUsd: 0, funds: [], reservations: [], stops: [] };

export interface Application {
  key: string;
  turn: string;
  account: string;
  capUsd: number;
  funds: Fund[];
  probe: boolean;
}

export type Admission =
  /** `whenCapped` is set when the cap is all that the day or a fund has left. */
  | { kind: 'go'; capUsd: number; whenCapped: Hold | null }
  /** Running turns have reserved the rest, and may not use it. */
  | { kind: 'wait' }
  | { kind: 'hold'; hold: Hold };

export interface Settlement {
  key: string;
  turn: string;
  /** What the turn spent beyond what was settled for it before. */
  usd: number;
  funds: Fund[];
  /** Set when the model's account answered, one way or the other. */
  account?: { name: string; stop: AccountStop | null };
}

export function today(purse: Purse, now: number): Purse {
  const day = Math.floor(now / DAY);
  const reservations = purse.reservations.filter(({ expiresAt }) => expiresAt > now);
  const funds = purse.funds.filter((fund) => day - fund.day < (fund.daily ? 1 : FUND_DAYS));
  return { ...purse, day, spentUsd: day === purse.day ? purse.spentUsd : 0, funds, reservations };
}

/** Reserves a turn's cap before it starts, so that turns side by side cannot pass a budget together. */
export function admit(before: Purse, asked: Application, settings: Settings, now: number): [Purse, Admission] {
  const { policy } = settings;
  const purse = release(today(before, now), asked.turn);
  const hold = (reason: Hold['reason'], text: string, until: number | null): [Purse, Admission] => [
    purse,
    { kind: 'hold', hold: { reason, text, until } },
  ];
  if (settings.paused !== 'no') return hold(null, 'The project is paused.', null);

  const stop = purse.stops.find(({ account, until }) => account === asked.account && now < until);
  if (stop && !asked.probe) {
    if (stop.reason === 'usage_limit') return hold('usage_limit', stop.text, stop.until);
    if (stop.alarm === asked.key) return hold('failed', stop.text, stop.until);
    // The alarm's card tries first, so that it stays the alarm for as long as it lives.
    return hold(null, `Waiting for the model's credential. See ${stop.alarm}.`, stop.until + RECHECK / 2);
  }

  const short = [null, ...asked.funds]
    .map((fund) => leftOf(purse, fund, policy))
    .filter(({ usd }) => usd < asked.capUsd);
  if (short.some(({ reserved }) => reserved)) return [purse, { kind: 'wait' }];
  const [least] = short.sort((a, b) => a.usd - b.usd);
  if (least && least.usd <= 0) return [purse, { kind: 'hold', hold: least.hold }];

  const capUsd = least?.usd ?? asked.capUsd;
  const expiresAt = now + policy.timeouts.turn + policy.timeouts.gate;
  const reservation = { turn: asked.turn, usd: capUsd, funds: asked.funds.map(({ name }) => name), expiresAt };
  return [
    { ...purse, reservations: [...purse.reservations, reservation] },
    { kind: 'go', capUsd, whenCapped: least?.hold ?? null },
  ];
}

export const spentFrom = ({ funds }: Purse, fund: Fund): number =>
  funds.find(({ name }) => name === fund.name)?.spentUsd ?? 0;

/** What a fund, or else the day, has left beyond its reservations, and what holds a card when that is nothing. */
function leftOf(purse: Purse, fund: Fund | null, policy: Policy): { usd: number; reserved: boolean; hold: Hold } {
  const reservations = purse.reservations.filter(({ funds }) => !fund || funds.includes(fund.name));
  const unspent = fund ? fund.capUsd - spentFrom(purse, fund) : policy.budget.dayUsd - purse.spentUsd;
  const usd = reservations.reduce((rest, reservation) => addUsd(rest, -reservation.usd), addUsd(unspent, 0));
  const hold: Hold =
    fund && !fund.daily
      ? { reason: null, text: "Waiting for the plan's budget to be raised.", until: null, starved: true }
      : { reason: 'budget', text: say.dayBudget(policy, fund ? 'upkeepUsd' : 'dayUsd'), until: (purse.day + 1) * DAY };
  return { usd, reserved: reservations.length > 0, hold };
}

export function settle(before: Purse, { key, turn, usd, funds, account }: Settlement, now: number): Purse {
  const purse = release(today(before, now), turn);
  const untouched = purse.funds.filter(({ name }) => !funds.some((fund) => fund.name === name));
  const charged = funds.map((fund) => ({
    name: fund.name,
    daily: fund.daily,
    day: purse.day,
    spentUsd: addUsd(spentFrom(purse, fund), usd),
  }));
  const spent = { ...purse, spentUsd: addUsd(purse.spentUsd, usd), funds: [...untouched, ...charged] };
  if (!account) return spent;

  const standing = purse.stops.find((stop) => stop.account === account.name && now < stop.until);
  const others = purse.stops.filter((stop) => stop.account !== account.name);
  if (!account.stop) return { ...spent, stops: others };
  const { resetsAt = 0 } = account.stop;
  const until = resetsAt > now ? resetsAt : now + RECHECK;
  return {
    ...spent,
    stops: [...others, { ...account.stop, account: account.name, until, alarm: standing?.alarm ?? key }],
  };
}

function release(purse: Purse, turn: string): Purse {
  return { ...purse, reservations: purse.reservations.filter((reservation) => reservation.turn !== turn) };
}
