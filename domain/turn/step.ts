// What a host is asked for a turn, and what it answers.

import type { CostRange } from '../budget/estimate.ts';
import type { Fund } from '../budget/fund.ts';
import type { Usage } from '../budget/usage.ts';
import type { Contract, Guidance } from '../card/contract.ts';
import type { EarlierLanding } from '../card/identity.ts';
import type { Failure, Work } from '../card/work.ts';
import type { Pictures } from '../evidence/pictures.ts';
import type { ProbeResult } from '../evidence/probe.ts';
import type { RedBase } from '../policy.ts';
import type { Recalled } from '../recall/recalled.ts';
import type { Written } from '../report/report.ts';
import type { Fact } from '../schemas/fact.ts';
import type { Advice, Blueprint, Grade, Lesson, OfferedClaim, PlannedCard, Requirement } from '../schemas/outputs.ts';
import type { FrozenFiles, HostStep } from '../steps.ts';
import type { Hold } from '../work-item/ask.ts';
import type { Claim, Draft, Finding, Readiness, Review, Role, WritingRole } from './roles.ts';

/** One piece of writing, which may take several turns. */
export interface Job {
  role: WritingRole;
  /** The head at its first attempt. Null: the base, so that all of the card's change counts. */
  from: string | null;
  /** What a repair has to mend. */
  failure: Failure | null;
  failsOnBase?: boolean;
  /** What was wrong with the last turn. */
  correction: string | null;
  corrected: boolean;
  /** What its turns have asked the `consult` role. */
  consults?: Consult[];
}

export interface Consult {
  question: string;
  /** Null until the consult has ended. Empty when it gave nothing. */
  advice: string | null;
}

/** What one reviewer said of an earlier version of the change. */
export interface EarlierReview extends Pick<Work, 'base' | 'head'> {
  findings: Finding[];
}

/** A conflict as it was committed, with its markers, and the commit that settled it. */
export interface Resolution {
  from: string;
  to: string;
}

/** A role is sent only the fields that its prompt uses. */
export interface TurnStep extends HostStep {
  /** A host that has finished the turn with this id answers from its journal. */
  id: string;
  role: Role;
  /** The agent by name, where that is not the role's own: a panel's seat, or a candidate on trial. */
  agentName?: string | null;
  title: string;
  body: string;
  /** As in `TrackerCard`. */
  uploads?: string[];
  contract?: Contract | null;
  guidance?: Guidance[];
  work?: Work | null;
  job?: Job | null;
  conflicts?: string[];
  findings?: Finding[];
  /** Why the last contract did not hold, for the next draft. */
  setback?: string | null;
  frozen?: FrozenFiles;
  /** A dispute of the frozen tests, or the test role's answer to one. */
  testNote?: string | null;
  /** The decisions of the card's plan, in order. */
  decisions?: Guidance[];
  /** What the card's plan allows it to change. */
  plannedScope?: string[];
  /** What writing turns have said that the change does not handle. */
  knownLimits?: Finding[];
  /** The paths that this revision of the contract adds, at a turn's request. */
  addedPaths?: string[];
  /** What a writer may answer, beside what every writer may. */
  offered?: OfferedClaim[];
  /** What became of the card that an earlier turn wanted to wait for. */
  waited?: string | null;
  /** For the reviewer: the commands that passed, and those among them that pass without the change too. */
  checked?: { commands: string[]; passOnBase: string[] };
  /** For the reviewer: the test probe, where something got past the tests, and what a fresh agent read in the diff. */
  gaps?: ProbeResult;
  explanation?: string;
  /** The reviewer has given its verdict, and is asked only about the gaps. */
  secondLook?: boolean;
  earlierReview?: EarlierReview;
  /** The conflicts that were resolved since the last verdict. */
  resolutions?: Resolution[];
  /** How the gate failed before it passed, for the reviewer. */
  flaky?: Failure;
  /** For the reviewer. */
  pictures?: Pictures | null;
  /** The card is labelled as the repair of a red base, so it gets its turn although set-up fails. */
  mendsBase?: boolean;
  planning?: Planning;
  /** The drafter may answer that the card asks a question. */
  mayBeQuestion?: boolean;
  /** The id of the report that the card revises, and what its own last turn wrote. `correcting`: that has wrong citations. */
  revises?: string | null;
  lastReport?: Written | null;
  correcting?: boolean;
  /** The other projects whose files the turn may read: each at this commit, or else at the tip of its base. */
  otherProjects?: Record<string, Work | null>;
  /** The id of the plan's dossier that a steward reads. */
  dossier?: string | null;
  /** What a judge is to grade. */
  requirements?: Requirement[];
  /** Said to the agent beside its role's prompt, in a comparison of prompts. */
  instructions?: string;
  /** A writer continues a conversation that is `of` the same input and start. `stay` counts the card's placements on hosts. */
  continuity?: { of: string; stay: number };
  /** The ids of the feedback that no writer has been given yet. */
  undelivered?: string[];
  /** It may know the project's past. A trial on a past card may not. Its host adds the `facts` that matter. */
  recalls?: boolean;
  facts?: Fact[];
  capUsd: number;
  /** Set when the cap is all that the day or a fund has left. */
  whenCapped?: Hold | null;
  /** The budgets that it spends from, beside the day's. */
  funds: Fund[];
  /** A person asked for this turn, so it is tried even on an account that is stopped. */
  manualRetry: boolean;
}

