// What came of each card, and what that says of candidates and roles.
import { costOfAll } from '../budget/usage.ts';
import type { Failure } from '../card/work.ts';
import { failureExcerpt } from '../gate/failure-lines.ts';
import { clip, excerpt } from '../limits.ts';
import type { BacktestCard, Score } from '../schemas/backtest.ts';
import type { Parked, Trial } from '../upkeep/trial-card.ts';
import type { Turn } from '../work-item/history.ts';
import { logRef } from '../work-item/names.ts';
import type { PastCard } from './order.ts';
import { chanceOf, meanOf, shareOf, sum } from './statistics.ts';

export type Outcome = BacktestCard['outcome'];

/** A park costs a person's time. A wrong merge costs more. */
const WORTH: Record<Outcome, number> = { wrong: 0, parked: 1, solved: 2 };
const LONGEST_WHY = 600;

/** `hiddenTests` gives their failure on a commit of the card's, and is asked only about one that could have merged. */
export async function resultOf(
  { commit, candidate, past }: { commit: string; candidate: string; past: PastCard },
  { card, took, firstReviewed, unready }: Trial,
  parked: Parked | null,
  hiddenTests: (head: string) => Promise<Failure | null>,
): Promise<BacktestCard> {
  const merged = parked ? undefined : card.change.work?.head;
  const failure = merged ? await hiddenTests(merged) : null;
  const ending: Outcome = !merged ? 'parked' : failure ? 'wrong' : 'solved';
  const turns = card.history.turns.slice(0, unready?.turns);
  const has = (role: Turn['role']): boolean => turns.some((turn) => turn.role === role);

  const without: BacktestCard['without'] = {};
  if (unready) without.readiness = ending;
  // With no review, the first change that passed the gate would have merged.
  if (has('review') && firstReviewed && firstReviewed !== merged)
    without.review = (await hiddenTests(firstReviewed)) ? 'wrong' : 'solved';
  if (has('repair')) without.repair = 'parked';

  const park = unready ?? parked;
  const failed = failure && `$ ${clip(failure.name, 200)}\n${failureExcerpt(failure.tail, LONGEST_WHY)}`;
  const roles = [...new Set(turns.map(({ role }) => role))].map((role) => {
    const own = turns.filter((turn) => turn.role === role);
    return [role, { turns: own.length, costUsd: costOfAll(own) }];
  });
  return {
    commit,
    candidate,
    title: past.title,
    issue: past.issue,
    outcome: unready ? 'parked' : ending,
    why: park ? `${park.reason}: ${excerpt(park.text, LONGEST_WHY)}` : failed,
    unnamed: past.unnamed,
    asks: unready?.asks ?? card.history.asked.length,
    costUsd: costOfAll(turns),
    took: unready?.took ?? took,
    roles: Object.fromEntries(roles),
    without,
    spentUsd: card.spend.usd,
    logs: logRef(card, card.runId, '').replace(/[^/]*$/, ''),
  };
}

/** It needs at least one card. */
export function scoreOf(candidate: string, cards: BacktestCard[]): Score {
  const share = (wanted: Outcome): Score['solved'] =>
    shareOf(cards.filter(({ outcome }) => outcome === wanted).length, cards.length);
  const mean = (of: 'asks' | 'costUsd' | 'took'): Score['asks'] => meanOf(cards.map((card) => card[of]));
  return {
    candidate,
    cards: cards.length,
    solved: share('solved'),
    parked: share('parked'),
    wrong: share('wrong'),
    asks: mean('asks'),
    costUsd: mean('costUsd'),
    took: mean('took'),
  };
}

/** Of one candidate against another, on the commits that both have run. */
export interface Duel {
  better: number;
  worse: number;
  same: number;
  chance: number;
}

export function duelOf(cards: BacktestCard[], others: BacktestCard[]): Duel {
  const edges = cards.flatMap(({ commit, outcome }) =>
    others.filter((other) => other.commit === commit).map((other) => Math.sign(WORTH[outcome] - WORTH[other.outcome])),
  );
  const count = (edge: number): number => edges.filter((each) => each === edge).length;
  return { better: count(1), worse: count(-1), same: count(0), chance: chanceOf(count(1), count(-1)) };
}

export interface RoleWorth {
  role: string;
  turns: number;
  costUsd: number;
  /** The cards that it ran on. */
  cards: number;
  /** The cards whose outcome it changed. Null for a role that no card can do without. */
  changed: { better: number; worse: number } | null;
}

/** These turns happen only for the sake of another role. */
const COUNTS_AS: Record<string, string> = { fix: 'review', explain: 'review' };
const CHECKS = ['readiness', 'repair', 'review'];
const ORDER = ['draft', 'readiness', 'test', 'implement', 'consult', 'repair', 'review'];

export function worthOfRoles(cards: BacktestCard[]): RoleWorth[] {
  const spends = cards.flatMap((card) =>
    Object.entries(card.roles).map(([role, spend]) => ({ ...spend, card, role: COUNTS_AS[role] ?? role })),
  );
  const roles = [...new Set([...ORDER, ...spends.map(({ role }) => role)])];
  return roles.flatMap((role) => {
    const own = spends.filter((spend) => spend.role === role);
    const edges = cards.map(({ outcome, without }) => WORTH[outcome] - WORTH[without[role] ?? outcome]);
    const changed = { better: edges.filter((edge) => edge > 0).length, worse: edges.filter((edge) => edge < 0).length };
    if (own.length === 0) return [];
    return {
      role,
      turns: sum(own.map(({ turns }) => turns)),
      costUsd: costOfAll(own),
      cards: new Set(own.map(({ card }) => card)).size,
      changed: CHECKS.includes(role) ? changed : null,
    };
  });
}
