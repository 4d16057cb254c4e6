// How smoothly cards go through: merges at the first pass, parks, and waits on people.
import { addUsd, costOfAll } from '../budget/usage.ts';
import { ASK_KINDS, type Ask, PARK_REASONS, type ParkReason } from '../work-item/ask.ts';
import type { Asked } from '../work-item/history.ts';
import { mergeOf } from '../work-item/state.ts';
import type { CardRecord } from './record.ts';

/** Parks for a cause outside the card, which end when that is gone. */
const CLEAR_THEMSELVES: ParkReason[] = [
  'usage_limit',
  'base_dirty',
  'no_host',
  'checks_missing',
  'merge_blocked',
  'base_red',
];

export interface Wait {
  asks: number;
  /** Milliseconds, like the median. */
  total: number;
  median: number;
}

export interface Flow {
  merged: number;
  dropped: number;
  /** The merged cards that needed no repair, no fix, no restart and no park of their own making. */
  firstPass: number;
  /** From 0 to 1. Like the next, it is null while nothing has merged. */
  firstPassRate: number | null;
  /** The mean of what the merged cards cost, from their first turn on. */
  usdPerMerge: number | null;
  /** The commonest first. */
  parks: { reason: ParkReason; count: number }[];
  /** Time spent waiting for people, on all asks and on those of each kind. */
  waiting: Wait & { byKind: (Wait & { kind: Ask['kind'] })[] };
}

const clearsItself = ({ reason }: Asked): boolean => reason !== undefined && CLEAR_THEMSELVES.includes(reason);

function passedAtOnce({ turns, restarts, asked }: CardRecord): boolean {
  const reworked = turns.some(({ role }) => role === 'repair' || role === 'fix');
  return !reworked && restarts === 0 && asked.every((ask) => ask.kind !== 'park' || clearsItself(ask));
}

function waitOf(asks: Asked[], since: number, now: number): Wait {
  const times = asks
    .map(({ at, endedAt }) => Math.max(0, (endedAt ?? now) - Math.max(at, since)))
    .sort((a, b) => a - b);
  const middle = (times.length - 1) / 2;
  return {
    asks: times.length,
    total: times.reduce((sum, time) => sum + time, 0),
    median: Math.round(((times[Math.floor(middle)] ?? 0) + (times[Math.ceil(middle)] ?? 0)) / 2),
  };
}

const mergedSince = ({ outcome }: CardRecord, since: number): boolean =>
  outcome?.kind === 'merged' && outcome.at >= since;
const droppedSince = ({ outcome, endedAt }: CardRecord, since: number): boolean =>
  outcome?.kind === 'dropped' && (endedAt ?? since) >= since;

export function flowOf(records: CardRecord[], since: number, now: number): Flow {
  const merged = records.filter((card) => mergedSince(card, since));
  const firstPass = merged.filter(passedAtOnce).length;
  const mergedUsd = costOfAll(merged);
  const asked = records.flatMap((card) => card.asked);
  const raised = asked.filter(({ at }) => at >= since);
  const waits = asked.filter((ask) => (ask.endedAt ?? now) >= since && (ask.settled || !clearsItself(ask)));
  const waitsOn = (kind: Ask['kind']): Asked[] => waits.filter((ask) => ask.kind === kind);
  return {
    merged: merged.length,
    dropped: records.filter((card) => droppedSince(card, since)).length,
    firstPass,
    firstPassRate: merged.length > 0 ? firstPass / merged.length : null,
    usdPerMerge: merged.length > 0 ? addUsd(0, mergedUsd / merged.length) : null,
    parks: PARK_REASONS.map((reason) => ({ reason, count: raised.filter((ask) => ask.reason === reason).length }))
      .filter(({ count }) => count > 0)
      .sort((a, b) => b.count - a.count),
    waiting: {
      ...waitOf(waits, since, now),
      byKind: ASK_KINDS.map((kind) => ({ kind, ...waitOf(waitsOn(kind), since, now) })).filter(({ asks }) => asks > 0),
    },
  };
}

/** The weeks in which a card merged, the oldest first. Each is named by its Monday, in UTC. */
export function firstPassByWeek(records: CardRecord[]): { week: string; merged: number; firstPass: number }[] {
  function weekOf(card: CardRecord): string {
    const day = new Date(mergeOf(card)?.at ?? 0);
    day.setUTCDate(day.getUTCDate() - ((day.getUTCDay() + 6) % 7));
    return day.toISOString().slice(0, 10);
  }
  const merged = records
    .filter((card) => mergedSince(card, 0))
    .map((card) => ({ week: weekOf(card), atOnce: passedAtOnce(card) }));
  return [...new Set(merged.map(({ week }) => week))].sort().map((week) => {
    const own = merged.filter((card) => card.week === week);
    return { week, merged: own.length, firstPass: own.filter(({ atOnce }) => atOnce).length };
  });
}
