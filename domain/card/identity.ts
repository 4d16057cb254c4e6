// What the base's history knows of a card.
import type { CardId } from '../work-item/names.ts';
import type { Stage } from '../work-item/stage.ts';

/** What a card is known by when its project, its factory or its tracker has another name. */
export interface Fingerprint {
  /** As the subject of its commit. */
  title: string;
  /** The hashes of its text, and of its address in the tracker. */
  text: string;
  address: string | null;
}

/** A card that a commit of the base has landed. 0.1.0's commits and receipts give no `text`. */
export interface Landing extends CardId, Omit<Fingerprint, 'text'> {
  commit: string;
  runId: string;
  text: string | null;
  reverted: boolean;
}

export interface CardIdentity extends Fingerprint {
  /** The stage that the tracker showed when this run began. Null: none. Absent: the tracker cannot tell. */
  reported?: Stage | null;
  /** A landing that a person has said is not this card's. */
  dismissed: string | null;
}

export interface EarlierLanding extends CardId {
  commit: string;
  runId: string;
  /** Why a person has to say whether it is this card's. Null when it is. */
  unsure: 'text' | 'tracker' | 'reverted' | null;
  /** The run that landed it also ended, so its release is behind it. */
  ended: boolean;
}
