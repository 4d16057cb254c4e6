// What workflows ask of a host, and what it answers.

import type { Usage } from './budget/usage.ts';
import type { Contract } from './card/contract.ts';
import type { CardIdentity, EarlierLanding } from './card/identity.ts';
import type { CheckedMessage, Gate, Overview, Wording, Work } from './card/work.ts';
import type { Outputs } from './evidence/outputs.ts';
import type { Pictures } from './evidence/pictures.ts';
import type { RedBase } from './policy.ts';
import type { Grade, Requirement } from './schemas/outputs.ts';
import type { CardId } from './work-item/names.ts';

/** Where a trial works: in a copy of the repository that ends at `commit`, on one host. */
export interface PastBase {
  /** That of the trial, whose workspace has the copy. */
  runId: string;
  commit: string;
  /** With these, the commit gets today's rules and these changes to them, by path. Null takes one away. */
  rules?: Record<string, string | null>;
}

export interface HostStep extends CardId {
  /** Distinguishes this run of the card from an earlier one with the same key. */
  runId: string;
  priority: number;
  /** Where this step may push the card's work. */
  ref: string;
  /** The artifact that takes the step's output. */
  log: string;
  /** The newest commit of the card's that a person has approved, for its merge or its set-up. */
  approved?: string;
  /** Set on the steps that first ask the base whether the card has landed. */
  identity?: CardIdentity;
  /** Set on a trial's steps. */
  past?: PastBase;
}

/** Each frozen file's blob. Null: the test role deleted it. */
export type FrozenFiles = Record<string, string | null>;

/** The refs whose commits belong in a card's change. */
export interface CardRefs {
  /** How the names of its work refs begin. */
  live: string;
  /** Where each ref was last known to be. A branch counts once it is named here. */
  seen: Record<string, string>;
}

/** A ref that is left in the repository, since it has people's commits that did not land. */
export interface KeptRef {
  ref: string;
  authors: string[];
}

export interface CatchUpStep extends HostStep {
  work: Work;
  refs: CardRefs;
}

/** `current`: the work has all that is on the base, and all that people have pushed. */
export type CatchUpResult =
  | { kind: 'current'; work: Work; seen: CardRefs['seen'] }
  | { kind: 'conflict'; work: Work; paths: string[]; seen?: CardRefs['seen'] }
  | { kind: 'landedBefore'; earlier: EarlierLanding }
  | { kind: 'merged'; commit: string };

export interface VerifyStep extends CatchUpStep {
  contract: Contract;
  /** Run the gate even if this tree is remembered as red. */
  again: boolean;
  /** Its last red gate was the base's fault. */
  excused: boolean;
  tryChecksOnBase: boolean;
  /** For the commit's message. */
  wording: Pick<Wording, 'title' | 'proposed'> & { trailers: string };
  frozen: FrozenFiles | null;
}

export type VerifyResult = (Verified & { seen?: CardRefs['seen'] }) | Exclude<CatchUpResult, { kind: 'current' }>;

export type Verified =
  /** `redBase`: the gate fails without the change too. */
  | {
      kind: 'gated';
      work: Work;
      gate: Gate;
      overview: Overview;
      pictures?: Pictures | null;
      message?: CheckedMessage | null;
      passOnBase: string[] | null;
      failOnBase?: Outputs;
      redBase?: RedBase | null;
    }
  | { kind: 'outOfScope'; work: Work; text: string }
  /** A merge or a person's push has changed frozen files. */
  | { kind: 'thawed'; work: Work; text: string }
  | { kind: 'empty'; work: Work };

export interface ProbeStep extends HostStep {
  /** The change, as a verdict names it. */
  of: string;
  work: Work;
  checks: string[];
  /** How long its commands may run, all together, and how long the gate took. */
  timeLimit: number;
  gateTime: number;
  /** The card waits for it, so it queues for a slot as a gate does. */
  blocking: boolean;
}

/** It gives those of the commits that have been reverted. */
export interface FindRevertsStep extends HostStep {
  merges: { project: string; key: string; commit: string }[];
}

export interface ProveStep extends HostStep {
  requirements: Requirement[];
}

export interface ProveResult {
  /** The base's tip, as work that a judge can be given. */
  work: Work;
  /** One for each requirement that has a command. */
  grades: Grade[];
}

/** A step that threw, or whose host went silent. */
export interface Fault {
  kind: 'passing' | 'permanent' | 'hostLost' | 'interrupted';
  message: string;
  /** What a turn had spent when it was last heard from. */
  usage?: Usage;
}
