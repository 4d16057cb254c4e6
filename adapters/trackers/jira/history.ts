import * as z from 'zod';
import { allPages } from '../../http/answer.ts';
import { ByVersion } from '../by-version.ts';
import { parsed, Time } from './client.ts';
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

export const historiesIn = ({ client, options }: Site) =>
  new ByVersion<Issue, History>(versionOf, async (issues) => {
    // A query can turn on any field.
    const fieldIds = options.jql ? undefined : ['labels', 'summary', 'description'];
    const request = { issueIdsOrKeys: issues.map(({ id }) => id), fieldIds, maxResults: 1000 };
    const logs = await allPages(async (nextPageToken?: string) => {
      const page = await parsed(Page, client.issues.getBulkChangelogs({ ...request, nextPageToken }));
      return [page.issueChangeLogs, page.nextPageToken];
    });
    const changesOf = ({ id }: Issue) => logs.flatMap((log) => (log.issueId === id ? log.changeHistories : []));
    return issues.map((issue) => historyOf(issue, changesOf(issue), options.label));
  });

const versionOf = ({ id, fields }: Issue) => `${id} ${fields.updated}`;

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
