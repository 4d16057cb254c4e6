import type { Contract } from './card/contract.ts';
import type { EarlierLanding } from './card/identity.ts';
import type { Failure, Gate, Work } from './card/work.ts';
import type { RedBase } from './policy.ts';
import type { CardRefs, HostStep, KeptRef } from './steps.ts';
import type { TemplateAnswers } from './text/pull-request-template.ts';
import type { Finding } from './turn/roles.ts';
import type { ParkReason } from './work-item/ask.ts';

export interface PublishStep extends HostStep {
  work: Work;
  branch: string;
  /** A branch that is not among these holds work from before a restart, and is replaced. */
  refs: CardRefs;
  /** Commits that are known to be people's. */
  theirs: string[];
  /** The pull request that the card has already. */
  number: number | null;
  title: string;
  body: string;
  cardUrl?: string | null;
  /** For the repository's template. */
  answers?: TemplateAnswers;
  review: { id: string; findings: Finding[] };
}

export type PublishResult =
  | { kind: 'published'; number: number; url: string; kept?: KeptRef }
  | { kind: 'branchMoved' }
  | { kind: 'merged'; commit: string }
  | { kind: 'closed'; mergedInto?: string };

/** A card's place in the merge queue: one exact change, with all that landing it takes. */
export interface Ticket extends HostStep {
  id: string;
  host: string;
  work: Work;
  /** A ticket that 0.1.0 filed has none. */
  refs?: CardRefs;
  contract: Contract;
  /** The hash of the card's text that the contract was drafted from. */
  text: string;
  subject: string;
  body: string;
  mergeApproved: boolean;
  pullRequest: number | null;
  /** The reviews of the pull request that the card has taken in, and the one among them that approves the merge. */
  reviews: { taken: string[]; approving: string | null };
}

/** As much of a ticket as a candidate behind it needs. */
export type Ahead = Pick<Ticket, 'id' | 'work'>;

export type LandResult =
  /** `gate` is missing when it was merged before. `regated`: its tree was not remembered. */
  | { kind: 'merged'; commit: string; gate?: Gate; regated?: boolean }
  /** The card has to verify its work again. `blamed`: its own change was red or in conflict. */
  | { kind: 'sentBack'; text: string; blamed: boolean }
  /** A hosted check has failed in the code host's own queue. */
  | { kind: 'ejected'; failure: Failure }
  | { kind: 'held'; reason: ParkReason | null; text: string }
  | { kind: 'withdrawn' }
  /** `unconfirmed`: the ticket, where it may have merged before that. */
  | { kind: 'hostLost'; unconfirmed?: Ticket };

export interface FinishStep extends HostStep, Pick<PublishStep, 'answers'> {
  merged: string | null;
  /** Another run landed it, so this one has nothing to attest. */
  landedBefore?: boolean;
  pullRequest: number | null;
  /** A plan has none of these. `description` replaces that of the pull request. */
  description?: string;
  branches?: string[];
  work?: Work | null;
  refs?: CardRefs;
  /** Commits that are known to be people's. */
  theirs?: string[];
}

export interface FinishResult {
  redBase: RedBase | null;
  /** The charter has `release` commands. */
  releaseDue?: boolean;
  /** A dropped card's own merge, which it forgot when a backup was restored. */
  forgotten?: EarlierLanding;
  /** The commit of a dropped card's pull request, which turned out to have merged. */
  mergedMeanwhile?: string;
  kept?: KeptRef[];
}
