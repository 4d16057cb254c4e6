import type { Landing } from '../card/identity.ts';
import type { FileChange } from '../card/work.ts';

export interface Blob {
  path: string;
  id: string;
  size: number;
}

export interface Commit {
  id: string;
  /** For a commit of the factory's that someone has amended or rebased, that person. */
  author: { name: string; email: string };
  /** Its committer has the name and the address that the factory and its agents commit under. */
  byFactory: boolean;
}

export interface Merge {
  tree: string;
  conflicts: string[];
  /** The changelogs that git alone would have left in conflict. */
  settled: string[];
}

export interface TextPart {
  blob: Blob;
  text: string;
  linesBefore: number;
}

/** A commit of the base. `runId` is that of the card which it landed. */
export interface BaseChange {
  commit: string;
  at: number;
  runId: string | null;
  paths: string[];
}

/** A host's own clone of a repository. No agent can write to it. */
export interface Mirror {
  gitDir: string;
  /** The folders whose `objects` its checkouts read: this repository, their submodules', and the LFS store of each. */
  borrowed(): string[];
  /** Asks the remote, and has the tip and the tags here when it resolves. */
  fetchBase(): Promise<{ branch: string; tip: string }>;
  /** After a fault that git may have caused: fetches the clone anew if it is damaged, and then says so. It never throws. */
  repair(fault: unknown): Promise<string | null>;
  /** Pushes an empty first commit to a repository that has no branch. */
  ensureBase(): Promise<void>;
  /** The remote's commit for a ref, fetched. Null when there is no such ref. */
  fetchRef(ref: string): Promise<string | null>;
  /** Fetches `ref` unless `commit` is here already. */
  ensureCommit(commit: string, ref: string): Promise<void>;
  /** LFS objects go first. With `expected`, it is false when the ref is not at that commit. Null expects no such ref. */
  push(commit: string, ref: string, expected?: string | null): Promise<boolean>;
  /** The commit of each of the remote's refs that is one of these, or lies below one that ends in a slash. */
  listRefs(refs: string[]): Promise<Map<string, string>>;
  /** Deletes each ref that is still at its commit. False when any stays. */
  deleteRefs(tips: Map<string, string>): Promise<boolean>;
  /** Whether the remote is a person's own clone, with files checked out. */
  isClone(): Promise<boolean>;

  readFile(commit: string, path: string): Promise<string | null>;
  treeOf(commit: string): Promise<string>;
  listFiles(commit: string): Promise<readonly Blob[]>;
  filesByPath(commit: string): Promise<ReadonlyMap<string, Blob>>;
  /** A rename counts as a deletion and an addition. */
  changes(from: string, to: string): Promise<FileChange[]>;
  /** The start of the patch, up to `limit` bytes. */
  diff(from: string, to: string, limit: number, paths?: string[]): Promise<{ text: string; whole: boolean }>;
  /** The file contents that `to` brings, those of the commits between too. */
  newBlobs(from: string, to: string): Promise<Blob[]>;
  readBlob(id: string): Promise<string>;
  /** The files' texts. One in LFS may be of any size, so it comes in parts that overlap, and in none if it is binary. */
  readTexts(blobs: Blob[]): AsyncIterable<TextPart>;
  /** How many lines of each file open or close a conflict. With `paths`, other files may be left out. */
  conflictMarkers(commit: string, paths?: string[]): Promise<Map<string, number>>;
  isAncestor(ancestor: string, commit: string): Promise<boolean>;
  /** The newest commit that both have. */
  mergeBase(one: string, other: string): Promise<string | null>;
  /** The latest commits that `tip` has and none of `known` has, the newest first. One of `known` may not be here. */
  commitsBeyond(tip: string, known: string[]): Promise<Commit[]>;
  /** The messages of the commits that `tip` has and `from` has not, as one text. */
  messagesSince(from: string, tip: string): Promise<string>;
  /** The same one by one, `tip`'s own first, up to `most`. */
  messagesOf(from: string, tip: string, most: number): Promise<string[]>;
  /** Those of the words that some text file of the commit has. */
  wordsAt(commit: string, words: string[]): Promise<string[]>;
  /** The commits of the first-parent line that were made since then. */
  changesSince(tip: string, time: number): Promise<BaseChange[]>;
  /** The whole hash of a commit that is here, from its start. */
  commitNamed(prefix: string): Promise<string | null>;
  /** The last commits of the first-parent line that ends at `tip`, the oldest first. */
  firstParents(tip: string, most: number): Promise<string[]>;
  /** The newest commit after `since` whose message has this line. */
  findCommit(since: string, tip: string, line: string): Promise<string | null>;
  /** The cards that have landed up to `tip`, the newest first. With a key, also that card's which only a receipt tells of. */
  landings(tip: string, key: string | null): Promise<Landing[]>;

  /** The base's `.gitattributes` hold, and entries that both added to a changelog are kept. A conflict leaves its markers. */
  merge(ours: string, theirs: string): Promise<Merge>;
  /** `signed` uses the project's own key, where it has one. */
  commit(tree: string, parents: string[], message: string, options?: { signed: boolean }): Promise<string>;
  /** The tree of `commit` with these blobs in place of its own. Null deletes a path. Each has its mode in the commit `modesOf`, or else is executable, as a test may have to be. */
  overlay(commit: string, blobs: Record<string, string | null>, modesOf?: string): Promise<string>;
  writeBlob(text: string): Promise<string>;
  checkout(dir: string): Checkout;
  /** Writes a commit's files into a new folder, to be read. It has no git data, no submodules and no LFS objects. */
  copy(commit: string, dir: string): Promise<void>;
}

export interface Snapshot {
  tree: string;
  /** The commit that the files lie on: the one checked out, or an agent's own on top of it. */
  parent: string;
  /** The checked-out commit is no longer in the checkout's history. */
  rewritten: boolean;
  /** The paths that were edited or claimed inside a submodule. The tree lacks them. */
  inSubmodules: string[];
  /** The claimed paths that git ignores, and that were not added on purpose. The tree lacks them. */
  ignored: string[];
}

/** A folder of files with git data of its own, which the factory's git never trusts. */
export interface Checkout {
  dir: string;
  exists(): boolean;
  /** Makes the tracked files those of `commit`, with the submodules that `base` declares. The base branch is at `base`. */
  reset(commit: string, base: string): Promise<void>;
  /** After a reset: makes the chosen paths, untracked ones too, as `commit` has them, until the next reset. */
  restore(commit: string, chosen: (path: string) => boolean): Promise<void>;
  /** Deletes it whole, so that the next reset makes a fresh clone. */
  remove(): Promise<void>;
  /** The tracked paths, its submodules' too, whose content, mode or existence has changed since the last reset. */
  modified(): Promise<string[]>;
  /** The untracked paths, ignored ones too. A whole folder is one entry that ends in a slash. */
  untracked(): Promise<string[]>;
  /** Deletes untracked paths but for `keep`. */
  clean(keep: string[], options: { ignoredToo: boolean }): Promise<void>;
  /** The start of the patch from `base` to the files as they are, without the untracked ones below `products`. */
  diff(base: string, products: string[], limit: number): Promise<{ text: string; whole: boolean }>;
  /** The files as they are. Untracked ones below `products` count only when `claimed` names them. */
  snapshot(start: string, products: string[], claimed: string[]): Promise<Snapshot>;
}
