import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { allPages } from '../../http/answer.ts';
import { batches, parsed, Time } from './client.ts';
import { findLabel, type Issue } from './issues.ts';
import { type Person, type Site, Someone } from './site.ts';

/** An edit and its entry in the changelog are stamped a moment apart. */
const SAME_EDIT_MS = 2000;

// `toString` is a field here. An item without it has the method of that name instead.
const Text = z.string().catch('');
const Item = z.object({ field: z.string(), fieldId: z.string().optional(), fromString: Text, toString: Text });
const Change = z.object({ author: Someone, created: Time, items: z.array(Item) });
type Change = z.infer<typeof Change>;

const Page = z.object({
  issueChangeLogs: z.array(z.object({ issueId: z.string(), changeHistories: z.array(Change) })),
  nextPageToken: z.string().nullish(),
});

/** Who did what to an issue. */
export interface History {
  /** Whoever last added the factory's label. */
  labeller: Person | null;
  /** Whether the label has been added or removed since the issue was created. */
  relabelled: boolean;
  /** Whoever last wrote its summary, and its description. */
  writers: (Person | null)[];
  /** Its creator, and all who have changed it. */
  editors: (Person | null)[];
}

const versionOf = ({ id, fields }: Issue) => `${id} ${fields.updated}`;

/** Reads issues' changelogs, and remembers each until its issue changes. */
export class Histories {
  readonly #known = new LRUCache<string, History>({ max: 20_000 });

  constructor(private readonly site: Site) {}

  /** Reads the changed ones together, so that `of` needs no request. */
  async preload(issues: Issue[]): Promise<void> {
    const changed = issues.filter((issue) => !this.#known.has(versionOf(issue)));
    for (const batch of batches(changed, 100)) await this.#read(batch);
  }

  async of(issue: Issue): Promise<History> {
    return this.#known.get(versionOf(issue)) ?? ((await this.#read([issue]))[0] as History);
  }

  async #read(issues: Issue[]): Promise<History[]> {
    const { client, options } = this.site;
    const issueIdsOrKeys = issues.map(({ id }) => id);
    // A query can turn on any field.
    const fieldIds = options.jql ? undefined : ['labels', 'summary', 'description'];
    const logs = await allPages(async (nextPageToken?: string) => {
      const request = { issueIdsOrKeys, fieldIds, maxResults: 1000, nextPageToken };
      const page = await parsed(Page, client.issues.getBulkChangelogs(request));
      return [page.issueChangeLogs, page.nextPageToken];
    });
    return issues.map((issue) => {
      const changes = logs.filter(({ issueId }) => issueId === issue.id).flatMap((log) => log.changeHistories);
      const history = historyOf(issue, changes, options.label);
      this.#known.set(versionOf(issue), history);
      return history;
    });
  }
}

function historyOf({ fields: { creator, updated } }: Issue, unsorted: Change[], label: string): History {
  const changes = unsorted.toSorted((one, other) => one.created - other.created);
  const itemsOf = ({ items }: Change, field: string) => items.filter((item) => (item.fieldId ?? item.field) === field);
  const has = (labels: string) => findLabel(labels.split(' '), label) !== undefined;
  const toggles = changes.flatMap((change) =>
    itemsOf(change, 'labels')
      .filter((item) => has(item.fromString) !== has(item.toString))
      .map((item) => ({ author: change.author, added: has(item.toString) })),
  );

  /** A search can give older text than the changelog describes, so an edit after that text clears nobody. */
  function writersOf(field: string): (Person | null)[] {
    const edits = changes.filter((change) => itemsOf(change, field).length > 0);
    const shown = edits.findLastIndex(({ created }) => created <= updated + SAME_EDIT_MS);
    return [creator, ...edits.map(({ author }) => author)].slice(shown + 1);
  }

  return {
    labeller: (toggles.findLast(({ added }) => added) ?? { author: creator }).author,
    relabelled: toggles.length > 0,
    writers: [...writersOf('summary'), ...writersOf('description')],
    editors: [...new Map([creator, ...changes.map(({ author }) => author)].map((by) => [by?.accountId, by])).values()],
  };
}
