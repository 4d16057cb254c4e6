import type { Usage } from '../budget/usage.ts';
import { hashOf } from '../hash.ts';
import { clip } from '../limits.ts';
import { STATE_VERSION } from '../migrations/versions.ts';
import { type Assignment, NEW_PLAN, type Plan } from '../plan/state.ts';
import type { Seat, Settings } from '../policy.ts';
import type { CardStart } from '../ports/gateway.ts';
import type { TrackerCard } from '../ports/tracker.ts';
import type { FrozenFiles, Hold, Job, Ticket } from '../steps.ts';
import type { Finding, Role } from '../turn/roles.ts';
import type { Ask, ParkReason } from '../work-item/ask.ts';
import { labelled } from '../work-item/labels.ts';
import type { CardId } from '../work-item/names.ts';
import type { Outcome } from '../work-item/reply.ts';
import type { Stage } from '../work-item/stage.ts';
import type { Approval, Contract, Guidance } from './contract.ts';
import type { Failure, Gate, Overview, Work } from './work.ts';

const STORY_LENGTH = 500;
const TROUBLES_KEPT = 30;
const CONTRACTS_KEPT = 3;

/** A card as its tracker has it. */
export type Source = Omit<TrackerCard, 'key' | 'state'>;

export interface Turn extends Usage {
  id: string;
  role: Role;
  agent: string | null;
  /** The kind of its outcome, or `lost` when its host never answered. */
  ending: string;
  startedAt: number;
  endedAt: number;
}

export interface Verdict {
  of: string;
  /** The review's turn. */
  id: string;
  findings: Finding[];
  /** Those whose votes count. */
  panel: Pick<Vote, 'name' | 'notExercised'>[];
  waiver: Approval | null;
}

export interface Vote extends Seat {
  /** The review's turn. */
  id: string;
  of: string;
  /** Null when a shadow gave no review. */
  findings: Finding[] | null;
  notExercised: string[];
}

/** Something that went wrong on the way, for upkeep to learn from. */
export interface Trouble {
  kind: 'repair' | 'finding' | 'park' | 'friction';
  text: string;
  at: number;
}

export interface Pull {
  number: number;
  url: string;
  /** What was last published. Null after a restart, when the branch is to be replaced. */
  head: string | null;
  verdict: string;
  publishedAt: number;
  /** The digest of what the poll last saw, and the reviews that were taken in. */
  seen: string | null;
  reviews: string[];
}

export interface Moment {
  at: number;
  text: string;
  log?: string;
}

/** An ask as it was raised, with its end once it has one. */
export interface Asked {
  id: string;
  kind: Ask['kind'];
  reason?: ParkReason;
  at: number;
  endedAt: number | null;
  /** How a person settled it. */
  settled: string | null;
}

/** All that a card knows. It is plain JSON, which continue-as-new carries whole and the card's record keeps. */
export interface Card extends CardId {
  /** That of its shape. `migrate` brings an older one up to date. */
  version: number;
  life: string;
  startedAt: number;
  source: Source;
  settings: Settings;
  /** Set when the card is a plan. */
  plan: Plan | null;
  /** Set when a plan filed the card. */
  assignment: Assignment | null;

  // The contract.
  /** Grows with each edit, answer or feedback that calls for a new draft. */
  basis: number;
  contract: Contract | null;
  /** The basis that the contract was drafted from. */
  drafted: number;
  earlierContracts: Contract[];
  setback: string | null;
  guidance: Guidance[];
  question: string | null;
  contractApproval: Approval | null;
  /** The human steps that a person has called done. */
  stepsDone: string[];
  /** The contract's revision that passed readiness. */
  ready: number | null;

