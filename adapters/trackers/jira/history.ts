import { specialLabels } from '../../../domain/work-item/labels.ts';
import { ByVersion } from '../by-version.ts';
import { type Change, itemsOf, type Person } from './edition.ts';
import { findLabel, type Issue } from './issues.ts';
import type { Site } from './site.ts';

/** An edit and its entry in the changelog are stamped a moment apart. */
const SAME_EDIT_MS = 2000;

/** Who did what to an issue. */
export interface History {
  /** Whoever last added the factory's label. */
  labeller: Person | null;
  /** Whoever last took it off. */
  unlabeller: Person | null;
  /** Whether the label has been added or removed since the issue was created. */
  relabelled: boolean;
  /** Whoever last wrote its summary and its description, or added a label such as `jidoka-plan`. */
  writers: (Person | null)[];
  /** Its creator, and all who have changed it. */
  editors: (Person | null)[];
}

export const historiesIn = ({ edition, options }: Site): ByVersion<Issue, History> =>
  new ByVersion<Issue, History>(versionOf, async (issues) => {
    // A query can turn on any field.
    const fieldIds = options.jql ? undefined : ['labels', 'summary', 'description'];
    const ids = issues.map(({ id }) => id);
    const changes = await edition.changes(ids, fieldIds);
    return issues.map((issue, index) => historyOf(issue, changes[index] ?? [], options.label));
  });

const versionOf = ({ id, fields }: Issue) => `${id} ${fields.updated}`;

function historyOf({ fields: { creator, updated, labels } }: Issue, unsorted: Change[], label: string): History {
  const changes = unsorted.toSorted((one, other) => one.created - other.created);

  function togglesOf(name: string): { author: Person | null; added: boolean }[] {
    const has = (names: string) => findLabel(names.split(' '), name) !== undefined;
    return changes.flatMap((change) =>
      itemsOf(change, 'labels')
        .filter((item) => has(item.fromString) !== has(item.toString))
        .map((item) => ({ author: change.author, added: has(item.toString) })),
    );
  }
  const labellerOf = (name: string) => (togglesOf(name).findLast(({ added }) => added) ?? { author: creator }).author;

  /** A search can give older text than the changelog describes, so an edit after that text clears nobody. */
  function writersOf(field: string): (Person | null)[] {
    const edits = changes.filter((change) => itemsOf(change, field).length > 0);
    const shown = edits.findLastIndex(({ created }) => created <= updated + SAME_EDIT_MS);
    return [creator, ...edits.map(({ author }) => author)].slice(shown + 1);
  }

  return {
    labeller: labellerOf(label),
    unlabeller: togglesOf(label).findLast(({ added }) => !added)?.author ?? null,
    relabelled: togglesOf(label).length > 0,
    writers: [...writersOf('summary'), ...writersOf('description'), ...specialLabels(labels).map(labellerOf)],
    editors: [...new Map([creator, ...changes.map(({ author }) => author)].map((by) => [by?.accountId, by])).values()],
  };
}
