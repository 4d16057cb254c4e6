import type { Failure } from '../card/work.ts';

export interface Registry {
  host: string;
  /** Where it is named, such as `package-lock.json` or `~/.npmrc`. */
  source: string;
}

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