  // The work.
  host: string | null;
  lastHost: string | null;
  placement: number;
  restarts: number;
  work: Work | null;
  job: Job | null;
  conflicts: string[];
  /** The acceptance tests of one revision of the contract. That is null while they are back with the test role. */
  frozen: { revision: number | null; files: FrozenFiles; note: string | null } | null;
  disputes: number;
  /** The contract's revision that was implemented. */
  implemented: number | null;
  /** How much feedback on the work has come, and how much of it a finished turn was given. */
  feedback: number;
  heard: number;

  // The evidence.
  gate: (Gate & { of: string }) | null;
  gateAgain: boolean;
  /** Its last gate was red, and so was the base. */
  excused: boolean;
  repairs: number;
  /** It has had its one repair of a failure that the base has too. */
  repairedOnRedBase: boolean;
  /** The commit whose change to set-up a person has let run with `setupEnv`. */
  setUpApproval: Approval | null;
  overview: Overview | null;
  passOnBase: { revision: number; checks: string[] } | null;
  /** The votes towards the next verdict. */
  ballot: Vote[];
  verdict: Verdict | null;
  fixes: number;
  pull: Pull | null;
  checks: { head: string; failure: Failure | null } | null;
  checkRepairs: number;
  mergeApproval: Approval | null;
  flakyTrees: string[];

  // The landing and the end.
  /** How much of the guidance the work had taken in when it was last published or queued. */
  offered: number | null;
  ticket: { id: string; of: string; withdrawing: boolean; held: Omit<Hold, 'until'> | null } | null;
  /** What its last ticket was filed on. A reply can undo these while the merge is under way, and the receipt needs them. */
  ticketed: Pick<Card, 'work' | 'verdict' | 'mergeApproval'> | null;
  /** A ticket that may have merged as its host was lost. */
  doubt: Ticket | null;
  sentBack: { head: string; count: number } | null;
  merged: { commit: string; at: number; gate: Gate | null } | null;
  /** Null where there is nothing to release, or the release is live. */
  release: { state: 'due' | 'again' | 'waiting' } | { state: 'failed'; text: string } | null;
  /** Why the card is being dropped. */
  dropped: string | null;
  followUps: Guidance[];
  finished: boolean;
  endedAt: number | null;

  // What stops it.
  park: { reason: ParkReason; text: string } | null;
  hold: Hold | null;
  paused: boolean;
  /** A person retried: the next turn ignores a stopped account, and repairs ignore a red base. */
  insisted: boolean;
  attempts: number;
  faults: number;
  /** Its host was lost during a turn. That host's journal would tell of it, and another host cannot. */
  lostTurn: boolean;
  interrupts: number;
  wakes: number;

  // The books.
  steps: number;
  turnsTaken: number;
  turns: Turn[];
  /** A cap that a person set for this card alone. */
  cardUsd: number | null;
  stage: Stage;
  status: string;
  ask: Ask | null;
  /** The last ask that nobody has settled. It keeps its id when it comes back. */
  lastAsk: { id: string; about: string } | null;
  asked: Asked[];
  votes: Vote[];
  /** What people said of a change that reviewers had voted on: that it may merge, or that it may not. */
  rulings: { of: string; sound: boolean }[];
  troubles: Trouble[];
  outcomes: (Outcome & { id: string })[];
  story: Moment[];
}

/** The state of a card that has done no work. A restart returns to it. */
export const NO_WORK = {
  ready: null,
  work: null,
  job: null,
  conflicts: [],
  frozen: null,
  disputes: 0,
  implemented: null,
  ballot: [],
  gate: null,
  repairs: 0,
  excused: false,
  repairedOnRedBase: false,
  setUpApproval: null,
  overview: null,
  passOnBase: null,
  verdict: null,
  fixes: 0,
  checks: null,
  checkRepairs: 0,
  mergeApproval: null,
  sentBack: null,
} satisfies Partial<Card>;

/** Nothing stops the card, and its next step has all of its attempts. */
export const UNSTOPPED = { park: null, hold: null, attempts: 0, faults: 0, lostTurn: false } satisfies Partial<Card>;

