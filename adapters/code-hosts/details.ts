/** Timestamps count whole seconds, so a second change that soon after the first may leave no trace in a list. */
const UNSETTLED_FOR = 2000;

export interface Listed<T> {
  number: number;
  updatedAt: number;
  /** Changes when the list shows that the item has. */
  stamp: string;
  /** Whether something else has shown the remembered details to be out of date. */
  outdates?(details: T): boolean;
  read(): Promise<T>;
}

interface Entry<T> {
  stamp: string;
  firstSeenAt: number;
  readAt: number;
  details: T;
}

/**
 * What a list leaves out about each item, remembered so that an idle poll does not ask item by item. Each poll also
 * reads one unchanged item again, which catches at a fixed cost the changes that a list does not show.
 */
export class Details<T> {
  #entries = new Map<number, Entry<T>>();

  constructor(private readonly unsettledFor = UNSETTLED_FOR) {}

  remembered(): T[] {
    return [...this.#entries.values()].map(({ details }) => details);
  }

  /** The details of each item, in order. Items that are no longer listed are forgotten. */
  async of(items: Listed<T>[]): Promise<T[]> {
    const audited = this.#pickForAudit(items);
    const all: T[] = [];
    for (const item of items) {
      let entry = this.#unchanged(item);
      if (!entry || item === audited) {
        const readAt = performance.now();
        entry = { stamp: item.stamp, firstSeenAt: entry?.firstSeenAt ?? readAt, readAt, details: await item.read() };
        this.#entries.set(item.number, entry);
      }
      all.push(entry.details);
    }
    const listed = new Set(items.map(({ number }) => number));
    this.#entries = new Map([...this.#entries].filter(([number]) => listed.has(number)));
    return all;
  }

  #unchanged(item: Listed<T>): Entry<T> | undefined {
    const entry = this.#entries.get(item.number);
    return entry?.stamp === item.stamp && !item.outdates?.(entry.details) ? entry : undefined;
  }

  /** The latest of those that were only read right after a change, else the one that has gone unread longest. */
  #pickForAudit(items: Listed<T>[]): Listed<T> | undefined {
    const known = items.flatMap((item) => {
      const entry = this.#unchanged(item);
      return entry ? [{ item, ...entry }] : [];
    });
    const unsettled = known.filter(({ readAt, firstSeenAt }) => readAt - firstSeenAt < this.unsettledFor);
    unsettled.sort((a, b) => b.item.updatedAt - a.item.updatedAt || a.readAt - b.readAt);
    return (unsettled[0] ?? known.sort((a, b) => a.readAt - b.readAt)[0])?.item;
  }
}
