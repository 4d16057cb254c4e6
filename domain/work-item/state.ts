// What cards and plans have in common: a text in the tracker, replies from people, a budget and a history.
import { addUsd } from '../budget/usage.ts';
import type { Guidance } from '../card/contract.ts';
import type { EarlierLanding } from '../card/identity.ts';
import type { Gate } from '../card/work.ts';
import { hashOf } from '../hash.ts';
import { STATE_VERSION } from '../migrations/versions.ts';
import type { Settings } from '../policy.ts';
import type { TrackerCard } from '../ports/tracker.ts';
import type { PastBase } from '../steps.ts';
import type { Ask, Hold, ParkReason } from './ask.ts';
import type { Assignment } from './assignment.ts';
import { EMPTY_HISTORY, type History } from './history.ts';
import type { CardId } from './names.ts';
import type { Outcome } from './reply.ts';
import type { Stage } from './stage.ts';

/** A card as its tracker has it. */
export type Source = Omit<TrackerCard, 'key' | 'state'>;

export interface CardStart extends CardId {
  requesters?: string[];
  source: Source;
  settings: Settings;
  assignment?: Assignment | null;
  /** The stage that an earlier run left on the card. Null: none. Absent: the tracker cannot tell. */
  reported?: Stage | null;
  /** A host that the poll has just found for it. */
  host?: string | null;
  /** It came with a large backlog. Until then, its tracker and chat hear of it only once something has happened to it. */
  quietUntil?: number;
}

/** `earlier`: another run of the card landed it, and this one found that out. */
export type Merged = { kind: 'merged'; commit: string; at: number; gate: Gate | null; earlier?: EarlierLanding };
/** A plan's requirements hold at `commit`. `unchecked`: a person accepted some that nothing could check. */
export type Proved = { kind: 'proved'; commit: string; at: number; unchecked: boolean };
/** The card has ended in a report on `commit`. */
export type Reported = { kind: 'reported'; commit: string; at: number };
export type Dropped = { kind: 'dropped'; why: string };

export type Slot = 'agent' | 'gate';
/** What a step can wait for on its host. `room` is memory or CPU. */
export type Shortage = Slot | 'room' | 'disk';

/** It is plain JSON, with a bound on its size: see `LIMITS.state`. */
export interface WorkItem extends CardId {
  kind: 'card' | 'plan';
  /** That of its shape. `migrate` brings an older one up to date. */
  version: number;
  /** Distinguishes this run of the card from an earlier one with the same key. */
  runId: string;
  startedAt: number;
  source: Source;
  settings: Settings;
  /** Set when a plan filed the card. */
  assignment: Assignment | null;
  /** Set when it is a trial. */
  past?: PastBase;
  /** The accounts that asked for it, beside those that its source names now. */
  requesters: string[];
  /** People's answers and feedback. It only grows. */
  guidance: Guidance[];
  /** For each piece of feedback on the work: when a writing turn's model was given it. */
  deliveries: { id: string; at: number | null }[];
  input: {
    /** Grows with each edit, answer or feedback that calls for a new draft. */
    revision: number;
    /** Why the last draft did not hold. */
    setback: string | null;
    /** The hash of the last text that was trusted. It stays so when the tracker can no longer tell who wrote it. */
    trustedWording: string | null;
    /** The edits of a text that is not trusted, since a reply was last taken. */
    outsideEdits?: number;
    /** Why the last turn did not get some of the attachments. */
    leftOut: string[];
  };
  control: Control;
  placement: { host: string | null; lastHost: string | null; count: number };
  spend: Spend;
  outcome: Merged | Proved | Reported | Dropped | null;
  /** What is left to do once it has an outcome. */
  closing: {
    followUps: Guidance[];
    cleanedUp: boolean;
    endedAt: number | null;
    /** What clearing up left in the repository. */
    note?: string | null;
  };
  display: Display;
  /** What became of the latest replies. `owedTo` is the account of a sender who did not wait to hear of a refusal. */
  replies: (Outcome & { id: string; owedTo?: string })[];
  history: History;
}

/** What stops it, and the counters that tell a running step what has happened meanwhile. */
export interface Control {
  park: { reason: ParkReason; text: string } | null;
  hold: Hold | null;
  paused: boolean;
  /** A person retried: the next turn ignores a stopped account, and repairs ignore a red base. */
  manualRetry: boolean;
  /** Turns that have failed in a row. */
  attempts: number;
  /** Turns that an overload has ended in a row. */
  overloads: number;
  /** Steps that have thrown or timed out in a row. */
  faults: number;
  /** Its host was lost during a turn. That host's journal would tell of it, and another host cannot. */
  lostTurn: boolean;
  steps: number;
  restarts: number;
  interrupts: number;
  wakes: number;
}

export interface Spend {
  /** On its own turns. */
  usd: number;
  /** On a plan's cards. */
  cardsUsd: number;
  estimated: boolean;
  turnsTaken: number;
  /** A cap that a person set for this one alone. */
  capUsd: number | null;
}