export function newCard(start: CardStart, life: string, now: number): Card {
  return {
    version: STATE_VERSION,
    project: start.project,
    key: start.key,
    life,
    startedAt: now,
    source: start.source,
    settings: start.settings,
    plan: labelled(start.source, 'plan') ? NEW_PLAN : null,
    assignment: start.assignment ?? null,
    ...NO_WORK,
    ...UNSTOPPED,
    basis: 0,
    contract: null,
    drafted: 0,
    earlierContracts: [],
    setback: null,
    guidance: [],
    question: null,
    contractApproval: null,
    stepsDone: [],
    host: null,
    lastHost: null,
    placement: 0,
    restarts: 0,
    feedback: 0,
    heard: 0,
    gateAgain: false,
    pull: null,
    flakyTrees: [],
    offered: null,
    ticket: null,
    ticketed: null,
    doubt: null,
    merged: null,
    release: null,
    dropped: null,
    followUps: [],
    finished: false,
    endedAt: null,
    paused: false,
    insisted: false,
    interrupts: 0,
    wakes: 0,
    steps: 0,
    turnsTaken: 0,
    turns: [],
    cardUsd: null,
    stage: 'backlog',
    status: 'Starting.',
    ask: null,
    lastAsk: null,
    asked: [],
    votes: [],
    rulings: [],
    troubles: [],
    outcomes: [],
    story: [],
  };
}

export function sourceOf({ title, body, url, priority, blockedBy, labels = [], trusted, problem }: Source): Source {
  return { title, body, url, priority, blockedBy, labels, trusted, problem };
}

export const textOf = ({ title, body }: Pick<Source, 'title' | 'body'>): string => hashOf([title, body], 16);

export const isPaused = ({ paused, settings, assignment }: Card): boolean =>
  paused || settings.paused !== 'no' || Boolean(assignment?.paused);

/** Autonomy selects the approvals. A protected path forces both, a stranger's text the first, and a changed check the second. */
export function needsApproval(card: Card, contract: Contract, approval: 'contract' | 'merge'): boolean {
  const { autonomy } = card.settings.policy;
  if (contract.grants.length > 0 || (approval === 'contract' && !card.source.trusted)) return true;
  if (approval === 'merge' && card.overview?.redefined?.length) return true;
  return autonomy === 'supervised' || autonomy === `approve-${approval}`;
}

/** The card with its next revision, which was drafted from `basis`. */
export function withContract(card: Card, basis: number, contract: Omit<Contract, 'revision'>): Card {
  return {
    ...card,
    contract: { ...contract, revision: (card.contract?.revision ?? 0) + 1 },
    earlierContracts: [...card.earlierContracts, ...(card.contract ? [card.contract] : [])].slice(-CONTRACTS_KEPT),
    drafted: basis,
    setback: card.basis === basis ? null : card.setback,
  };
}

/** What a contract approval is of. */
export const contractName = ({ revision, hash }: Contract): string => `${revision}:${hash}`;
/** What a verdict and a merge approval are of. A clean merge of the base leaves it as it is. */
export const changeName = ({ revision }: Contract, work: Work): string => `${revision}:${work.change}`;
/** What a gate and a ticket are of. */
export const headName = ({ revision }: Contract, work: Work): string => `${revision}:${work.head}`;

export function troubled(card: Card, kind: Trouble['kind'], text: string, at: number): Card {
  return { ...card, troubles: [...card.troubles, { kind, text: clip(text, 1000), at }].slice(-TROUBLES_KEPT) };
}

/** Notes a person's word on the change under review. */
export function ruled(card: Card, sound: boolean): Card {
  const of = card.verdict?.of;
  return of ? { ...card, rulings: [...card.rulings.filter((ruling) => ruling.of !== of), { of, sound }] } : card;
}

export function tell(card: Card, at: number, text: string, log?: string): Card {
  return { ...card, story: [...card.story, { at, text: clip(text, 400), log }].slice(-STORY_LENGTH) };
}
