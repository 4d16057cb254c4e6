// Past cards, run again in two ways, and what that shows.

import { sum } from '../backtest/statistics.ts';
import { costOfAll, dollars } from '../budget/usage.ts';
import type { Contract, Guidance } from '../card/contract.ts';
import type { Work } from '../card/work.ts';
import { hashOf } from '../hash.ts';
import { plural } from '../text/markdown.ts';
import type { Turn } from '../work-item/history.ts';
import type { CardId } from '../work-item/names.ts';

export const ENOUGH = { pairs: 4, heldOut: 2, lead: 2 };
/** A winner's green attempt may cost this many times what the other's does. */
const DEAREST = 1.5;

export interface CaseRef extends CardId {
  runId: string;
  /** What is on trial was not drawn from this card. */
  heldOut: boolean;
}

export interface Case {
  title: string;
  body: string;
  contract: Contract;
  guidance: Guidance[];
  /** The commit that the card's own change was made on. */
  base: string;
}

/** One way to do the work. */
export interface Arm {
  name: string;
  agentName: string | null;
  instructions?: string;
  /** Changes to today's rules, by path. Null takes one away. With none, the rules are those of the past commit. */
  rules?: Record<string, string | null>;
}

export interface Attempt {
  green: boolean;
  blocking: number;
  costUsd: number;
}

export interface Pair {
  card: string;
  heldOut: boolean;
  attempts: [Attempt, Attempt];
}

/** How far Jidoka 0.1.0 had come with a trial: to its result, to giving up, or to the work that it had by then. */
export type EarlierTrial = { turns: Turn[] } & (
  | { result: Attempt }
  | { problem: string }
  | { work: Work | null; host: string | null }
);
export type EarlierPair = [EarlierTrial, EarlierTrial];

/** One run tries a card once for each rule. `rules` are the second arm's. */
export const pairName = (key: string, rules: Arm['rules']): string => hashOf([key, rules], 16);

/** Wins and losses are the second arm's. */
export interface Comparison {
  names: [string, string];
  verdict: 'first' | 'second' | 'tie' | 'too_few';
  wins: number;
  losses: number;
  ties: number;
  heldOut: number;
  totals: { green: number; blocking: number; costUsd: number }[];
  pairs: Pair[];
  /** Why each card that has no pair could not be run. */
  skipped: string[];
}

/** Above zero when the second did better: by its gate, and then by its blocking findings. */
function edge({ attempts: [first, second] }: Pair): number {
  return Number(second.green) - Number(first.green) || (first.green ? Math.sign(first.blocking - second.blocking) : 0);
}

export const isEnough = (cases: { heldOut: boolean }[]): boolean =>
  cases.length >= ENOUGH.pairs && cases.filter(({ heldOut }) => heldOut).length >= ENOUGH.heldOut;

export function compare(names: Comparison['names'], pairs: Pair[], skipped: string[]): Comparison {
  const totalOf = (side: 0 | 1): Comparison['totals'][number] => {
    const own = pairs.map(({ attempts }) => attempts[side]);
    return {
      green: own.filter(({ green }) => green).length,
      blocking: sum(own.map(({ blocking }) => blocking)),
      costUsd: costOfAll(own),
    };
  };
  const [first, second] = [totalOf(0), totalOf(1)];
  const heldOut = pairs.filter((pair) => pair.heldOut);
  const [lead, heldOutLead] = [sum(pairs.map(edge)), sum(heldOut.map(edge))];

  let verdict: Comparison['verdict'] = 'tie';
  if (!isEnough(pairs)) verdict = 'too_few';
  else if (lead >= ENOUGH.lead && heldOutLead >= 0 && affordable(second, first)) verdict = 'second';
  else if (-lead >= ENOUGH.lead && heldOutLead <= 0 && affordable(first, second)) verdict = 'first';

  const count = (result: number): number => pairs.filter((pair) => edge(pair) === result).length;
  const counts = { wins: count(1), losses: count(-1), ties: count(0), heldOut: heldOut.length };
  return { names, verdict, ...counts, totals: [first, second], pairs, skipped };
}

/** By the green attempt, since a red one is never reviewed and so is cheap. */
function affordable(winner: Comparison['totals'][number], other: Comparison['totals'][number]): boolean {
  return winner.costUsd * other.green <= DEAREST * other.costUsd * winner.green;
}

export function comparisonText(comparison: Comparison): string {
  const { names, verdict, wins, losses, ties, heldOut, totals, pairs, skipped } = comparison;
  const result = {
    first: `Better: ${names[0]}.`,
    second: `Better: ${names[1]}.`,
    tie: 'The trials do not show that either is better.',
    too_few: `Too few trials to tell: it takes ${ENOUGH.pairs} cards, ${ENOUGH.heldOut} of them held out.`,
  }[verdict];
  return [
    result,
    `On ${plural(pairs.length, 'card')}, ${heldOut} held out, "${names[1]}" won ${wins}, lost ${losses} and tied ${ties}.`,
    ...totals.map(
      ({ green, blocking, costUsd }, side) =>
        `${names[side]}: ${green} green, ${plural(blocking, 'blocking finding')}, ${dollars(costUsd)}.`,
    ),
    ...skipped.map((why) => `Not run: ${why}`),
  ].join('\n');
}
