import type { Outputs } from '../evidence/outputs.ts';

/** A card's branch. Its head is always pushed, so any host can go on from it. */
export interface Work {
  /** The commit of the base that was last merged in. The card's diff starts here. */
  base: string;
  head: string;
  /** The newest commit that is no clean merge of the base. A verdict and a merge approval name it. */
  change: string;
  /** Where `head` was pushed. */
  ref: string;
  /** Commits that `head` takes the place of, though they are not in its history, as after a force-push. The oldest first. */
  replaces?: string[];
  /** The people whose commits it has taken in. */
  authors?: Author[];
}

/** As git names them, which proves nothing. */
export interface Author {
  name: string;
  email: string;
  /** The latest first. */
  commits: string[];
}

export interface FileChange {
  path: string;
  status: 'added' | 'modified' | 'deleted';
  /** Null for a binary file. */
  lines: { added: number; removed: number } | null;
}

/** A changed file that the repository's own commands run or are configured by. */
export interface Redefinition {
  path: string;
  /** Such as `scripts.test`. Empty where it is the whole file. */
  parts: string[];
}

/** What a change amounts to, for whoever has to judge it. */
export interface Overview {
  /** The first of `fileCount`. */
  files: FileChange[];
  fileCount: number;
  /** One line for each test that was deleted or switched off. */
  weakenedTests: string[];
  /** One of them was there before the change. */
  weakensOldTests?: boolean;
  redefined?: Redefinition[];
  lines?: { added: number; removed: number };
  /** The packages that each manifest gains. */
  dependencies?: { path: string; names: string[] }[];
  /** The repository has tests, and the change has something that they could notice. */
  testable?: boolean;
  /** The artifact that holds the patch. */
  diff: string;
}

export interface Failure {
  /** The command or the hosted check. */
  name: string;
  tail: string;
}

export interface Gate {
  tree: string;
  commands: string[];
  /** The container image that it ran in. */
  image?: { name: string; digest: string };
  /** Null when it is green. */
  failure: Failure | null;
  /** It was set-up that failed. */
  inSetUp?: boolean;
  /** Set-up failed without `setupEnv`, which it gets once a person has seen what the card changed in it. */
  lackedSecrets?: boolean;
  /** The base fails at the same command. */
  onBaseToo?: boolean;
  /** The same tree has been both red and green. */
  flaky: boolean;
  flakyFailure?: Failure;
  /** What the acceptance checks that passed have printed. */
  outputs?: Outputs;
  /** How long it ran, with its set-up. */
  took?: number;
  log: string;
}

export const short = (commit: string): string => commit.slice(0, 10);

/** The latest trees that were both red and green, with this gate's if it was. */
export const withFlaky = (trees: string[], gate: Gate | null): string[] =>
  gate?.flaky ? [...new Set([...trees, gate.tree])].slice(-20) : trees;

/** What a commit's message is made from. */
export interface Wording {
  key: string;
  title: string;
  outcome: string;
  /** A writing turn's own message. */
  proposed?: string | null;
  paths: string[];
}

export interface Message {
  subject: string;
  /** The text between the subject and the trailers. */
  text: string;
}

export type CheckedMessage = Message & { signOff: string | null };

export const pathsOf = (files: readonly { path: string }[]): string[] => files.map(({ path }) => path);
