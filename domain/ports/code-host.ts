import type { Finding } from '../turn/roles.ts';
import type { Diagnosable, Diagnosis, WebhookReceiver } from './adapter.ts';
import type { TrackerReply } from './tracker.ts';

/** Where git fetches and pushes. */
export interface Remote {
  url: string;
  /** The value of an HTTP `Authorization` header. It never goes into a URL, an argument or a file. */
  authorization?: string;
}

export interface MergeRequest {
  baseBranch: string;
  /** The commit of the base that the gated tree was built on. */
  base: string;
  subject: string;
  body: string;
  /** The gated tree as one commit on `base`, and a local repository that holds it. */
  squashed: { commit: string; gitDir: string };
  /** The pull request, and the only head at which it may merge. */
  pullRequest: { number: number; head: string } | null;
}

export type MergeOutcome =
  /** Also the answer when it was merged before. */
  | { kind: 'merged'; commit: string }
  | { kind: 'baseMoved' }
  /** The pull request is closed or merged into another branch, or its head is not the pinned one. */
  | { kind: 'pullRequestChanged' }
  /** The branch has to take in the base first: it conflicts, or protection wants it up to date. */
  | { kind: 'behind' }
  /** In the code host's own merge queue, and not merged yet. Asking again tells what became of it. */
  | { kind: 'enqueued' }
  /** That queue has thrown it out, because this check failed there. Asking again joins the queue again. */
  | { kind: 'ejected'; check: string; log: string }
  | { kind: 'blocked'; reason: 'base_dirty' | 'merge_blocked'; text: string };

export interface PullRequest {
  number: number;
  url: string;
  state: 'open' | 'merged' | 'closed';
  head: string;
  /** The branch that it targets, which a person can change. */
  baseBranch?: string;
  mergedCommit: string | null;
  /** Set by the factory, for one that was merged into another branch than the base. */
  mergedInto?: string;
  /** Standing reviews by people who may approve, oldest first. Bots', other people's and dismissed ones are left out. */
  reviews: PersonReview[];
  /** The `/jidoka` commands that those people have written on it, oldest first. */
  commands?: PullCommand[];
}

export interface PullCommand extends Omit<TrackerReply, 'key' | 'askId'> {
  /** The latest moment at which it may have been written. */
  writtenAt: number;
  /** The head that its author looked at, where the code host tells. */
  commit?: string;
}

export interface PersonReview {
  id: string;
  author: string;
  /** The author as access rules name them, such as `github:ana`. By default, `code-host:AUTHOR`. */
  account?: string;
  /** A review that only comments is feedback too. */
  verdict: 'approved' | 'changes_requested' | 'commented';
  /** The head that the person reviewed. */
  commit: string;
  /** The review's text, with its line comments. */
  text: string;
}

export interface Check {
  name: string;
  /** A state that the adapter does not know is `pending`. */
  state: 'pending' | 'passed' | 'failed';
  url: string | null;
}

/** What a branch's rules will meet in a card. */
export interface CardCommits {
  /** The name of a typical card's branch. */
  branch: string;
  signed: boolean;
}

/** Titles and bodies are passed as written. The adapter makes them inert and cuts them to the vendor's limits. */
export interface PullRequests {
  /** Opens the branch's pull request, or adopts the open one and updates its text. People's edits and its target stay. */
  ensureOpen(request: {
    branch: string;
    baseBranch: string;
    title: string;
    body: string;
    /** The repository's own Markdown, which goes before the body. It is made inert, and otherwise shown as Markdown. */
    template?: string;
    draft?: boolean;
    /** The card's address in the tracker. */
    cardUrl?: string | null;
  }): Promise<PullRequest>;
  /** Adds labels, and asks people or teams for a review. */
  ensureAssigned?(number: number, to: { labels: string[]; reviewers: string[] }): Promise<void>;
  /** Ends its being a draft. */
  ensureReady?(number: number): Promise<void>;
  /** Updates its description, also after it has been merged or closed. */
  ensureDescribed?(number: number, body: string, template?: string): Promise<void>;
  /** Shows findings at their lines, once for each id. One that lies outside the diff is still shown. */
  ensureFindings(number: number, review: { id: string; head: string; findings: Finding[] }): Promise<void>;
  /** Answers a command, once for each id. */
  ensureComment?(number: number, comment: { id: string; text: string }): Promise<void>;
  /** Closes it unless it is merged, and takes it out of the code host's queue. */
  ensureClosed(number: number): Promise<void>;
  /** Takes it out of the code host's own merge queue, where there is one. */
  ensureDequeued?(number: number): Promise<void>;
  /** As it is now, past any cache. */
  read(number: number): Promise<PullRequest>;
  /** The same for many. While none of them changes, the count of requests does not grow with theirs. */
  readAll(numbers: number[]): Promise<PullRequest[]>;
  /** The latest result of every check on exactly this commit. */
  checks(commit: string): Promise<Check[]>;
  /** The names that branch protection requires, or an empty list. */
  requiredChecks(baseBranch: string): Promise<string[]>;
  /** The end of a failed check's log, or failing that its description and address. It names the job that failed first. */
  failureLog(commit: string, check: string): Promise<string>;
  /** `doctor`'s lines on the branch's protection. */
  diagnoseBranch?(baseBranch: string, cards?: CardCommits): Promise<Diagnosis[]>;
}

/** Where the repository lives. */
export interface CodeHost extends Diagnosable, WebhookReceiver {
  /** Called for every git operation, so that a short-lived token is always fresh. */
  remote(): Promise<Remote>;
  /** Safe to repeat: after any doubt, it looks before it answers. */
  merge(request: MergeRequest): Promise<MergeOutcome>;
  /** Has the server make and sign a commit of a tree that it holds. */
  signedCommit?(order: {
    tree: string;
    parents: string[];
    message: string;
  }): Promise<{ commit: string; author: { name: string; email: string } }>;
  pullRequests?: PullRequests;
}