/** Lower goes first. Cards that have begun go before new ones, so that a big import does not push their checkouts out. */
export const rankOf = ({ priority, contract }: TurnStep): number => priority + (contract ? 0 : 0.5);

/** What a planning turn goes on from. */
export interface Planning {
  last: Blueprint | null;
  /** They stay in every revision. */
  merged: PlannedCard[];
  /** What was wrong with the last turn's plan. */
  correction: string | null;
}

/** Why the factory does not accept a writing turn. */
export interface Objection {
  kind: 'scope' | 'claim';
  text: string;
}

/** The paths that a contract would gain. `grants` are the protected ones. `inPlan`: the card's plan allows them all. */
export interface Widening {
  paths: string[];
  grants: string[];
  inPlan: boolean;
}

export interface AccountStop {
  reason: 'usage_limit' | 'credential';
  text: string;
  resetsAt?: number;
}

export type TurnOutcome =
  /** `inPlan`: its scope lies within what the card's plan allows. */
  | { kind: 'drafted'; draft: Draft; grants: string[]; inPlan?: boolean; costRange?: CostRange | null }
  /** The drafter's word that the card wants an answer and no change. */
  | { kind: 'question' }
  | { kind: 'reported'; written: Written }
  | { kind: 'judged'; readiness: Readiness }
  | ({ kind: 'reviewed' } & Review)
  | { kind: 'explained'; text: string }
  | ({ kind: 'advised' } & Advice)
  | { kind: 'planned'; blueprint: Blueprint }
  | { kind: 'graded'; grades: Grade[] }
  | { kind: 'learned'; lesson: Lesson }
  /** `frozen` comes with the test role's claim, and `widening` with a request for paths that may be granted. */
  | { kind: 'claimed'; claim: Claim; objection: Objection | null; frozen?: FrozenFiles; widening?: Widening }
  /** The turn's work holds something that must not be pushed, and was thrown away. */
  | { kind: 'hazard'; text: string }
  | { kind: 'failed'; message: string; permanent?: boolean; conversationLost?: boolean }
  /** `hold` is set when the cap was all that the day or a fund had left. */
  | { kind: 'capped'; hold: Hold | null }
  | { kind: 'accountStopped'; stop: AccountStop }
  /** `redBase`: set-up fails on the base. `earlier`: the card has landed. The turn had its budget reserved by then. */
  | { kind: 'held'; hold: Hold; redBase?: RedBase; earlier?: EarlierLanding }
  | { kind: 'overloaded'; message: string }
  /** An agent that takes no feedback while it runs was stopped for some. */
  | { kind: 'steered' }
  | { kind: 'interrupted' };

export interface TurnResult {
  outcome: TurnOutcome;
  usage: Usage;
  agent: string;
  /** Turns that share a credential share this name. */
  account: string;
  work: Work | null;
  /** How much of the card's guidance a writer was given, with what came during its turn. */
  heard?: number;
  /** Why attachments were not passed on. */
  leftOut?: string[];
  /** The ids of the facts that its prompt had. */
  facts?: string[];
  recalled?: Recalled;
}

/** A result that a host gives from its journal. The budget that capped the turn may have been raised since, so that is asked again. */
export function fromJournal(result: TurnResult): TurnResult {
  const { outcome } = result;
  if (outcome.kind !== 'capped' || !outcome.hold) return result;
  return { ...result, outcome: { ...outcome, hold: { reason: null, text: outcome.hold.text, until: 0 } } };
}
