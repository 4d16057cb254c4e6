import type { Failure, Work } from '../card/work.ts';
import type { ImageSource } from '../gate/image.ts';
import type { Landed, Statement } from '../receipts/receipt.ts';
import type { Image } from './sandbox.ts';
import type { ProcessGroup } from './shell.ts';

/** A card's own place on a host's disk. */
export interface Workspace {
  /** Valid as a folder's and as a Compose project's name. */
  name: string;
  /** Where a checkout goes, and its temporary files. */
  folders(checkout: string): Promise<{ dir: string; tmp: string }>;
  /** The first of a range of ports that no other checkout on this host has. */
  portBase(checkout: string): number;
  startWatching(checkout: string): Promise<void>;
  /** Whether one of these paths of the checkout, or anything below one, has changed or gone since `startWatching`. */
  hasChanged(checkout: string, paths: string[]): Promise<boolean>;
  notes: Notes;
  /** A folder that lasts as long as the notes. It need not exist yet. */
  kept: string;
  /** Removes the checkouts. The notes stay. */
  clear(): Promise<void>;
  remove(): Promise<void>;
}

/** Small JSON values that survive a crash whole. */
export interface Notes {
  get<T>(name: string): Promise<T | null>;
  set(name: string, value: unknown): Promise<void>;
}

export interface Workspaces {
  open(name: string): Workspace;
  /** The least recently used first. */
  list(): Promise<{ name: string; hasCheckouts: boolean }[]>;
  /** What the host remembers for all cards. */
  notes: Notes;
}

export interface Registry {
  host: string;
  /** Where it is named, such as `package-lock.json` or `~/.npmrc`. */
  source: string;
}

/** Package managers that share their settings, or their registries. */
export type Family = 'npm' | 'python' | 'go' | 'cargo' | 'java' | 'ruby' | 'git';

/** Where a project's packages come from, and the cache of what has been downloaded. */
export interface Packages {
  /**
   * Lets the sandbox download from the hosts that the lock files of `base` and this machine's settings name, and lists
   * them. It is called before every set-up, turn and gate, and is cheap for a base that it has seen.
   */
  allowRegistries(base: string): Promise<Registry[]>;
  /**
   * Empties `tmp` (a checkout's TMPDIR), gives it a private copy of the project's cache, and runs `setUp`, which gives a
   * failure or null. `trusted` says that the checkout is a fresh one of `base` itself, which no card or agent has
   * touched, so what a successful set-up downloads becomes the project's cache. While the cache lacks this base's lock
   * files, trusted set-ups go one at a time, so that only the first downloads.
   */
  withCache(
    order: { tmp: string; base: string; trusted: boolean; signal: AbortSignal },
    setUp: () => Promise<Failure | null>,
  ): Promise<Failure | null>;
  /** Runs set-up in a fresh checkout, and takes the values of `setupEnv` out of what it wrote there. */
  leavingNoSecrets<T>(dir: string, setUp: () => Promise<T>): Promise<T>;
  /** After the gate has run on a trusted checkout: keeps what that downloaded too, as Maven and Go fetch lazily. */
  keep(order: { tmp: string; base: string }): Promise<void>;
}

export interface FoundSecret {
  /** What it looks like, such as "GitHub token". */
  kind: string;
  line: number;
  /** The secret itself. It is compared with the base's text, and never shown or stored. */
  text: string;
}

/** Hides the factory's secrets in a text. */
export interface Mask {
  (text: string): string;
  /** The values that it hides although they read like ordinary words. */
  words: string[];
  except(values: string[]): Mask;
}

export interface SecretScanner {
  /** Nothing in `content`, such as a comment, can switch the scan off. */
  scan(path: string, content: string): Promise<FoundSecret[]>;
}

/** Signs a project's receipts, and attaches them to their commits in its repository. */
export interface ReceiptSigner {
  /** The statement in a signed envelope, as one line. */
  sign(statement: Statement): string;
  /** What a merge brought to the base. `run` is the card's run id, and `work` is null when its commits are lost. */
  trace(commit: string, run: string, work: Work | null): Promise<Landed>;
  /** Safe to repeat, and beside other writers: it adds to the notes and never replaces one. */
  ensurePublished(envelope: string): Promise<void>;
}

export interface ImageOrder {
  signal: AbortSignal;
  /** In milliseconds, for a pull or a build. */
  timeout: number;
  /** A build runs in it. */
  group: ProcessGroup;
  log(text: string): void;
}

export type ImageResult =
  | { kind: 'ready'; image: Image }
  /** Programs run as they would with no devcontainer.json. */
  | { kind: 'leftAside'; text: string }
  | { kind: 'failed'; text: string };

export interface Images {
  /** Pulls or builds it, unless this host has it. */
  prepare(source: ImageSource, order: ImageOrder): Promise<ImageResult>;
}
