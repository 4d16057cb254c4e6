import { LRUCache } from 'lru-cache';

/** What takes a request to find out about an issue, remembered until the issue changes. */
export class ByVersion<Issue, Found extends object> {
  readonly #known = new LRUCache<string, Found>({ max: 20_000 });

  constructor(
    private readonly versionOf: (issue: Issue) => string,
    /** Answers in the order of `issues`. */
    private readonly read: (issues: Issue[]) => Promise<Found[]>,
  ) {}

  /** Reads the changed ones together, so that `of` needs no request. */
  async preload(issues: Issue[], atOnce: number): Promise<void> {
    const changed = issues.filter((issue) => !this.#known.has(this.versionOf(issue)));
    for (const batch of batches(changed, atOnce)) await this.#reload(batch);
  }

  /** `afresh` asks even about an issue that has not changed. */
  async of(issue: Issue, afresh = false): Promise<Found> {
    return (!afresh && this.#known.get(this.versionOf(issue))) || ((await this.#reload([issue]))[0] as Found);
  }

  async #reload(issues: Issue[]): Promise<Found[]> {
    const found = await this.read(issues);
    for (const [index, issue] of issues.entries()) this.#known.set(this.versionOf(issue), found[index]);
    return found;
  }
}

export function batches<T>(items: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, nth) => items.slice(nth * size, (nth + 1) * size));
}
