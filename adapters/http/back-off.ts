import { hashOf } from '../../domain/hash.ts';

const FIRST_WAIT = 60_000;
const LONGEST_WAIT = 3_600_000;

export class RateLimitError extends Error {
  override name = 'RateLimitError';

  constructor(
    vendor: string,
    readonly until: Date,
  ) {
    super(`${vendor} is limiting this credential's requests. Jidoka sends none until ${until.toISOString()}.`);
  }
}

/** What one credential has been told about its rate limit. */
class BackOff {
  #until = 0;
  #strikes = 0;

  constructor(private readonly vendor: string) {}

  /** Call before each request. It throws while the back-off holds. */
  check(): void {
    if (Date.now() < this.#until) throw new RateLimitError(this.vendor, new Date(this.#until));
  }

  /**
   * Call on a refusal, and throw the result. `wait` is in milliseconds. Where the vendor names none, it is a minute
   * and doubles with each refusal in a row.
   */
  hold(wait?: number | null): RateLimitError {
    const now = Date.now();
    // Requests that were in flight together are one strike.
    if (now >= this.#until) this.#strikes += 1;
    const named = typeof wait === 'number' && wait >= 0 ? wait : FIRST_WAIT * 2 ** (this.#strikes - 1);
    this.#until = Math.max(this.#until, now + Math.min(named, LONGEST_WAIT));
    return new RateLimitError(this.vendor, new Date(this.#until));
  }

  /** Call on any other answer. */
  succeeded(): void {
    if (Date.now() >= this.#until) this.#strikes = 0;
  }
}

// A quota belongs to the credential, so every adapter and project in the process has to see the same state.
const backOffs = new Map<string, BackOff>();

/** The one back-off of a credential. `quota` is what tells it apart, such as the server's URL and the token. */
export function backOffFor(vendor: string, ...quota: unknown[]): BackOff {
  const key = hashOf([vendor, ...quota], 32);
  const backOff = backOffs.get(key) ?? new BackOff(vendor);
  backOffs.set(key, backOff);
  return backOff;
}

/** How long a rate limit's headers say to wait, in milliseconds. */
export function waitNamedIn(headers: Headers): number | null {
  const seconds = headers.get('retry-after') ?? '';
  if (/^\d+$/.test(seconds)) return Number(seconds) * 1000;
  const reset = headers.get('x-ratelimit-remaining') === '0' && Number(headers.get('x-ratelimit-reset'));
  return reset ? Math.max(1000, reset * 1000 - (Date.parse(headers.get('date') ?? '') || Date.now())) : null;
}
