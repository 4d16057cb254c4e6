// What a backtest's workflows are started with, and what they give.
import { hashOf } from '../hash.ts';
import type { UpkeepInput } from '../upkeep/inputs.ts';
import type { Arm } from '../upkeep/trials.ts';

/** Why a commit that changed both source and tests is of no use. */
export const PASSED_OVER = {
  parentRed: 'the gate is red on the parent',
  green: 'the tests pass without the change',
  red: 'the tests fail with the change',
  flaky: 'the tests are flaky',
  environment: 'set-up or the tests could not run',
} as const;

/** The keys of a charter that a card's result depends on. */
export const DECIDING_IN_CHARTER = ['image', 'services', 'setup', 'gate', 'preCommit', 'protected'] as const;

interface UsableCommit {
  commit: string;
  title: string;
  /** The hash of what its parent's charter decides. Today's charter may fill that in. */
  charter: string;
}

export type Examined =
  | ({ kind: 'usable' } & Omit<UsableCommit, 'commit'>)
  /** `detail` is what a person would need to mend it. */
  | { kind: keyof typeof PASSED_OVER; detail?: string };

export interface FindOrder extends UpkeepInput {
  wanted: number;
}

export interface Found {
  /** The newest first. */
  commits: UsableCommit[];
  passedOver: { commit: string; why: keyof typeof PASSED_OVER; detail?: string }[];
}

/** A commit as a card. */
export interface PastCard {
  title: string;
  body: string;
  trusted: boolean;
  /** The commit's parent. */
  base: string;
  issue: string | null;
  unnamed: string[];
}

export interface Candidate extends Arm {
  /** The hash of the options that decide how well it does. */
  options: string;
}

export interface BacktestOrder extends UpkeepInput, Found {
  candidates: Candidate[];
  /** The ways to later commits that this project leaves open. */
  openings: string[];
  /** What earlier runs of the workflow have done, where its history grew long. */
  sofar?: { cards: number; spentUsd: number; notRun: string[] };
}

export interface Backtested {
  /** The id of its report. Null while no card has a result. */
  report: string | null;
  /** Why it ended early. */
  stopped: string | null;
  notRun: string[];
}

/** The same in every backtest, so that none pays for a result that another has. */
const trialIdOf = (project: string, { commit, charter }: UsableCommit, { name, options }: Candidate): string =>
  `backtest-${hashOf([project, commit, charter, name, options], 20)}`;

/** A card for each commit and candidate, in the order in which they run. */
export const cardsIn = ({
  project,
  commits,
  candidates,
}: BacktestOrder): { commit: string; candidate: Candidate; id: string }[] =>
  commits.flatMap((usable) =>
    candidates.map((candidate) => ({ commit: usable.commit, candidate, id: trialIdOf(project, usable, candidate) })),
  );
