import type { Backtested, BacktestOrder, Examined, PastCard } from '../domain/backtest/order.ts';
import type { Admission, Application } from '../domain/budget/ledger.ts';
import type { Guidance } from '../domain/card/contract.ts';
import type { SwapOffer } from '../domain/card/state.ts';
import type { CARD_STEPS } from '../domain/card/steps.ts';
import type { Failure } from '../domain/card/work.ts';
import type { ProbeResult } from '../domain/evidence/probe.ts';
import type { HostStatus, Need } from '../domain/fleet.ts';
import type { Hint } from '../domain/hints.ts';
import type { Ahead, LandResult, PublishStep, Ticket } from '../domain/merge-steps.ts';
import type { TrialRecord } from '../domain/overview/records.ts';
import type { Filed } from '../domain/plan/state.ts';
import type { PLAN_STEPS } from '../domain/plan/steps.ts';
import type { Policy, RedBase, Settings } from '../domain/policy.ts';
import type { Occasion } from '../domain/ports/chat.ts';
import type * as release from '../domain/release.ts';
import type { HostStep, ProbeStep } from '../domain/steps.ts';
import type { TurnResult, TurnStep } from '../domain/turn/step.ts';
import type { Happened } from '../domain/upkeep/events.ts';
import type { FireResult } from '../domain/upkeep/fire.ts';
import type { Lesson, Study } from '../domain/upkeep/lessons.ts';
import type { Values } from '../domain/upkeep/routine-inputs.ts';
import type { BaseHealth } from '../domain/upkeep/signals.ts';
import type { LastRound } from '../domain/upkeep/state.ts';
import type { StoredTrial } from '../domain/upkeep/trial-card.ts';
import type { Case, CaseRef } from '../domain/upkeep/trials.ts';
import type { History } from '../domain/work-item/history.ts';
import type { CardId } from '../domain/work-item/names.ts';
import type { HostCalls } from '../domain/work-item/step.ts';

/** What runs on the host that has the card's worktree. */
export interface HostActivities
  extends HostCalls<Omit<typeof CARD_STEPS, 'enqueue'>>,
    HostCalls<Omit<typeof PLAN_STEPS, 'finish'>> {
  turn(step: TurnStep): Promise<TurnResult>;
  /** Gives the writing turn that has this log all the feedback that has come since it began. */
  steer(log: string, feedback: Guidance[]): Promise<void>;
  /** These two run beside a card's steps. */
  probe(step: ProbeStep): Promise<ProbeResult>;
  describe(step: PublishStep): Promise<void>;
  /** Gates a ticket on top of those ahead of it. True when that is green. */
  gateCandidate(ticket: Ticket, ahead: Ahead[]): Promise<boolean>;
  land(ticket: Ticket): Promise<LandResult>;
  gateBase(project: string, known: RedBase): Promise<RedBase | null>;

  /** Null when it is the same red commit as last time. */
  examineBase(project: string, last: LastRound): Promise<BaseHealth | null>;
  /** The command's output when there is work, else null. */
  lookForWork(project: string, command: string, inputs?: Values, event?: Happened): Promise<string | null>;
  /** What a rule's file says on the base. Null when there is none. */
  readRule(project: string, path: string): Promise<string | null>;
  /** `commit` with today's rules and these changes to them, as a commit that stays on this host. */
  withRules(step: HostStep, commit: string, changes: Record<string, string | null>): Promise<string>;
  /** Whether this host has the trial's commit. */
  hasWork(step: HostStep, head: string): Promise<boolean>;
  /** Runs the gate on a trial's base, whatever is remembered of it. */
  gatePast(step: HostStep): Promise<RedBase | null>;
  /** Removes all that the host has of a trial. */
  discardTrial(step: HostStep): Promise<void>;

  /** The newest commits of the base that changed both source and tests. */
  likelyCommits(step: HostStep, most: number): Promise<string[]>;
  /** Runs a commit's tests with its change and without. */
  examineCommit(step: HostStep, commit: string): Promise<Examined>;
  pastCard(step: HostStep, commit: string): Promise<PastCard>;
  /** How the tests of `commit` fail on a trial's `head`. Null when they pass. */
  hiddenTests(step: HostStep, commit: string, head: string): Promise<Failure | null>;

  liveStatus(query: release.StatusQuery): Promise<release.LiveStatus | null>;
  /** Gives what went wrong, or null when the commit is live and well. */
  deploy(order: release.DeployOrder): Promise<release.DeployFailure | null>;
  /** Says how it went. */
  rollBack(order: release.DeployOrder): Promise<string>;
}

