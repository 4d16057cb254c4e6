import type { Intent } from '../work-item/reply.ts';
import type { Ending, Stage } from '../work-item/stage.ts';
import type { StatusUpdate } from '../work-item/status-update.ts';
import type { Diagnosable, WebhookReceiver } from './adapter.ts';

export const DEFAULT_PRIORITY = 3;

/** Who is behind a card. Accounts are named as access rules name them, and leave out the factory's own on a card that it filed. */
export interface Origin {
  /** False when the text was written or last edited by someone who may not approve, or may have been. */
  trusted: boolean;
  /** Nobody who is known to have written it is an outsider, but the tracker cannot tell whether someone else did. */
  unattributed?: boolean;
  /** The accounts that handed it to the factory. */
  startedBy?: string[];
  /** The accounts that wrote its present text. */
  writtenBy?: string[];
}

export interface TrackerCard extends Origin {
  key: string;
  /** The author's words alone, with `\n` line ends. Nothing that the factory writes changes these two. */
  title: string;
  body: string;
  /** Set by the factory where it has masked a secret in those two: their hash as written, which is the same on every machine. */
  writtenHash?: string;
  url: string | null;
  /** 1 is urgent, 2 high, 3 normal and 4 low. */
  priority: number;
  blockedBy: Blocker[];
  /** Those of its labels that are among `SPECIAL_LABELS`. */
  labels?: string[];
  /** The addresses of the files that its writers or approvers have attached beside the text. */
  uploads?: string[];
  /** Why the card cannot be read, with the place and the fix. */
  problem: string | null;
  /**
   * `open`: an allowed person handed it to the factory. `withdrawn`: it is closed, or no longer handed over.
   * An ending: `ensureReport` wrote that ending, and nobody has reopened the card since.
   */
  state: 'open' | 'withdrawn' | Ending;
  /** It would be `open`, had an allowed person handed it over. */
  unauthorized?: boolean;
}

export interface Blocker {
  key: string;
  /**
   * `unknown`: there is no such card. A blocker need not be one of the factory's own cards.
   * No tracker gives `reported`: the factory sets it on one that was filed as a change and ended in a report.
   */
  state: 'open' | Ending | 'unknown' | 'reported';
}

export interface Upload {
  name: string;
  bytes: Uint8Array;
}

export interface NewCard {
  /** Filing the same id again gives the same card. */
  id: string;
  title: string;
  body: string;
  labels?: string[];
}

/** A command that a person wrote on a card. */
export interface TrackerReply {
  /** Unique to the comment, and the same at every reading. */
  id: string;
  key: string;
  /** Null when it is addressed to the factory and is no known command. */
  intent: Intent | null;
  /** The last ask that the card showed before the comment was written. */
  askId: string | null;
  /** That ask was too long to be shown whole, so the comment cannot approve it. */
  cut?: boolean;
  author: string;
  /** The author as access rules name them, such as `github:ana`. By default, `tracker:AUTHOR`. */
  account?: string;
  allowed: boolean;
  /** It is not allowed because someone other than its author may have edited it. */
  edited?: boolean;
}

export interface Conversation {
  /**
   * Commands written since `cursor`, oldest first, and the cursor for the next call. A null cursor starts from now.
   * One may be given twice; none may be missed. The factory's own comments and bots' are never among them.
   */
  replies(cursor: string | null): Promise<{ replies: TrackerReply[]; cursor: string }>;
  /** Posts Markdown on the card, once for each id. */
  ensureComment(key: string, comment: { id: string; text: string }): Promise<void>;
}

/** Where cards live. A tracker that cannot be read throws: an empty list or a null would drop cards. */
export interface Tracker extends Diagnosable, WebhookReceiver {
  /** Every `open` card. One that cannot be read is listed with its `problem`. */
  list(): Promise<TrackerCard[]>;
  /** The card as it is now, in any state. Null when it does not exist. */
  read(key: string): Promise<TrackerCard | null>;
  /** Makes the place for its cards if that is missing, unless it `hasCards` that are running and would then seem deleted. */
  ensureCreated?(hasCards: () => Promise<boolean>): Promise<void>;
  /** Files an `open` card. */
  ensureCard(card: NewCard): Promise<TrackerCard>;
  /** Shows the update on the card and moves it to the update's stage. Does nothing when the card is gone. */
  ensureReport(update: StatusUpdate): Promise<void>;
  /** The stage of the update that the card shows, or null. It tells a card whose workflow was lost from a reopened one. */
  reportedStage?(key: string): Promise<Stage | null>;
  /**
   * The file behind a link in the card's text, in a reply or in `uploads`. Null when the link is none of the tracker's
   * own uploads. It throws a `PermanentError` for one that is gone or too large, and the card goes on without it.
   */
  download?(link: string, key: string): Promise<Upload | null>;
  /** Deletes its own label and those of the stages. Only `doctor --live` calls it, on labels that it has made up. */
  removeLabels?(): Promise<void>;
  /** Only on a tracker with comments. */
  conversation?: Conversation;
}
