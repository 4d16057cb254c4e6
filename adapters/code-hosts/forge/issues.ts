// What the tracker needs of a forge's issues. `rest-issues.ts` has GitHub's and Gitea's, and GitLab has its own.
import type { Diagnosis } from '../../../domain/ports/adapter.ts';
import type { Tracker } from '../../../domain/ports/tracker.ts';
import type { Account, People } from './forge.ts';
import type { Comments, IssueComment } from './threads.ts';

export interface Label {
  name: string;
  id?: number;
}

export interface Issue {
  number: number;
  /** The path of the repository that it belongs to. */
  repository: string;
  title: string;
  body: string;
  url: string;
  author: Account;
  /** It was imported from elsewhere, so its author may not have written it. */
  imported: boolean;
  labels: Label[];
  /** The addresses of the files that are attached beside the text. */
  uploads: string[];
  updatedAt: number;
  closed: boolean;
  /** It was closed with its work undone, as a duplicate is. */
  abandoned: boolean;
  /** A priority's name, where the forge has its own way to give one. */
  priorityField?: string;
  dependencies?: { blocked_by: number; total_blocked_by: number } | null;
  /** Why it cannot be a card, with the fix. */
  problem?: string;
}

export type IssueEvent =
  | { kind: 'labelled' | 'unlabelled'; actor: Account; label: string }
  | { kind: 'edited'; actor: Account; part: 'title' | 'body' }
  /** A change to the body that leaves its other writers responsible too. */
  | { kind: 'amended'; actor: Account }
  /** It was moved or cloned from another issue, whose history cannot be relied on. */
  | { kind: 'copied' }
  /** The forge does not say who has edited the body. `editors` are all who could have. Null: all with write access. */
  | { kind: 'unrecorded'; editors: Account[] | null };

/** One repository's issues. */
export interface Issues extends Pick<Tracker, 'download' | 'receive' | 'hintIn'> {
  vendor: string;
  people: People;
  comments: Comments;
  /** The page where people manage labels. */
  labelsUrl: string;
  /** How long after one change to an issue a list may not show the next. */
  unsettledFor?: number;
  /** The server's clock at its latest answer. `afresh` asks it. */
  serverTime(afresh?: boolean): Promise<number>;

  /** Every open issue with this label, and perhaps others. */
  labelled(name: string): Promise<Issue[]>;
  changedSince(time: number): Promise<Issue[]>;
  openedByFactory(): Promise<Issue[]>;
  /** Null when there is no such issue. It throws when the issues cannot be seen at all. */
  read(number: number): Promise<Issue | null>;
  /** Oldest first. */
  events(issue: Issue): Promise<IssueEvent[]>;
  blockers(issue: Issue): Promise<Issue[]>;
  /**
   * The comments that were written since then, at least on the issues that are `wanted`, in order of creation. The next
   * call may start from `upTo`.
   */
  commentsSince(time: number, wanted: (issue: Issue) => boolean): Promise<{ comments: IssueComment[]; upTo: number }>;

  /** For a forge that lists pull requests' comments among those: the card of a closed one of the factory's. */
  cardOfClosedPull?(number: number): Promise<Issue | null>;

  create(text: { title: string; body: string }, labels: Label[]): Promise<Issue>;
  closeAsDone(issue: Issue): Promise<void>;
  /** The label of this name, if the repository can use one. */
  findLabel(name: string): Promise<Label | null>;
  /** `color` is six hexadecimal digits. */
  createLabel(label: { name: string; color: string; description: string }): Promise<Label>;
  deleteLabel?(label: Label): Promise<void>;
  /** Adds and removes single labels. Replacing them all would undo what a person did a moment ago. */
  relabel(issue: Issue, add: Label | null, remove: Label[]): Promise<void>;

  /** `more` is asked once the issues are known to be readable. */
  diagnose(more: () => Promise<Diagnosis[]>): Promise<Diagnosis[]>;
}

/** An issue comes twice when the pages shift under the reader. */
export const withoutRepeats = <One extends Issue>(issues: One[]): One[] => [
  ...new Map(issues.map((issue) => [issue.number, issue])).values(),
];
