// What a run writes into its history so that another build can take over, and how that build is started.
import { hashOf } from '../domain/hash.ts';
import type { Recorded } from '../domain/migrations/versions.ts';

/** The worker sets this global of the bundle to the bundle's hash. */
export const BUILD_GLOBAL = '__jidokaBuild';
/** It sets this one where a message counts only if it was encrypted with the factory's key. */
export const KEY_REQUIRED_GLOBAL = '__jidokaKeyRequired';

export const FOREIGN_RUN = 'This run belongs to another build of Jidoka. The build that started last takes it over.';

export const UNSTARTED_TASK = 'The query came with a task that has not started. Ask again.';

export interface Build {
  id: string;
  /** That of its state. */
  version: number;
}

export interface RunMemo {
  /** The build that the run belongs to. */
  build?: Build;
  /** A delta from the JSON of the last checkpoint to that of the next. It stays in the history, and not in the memo. */
  checkpoint?: Uint8Array;
}

export interface RunRef {
  workflowId: string;
  runId: string;
}

/** The input of a run that goes on where the run `takeOver` of the same workflow was ended. */
export interface Takeover {
  takeOver: string;
  /** No other build may begin it. */
  build: string;
  /** What that run's history cannot tell: the spend of a turn that was stopped with it. */
  results?: Recorded[];
}

export const isTakeover = (input: unknown): input is Takeover => 'takeOver' in Object(input);
export const isSaved = (input: unknown): boolean => 'version' in Object(input) && 'state' in Object(input);

/** A request to cancel the run is handed over as a signal of this name. */
export const CANCEL = '__cancel';

/** These run once from start to end, and keep no state. After a takeover they run again, on recorded results. */
export const JOBS = ['backtest', 'digest', 'evaluate', 'findCommits', 'learn', 'routine', 'watchdog'];
export const WORKFLOW_TYPES = ['fleet', 'project', 'landing', 'release', 'card', 'plan', ...JOBS];

export interface JobState<Input = unknown> {
  input: Input;
  /** Those of the job's first run. */
  runId: string;
  startedAt: number;
  /** When a worker first took it. */
  begunAt: number | null;
}

/** The name under which the start of a child workflow is recorded. */
export const CHILD = '__child';

/** A turn or a ticket is known by its id, so that it is the same call when the rules have changed its other input. */
export function callKey(name: string, args: unknown[]): string {
  const { key, id, turn } = Object(args[0]);
  const known = id ?? turn?.id ?? turn;
  return hashOf([name, known ? [key, known] : args], 16);
}