/** What the fleet asks of a host. */
export interface PresenceActivities {
  rollCall(): Promise<HostStatus>;
}

export interface WatchOrder {
  project: string;
  settings: Settings;
  /** Where the last reading of the tracker's comments ended. */
  cursor: string | null;
  /** Only this is read at first, unless a whole pass is due. */
  hint?: Hint | null;
}

/** What runs on any control worker. */
export interface ControlActivities {
  /** Polls the tracker and the pull requests for a while, or until it is cancelled. Gives the new cursor. */
  watch(order: WatchOrder): Promise<string | null>;
  place(need: Need, card: CardId | null): Promise<string | null>;
  /** Reserves a turn's cap, on the account of the agent that has the role. */
  reserve(
    application: Omit<Application, 'account'>,
    turn: Pick<TurnStep, 'project' | 'role' | 'agentName'>,
  ): Promise<Admission>;
  /** Stores the older part of a card's history, and gives its name. */
  archive(card: CardId & { runId: string }, older: History): Promise<string>;
  /** Writes the card's record and its report in the tracker. `ended` writes its ending. */
  report(card: CardId, ended: boolean): Promise<void>;
  /** Brings the card's chat thread up to date, and gives what the chat wants to be told next time. */
  chat(card: CardId, memory: string | null, ended: boolean): Promise<string | null>;
  /** Files the card's first unfiled follow-up, and gives its key. */
  followUp(card: CardId): Promise<string>;
  /** Null unless that shadow beats that reviewer now. */
  weighSwap(project: string, contest: string): Promise<SwapOffer | null>;
  /** Files and starts the plan's cards that nothing blocks. */
  fileCards(plan: CardId): Promise<Filed[]>;
  /** Files and starts the steward's report card, and gives its key. Null when the plan has changed, and none is due now. */
  fileSteward(plan: CardId): Promise<string | null>;
  policyOf(project: string): Promise<Policy>;
}

export type Firing = {
  id: string;
  at: number;
  output: string;
  inputs?: Values;
  requesters?: string[];
  event?: Happened;
};

/** What upkeep's workflows run on any control worker. */
export interface UpkeepActivities {
  /** Why the routine does nothing this time, or null. */
  reasonToSkip(project: string, routine: string, inputs?: Values): Promise<string | null>;
  /** The same `id` gives the same card. */
  fileFor(project: string, routine: string, fire: Firing): Promise<string>;
  nextEvent(project: string, routine: string): Promise<Happened | null>;
  noteReaction(project: string, routine: string, event: string, card?: string): Promise<void>;
  /** Gives the routine's alarms. */
  noteFire(project: string, routine: string, result: FireResult): Promise<string[]>;

  lastRound(project: string): Promise<LastRound>;
  /** Files the cards that are due, and gives the alarms. `base` is null when nothing new is known of it. */
  finishRound(project: string, base: BaseHealth | null): Promise<string[]>;

  postDigest(project: string, occasion: Occasion): Promise<void>;

  studies(project: string): Promise<Study[]>;
  caseFor(ref: CaseRef): Promise<Case | null>;
  /** Keeps a lesson, and files its card if it calls for one. */
  noteLesson(project: string, lesson: Lesson): Promise<Lesson>;
  noteTrial(record: TrialRecord): Promise<void>;
  /** `reader` only tells one call from another. */
  storedTrial(id: string, reader: string): Promise<StoredTrial<unknown> | null>;
  storeTrial(id: string, stored: StoredTrial<unknown>): Promise<void>;
  /** Puts the results so far into the library, and gives that report's id. Null while there are none. */
  reportBacktest(order: BacktestOrder, ending: Omit<Backtested, 'report'>): Promise<string | null>;
}
