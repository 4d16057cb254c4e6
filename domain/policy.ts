import type { Access } from './access/rules.ts';
import { DAY } from './time.ts';

export const AUTONOMY_LEVELS = ['supervised', 'approve-contract', 'approve-merge', 'lights-out'] as const;
export type Autonomy = (typeof AUTONOMY_LEVELS)[number];

export const asksToApprove = ({ autonomy }: Policy, what: 'contract' | 'merge'): boolean =>
  autonomy === 'supervised' || autonomy === `approve-${what}`;

/** As `identity.signingKey`, it has the code host sign the factory's commits. */
export const SIGNED_BY_APP = 'app';

export interface PullRequestPolicy {
  /** A template of the branch's name. */
  branch?: string;
  labels: string[];
  reviewers: string[];
  draft: boolean;
}

/** The part of a project's configuration that workflows follow. It holds no secret. Times are in milliseconds. */
export interface Policy {
  autonomy: Autonomy;
  retry: { attempts: number; backoff: number };
  /** A policy that 0.1.0 stored has no `call`. */
  timeouts: Record<'turn' | 'gate' | 'checks' | 'grace' | 'host' | 'health', number> & { call?: number };
  budget: { turnUsd: number; cardUsd: number; planUsd: number; dayUsd: number; upkeepUsd: number };
  /** The reviewers, in the order in which they vote. Shadows come last. */
  panel: Seat[];
  frozenTests: boolean;
  /** Set where the configuration names an agent for the `consult` role. */
  consults?: true;
  /** Missing while the readiness check is on. */
  readiness?: false;
  /** A policy that 0.1.0 stored has none. */
  evidence?: { tests: 'report' | 'block' | 'off'; timeLimit: number; explain: 'plans' | 'always' | 'never' };
  /** The watchdog and the routines that are on, as the sources of their alarms. */
  upkeep: string[];
  poll: number;
  /** Null: the checks that branch protection requires, else all that are reported. */
  checks: string[] | 'none' | null;
  pullRequests: boolean;
  /** Missing where the configuration says nothing of them. */
  pullRequest?: PullRequestPolicy;
  chat: boolean;
  /** What a host needs to take the project's cards. */
  labels: string[];
  /** Names the repository and base branch, which have one merge queue. */
  landing: string;
  window: number;
  /** Missing where the configuration names no people and no rules. */
  access?: Access;
  /** The other projects in which its plans may place cards. Missing where there is none. */
  planIn?: string[];
  /** Set where its plans have a steward. */
  steward?: true;
}

export interface Seat {
  name: string;
  /** Its vote is recorded, and decides nothing. */
  shadow: boolean;
  /** `independentReview` rules it out as a reviewer. */
  barred?: true;
  /** The hash of its agent's options, where only its place tells its name from another's. */
  agent?: string;
}

/** A shadow and a reviewer have changed places, as a person approved on the card `key`. */
export interface Swap {
  key: string;
  shadow: string;
  reviewer: string;
  /** What `agentsIn` gave for the two. */
  agents?: string;
  by: string;
  at: number;
  undone?: { by: string; at: number };
}

export const PAUSES = ['no', 'soon', 'now'] as const;
export type Pause = (typeof PAUSES)[number];

export interface RedBase {
  commit: string;
  text: string;
  /** It is set-up that fails, so no card can begin. */
  inSetUp?: boolean;
  /** It is the image that cannot be had, so not even a card for repairs can. */
  inImage?: boolean;
  /** The one card that parks for a broken set-up, while the others wait, and the host where it met that. */
  foundBy?: { key: string; host: string | null };
}

/** What a project tells its cards. */
export interface Settings {
  policy: Policy;
  paused: Pause;
  redBase: RedBase | null;
  /** The oldest first. */
  swaps?: Swap[];
  /** Grows whenever a reason to hold cards may have gone. It follows the clock, so that it outgrows a lost workflow's. */
  epoch: number;
}

export const settingsFor = (policy: Policy): Settings => ({ policy, paused: 'no', redBase: null, epoch: 0 });

export const REPAIRS = 3;
export const FIX_ROUNDS = 2;
export const DISPUTES = 2;
export const PATH_REQUESTS = 3;
/** How many edits of an outsider's text are drafted before an approver has to reply. */
export const OUTSIDE_EDITS = 3;
export const CONSULTS = 3;
export const WAITS = 3;
export const LONGEST_BACKOFF = 10 * 60_000;

const CALL_TIMEOUT = 10 * 60_000;
/** One activity polls this long, so that an idle project adds next to nothing to its history. */
export const POLL_SHIFT = 30 * 60_000;
/** How long a step may wait for its slots on a full host. */
export const SLOT_WAIT = 7 * DAY;

/** How long an activity may work. Each call, command and turn in it has a limit of its own, which comes first. */
export function workLimit({ timeouts }: Policy, worker: 'control' | 'host'): number {
  const calls = 6 * Math.max(timeouts.call ?? 0, CALL_TIMEOUT);
  return worker === 'control' ? calls : calls + timeouts.turn + 20 * timeouts.gate + 4 * timeouts.health;
}

/** The wait after the `count`th failure in a row. */
export function backoff({ retry }: Policy, count: number): number {
  return Math.min(retry.backoff * 2 ** (count - 1), Math.max(retry.backoff, LONGEST_BACKOFF));
}
