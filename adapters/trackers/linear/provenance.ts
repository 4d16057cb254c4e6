import * as z from 'zod';
import { ByVersion } from '../by-version.ts';
import { Id, pageOf, Time } from './api.ts';
import type { Issue } from './issues.ts';
import { CLOSING, type Linear, Person } from './workspace.ts';

const StateType = z.object({ type: z.string() }).nullable();

const Change = z.object({
  // Linear folds an actor's next changes into the same entry, so its creation time may be too early.
  updatedAt: Time,
  actor: Person.nullable(),
  addedLabels: z.array(z.object({ name: z.string() })).nullable(),
  toDelegate: Id.nullable(),
  fromState: StateType,
  toState: StateType,
  toTitle: z.string().nullable(),
  updatedDescription: z.boolean().nullable(),
  descriptionUpdatedBy: z.array(Person).nullable(),
});
type Change = z.infer<typeof Change>;

const History = Id.extend({ history: pageOf(Change).describe('history(first: 25)') });

/** Who did what to an issue. Null stands for an integration, an automation or someone without an account. */
export interface Provenance {
  /** Whoever last added the label, and whoever has reopened the issue since. */
  labellers: (Person | null)[];
  /** The same for its delegation. */
  delegators: (Person | null)[];
  /** Whoever last wrote its title, and its description. */
  writers: (Person | null)[];
}

export const provenancesIn = ({ api, options }: Linear) =>
  new ByVersion<Issue, Provenance>(versionOf, async (issues) => {
    const filter = { id: { in: issues.map(({ id }) => id) } };
    const firstPages = issues.length > 1 ? await api.find('issues', filter, History, issues.length) : [];
    const found: Provenance[] = [];
    for (const issue of issues) {
      const first = firstPages.find(({ id }) => id === issue.id)?.history;
      found.push(provenanceOf(issue, await api.listOf('issue', issue.id, 'history', Change, first), options.label));
    }
    return found;
  });

const versionOf = ({ id, updatedAt }: Issue) => `${id} ${updatedAt}`;

function reopens({ fromState, toState }: Change): boolean {
  return fromState !== null && toState !== null && fromState.type in CLOSING && !(toState.type in CLOSING);
}

/** Linear records nothing in an issue's first three minutes, so what has no entry is put down to the creator. */
function provenanceOf(issue: Issue, changes: Change[], label: string): Provenance {
  const creator = issue.externalUserCreator ? null : issue.creator;
  const newestFirst = changes.toSorted((one, other) => other.updatedAt - one.updatedAt);
  const lastTo = (did: (change: Change) => unknown) => (newestFirst.find(did) ?? { actor: creator }).actor;
  const describers = newestFirst.find((change) => change.updatedDescription)?.descriptionUpdatedBy;
  // An ended issue keeps its label, so reopening it starts a card just as labelling it does.
  const starters = (did: (change: Change) => unknown) => [
    lastTo(did),
    lastTo((change) => did(change) || reopens(change)),
  ];
  return {
    labellers: starters(({ addedLabels }) =>
      addedLabels?.some(({ name }) => name.toLowerCase() === label.toLowerCase()),
    ),
    delegators: starters(({ toDelegate }) => toDelegate),
    writers: [
      lastTo(({ toTitle }) => toTitle),
      ...(describers?.length ? describers : [lastTo(({ updatedDescription }) => updatedDescription)]),
    ],
  };
}
