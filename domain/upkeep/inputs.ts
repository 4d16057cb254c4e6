// What upkeep's workflows are started with, and what they give.
import type { Policy } from '../policy.ts';
import { DAY } from '../time.ts';
import type { Lesson } from './lessons.ts';
import type { Arm, CaseRef, Comparison, EarlierPair } from './trials.ts';

export interface UpkeepInput {
  project: string;
  policy: Policy;
}

export interface TrialsInput extends UpkeepInput {
  /** The trials that Jidoka 0.1.0 had begun when this run was taken over, by `pairName`. */
  earlier?: Record<string, EarlierPair>;
}

export interface EvalOrder extends TrialsInput {
  arms: [Arm, Arm];
  cases: CaseRef[];
}

export interface Learned {
  lessons: Lesson[];
  spentUsd: number;
  /** Why it ended early. */
  stopped: string | null;
}

export interface Evaluated extends Comparison {
  /** Why it ended early. The cards after that one are not in `skipped`. */
  stopped: string | null;
}

/** The memo of a run that holds trials. */
export interface TrialProgress {
  text: string;
  spentUsd: number;
}

/** How long a host keeps the work of a trial that was stopped. */
export const TRIAL_KEPT_FOR = 7 * DAY;

/** The project as it is, among the candidates. */
export const CURRENT = 'current';
export const candidateName = (name: string): string => `candidate ${name}`;

export const WATCHDOG = 'watchdog';
export const routineSource = (name: string): string => `routine ${name}`;