/** What people see. */
export interface Display {
  stage: Stage;
  status: string;
  ask: Ask | null;
  /** The last ask that nobody has settled. It keeps its id when it comes back. */
  lastAsk: { id: string; about: string } | null;
  /** The running step's log, and the slot that the step waits for on its host. */
  log: string | null;
  waitsFor: Shortage | null;
  /** When it last came back from a backup. */
  restoredAt?: number;
}

/** Nothing stops it, and its next step has all of its attempts. */
export const UNSTOPPED = {
  park: null,
  hold: null,
  attempts: 0,
  overloads: 0,
  faults: 0,
  lostTurn: false,
} satisfies Partial<Control>;

export function newWorkItem(start: CardStart, runId: string, now: number): Omit<WorkItem, 'kind'> & { outcome: null } {
  return {
    version: STATE_VERSION,
    project: start.project,
    key: start.key,
    runId,
    startedAt: now,
    source: start.source,
    settings: start.settings,
    assignment: start.assignment ?? null,
    requesters: start.requesters ?? [],
    guidance: [],
    deliveries: [],
    input: { revision: 0, setback: null, trustedWording: null, leftOut: [] },
    control: { ...UNSTOPPED, paused: false, manualRetry: false, steps: 0, restarts: 0, interrupts: 0, wakes: 0 },
    placement: { host: null, lastHost: null, count: 0 },
    spend: { usd: 0, cardsUsd: 0, estimated: false, turnsTaken: 0, capUsd: null },
    outcome: null,
    closing: { followUps: [], cleanedUp: false, endedAt: null },
    display: { stage: 'backlog', status: 'Starting.', ask: null, lastAsk: null, log: null, waitsFor: null },
    replies: [],
    history: EMPTY_HISTORY,
  };
}

type Changes<Item> = {
  [Part in keyof Item as Item[Part] extends unknown[] ? never : Item[Part] extends object ? Part : never]?: Partial<
    Item[Part]
  >;
};

/** Changes some fields of some parts, as in `update(card, { control: { paused: true } })`. */
export function update<Item extends WorkItem>(item: Item, changes: Changes<WorkItem> | Changes<NoInfer<Item>>): Item {
  const parts = Object.entries(changes).map(([part, fields]) => [part, { ...Object(item)[part], ...Object(fields) }]);
  return { ...item, ...Object.fromEntries(parts) };
}

export const parked = <Item extends WorkItem>(item: Item, reason: ParkReason, text: string): Item =>
  update(item, { control: { park: { reason, text } } });

export const withRequesters = <Item extends WorkItem>(item: Item, accounts: (string | null | undefined)[]): Item => ({
  ...item,
  requesters: [...new Set([...item.requesters, ...accounts.flatMap((account) => account || [])])],
});

/** Stops the turn or the gate that is running. */
export const interrupted = <Item extends WorkItem>(item: Item): Item =>
  update(item, { control: { interrupts: item.control.interrupts + 1 } });

export function dropped<Item extends WorkItem>(item: Item, why: string): Item {
  if (item.outcome) return item;
  // One that never reached a host has left nothing to clear away.
  const stopped = update(item, { control: UNSTOPPED, closing: { cleanedUp: item.placement.count === 0 } });
  return { ...interrupted(stopped), outcome: { kind: 'dropped', why } };
}

export function sourceOf(card: Source): Source {
  const { title, body, writtenHash, url, priority, blockedBy, labels = [], uploads, problem } = card;
  const { trusted, unattributed, startedBy, writtenBy } = card;
  return {
    title,
    body,
    writtenHash,
    url,
    priority,
    blockedBy,
    labels,
    uploads,
    problem,
    trusted,
    unattributed,
    startedBy,
    writtenBy,
  };
}

export const textHash = ({ title, body, writtenHash }: Pick<Source, 'title' | 'body' | 'writtenHash'>): string =>
  writtenHash ?? hashOf([title, body], 16);

/** Whether a tracker's card is the one that was known, under another project's name, by this address or this text's hash. */
export const isKnownAs = (card: Source, url: string | null, text: string): boolean =>
  (card.url !== null && card.url === url) || textHash(card) === text;

export const isPaused = ({ control, settings, assignment }: WorkItem): boolean =>
  control.paused || settings.paused !== 'no' || Boolean(assignment?.paused);

/** A card has merged or has its report, or a plan is proved. */
export const isDone = ({ outcome }: Pick<WorkItem, 'outcome'>): boolean =>
  Boolean(outcome && outcome.kind !== 'dropped');

export const mergeOf = ({ outcome }: Pick<WorkItem, 'outcome'>): Merged | null =>
  outcome?.kind === 'merged' ? outcome : null;

export const totalOf = ({ spend }: WorkItem): number => addUsd(spend.usd, spend.cardsUsd);
export const capOf = ({ kind, spend, settings }: WorkItem): number =>
  spend.capUsd ?? settings.policy.budget[kind === 'plan' ? 'planUsd' : 'cardUsd'];
export const isSpent = (item: WorkItem): boolean => totalOf(item) >= capOf(item);
