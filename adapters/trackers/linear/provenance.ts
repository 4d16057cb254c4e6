import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { Id, pageOf, selection, Time } from './api.ts';
import type { Issue } from './issues.ts';
import { CLOSING } from './states.ts';
import { type Linear, Person } from './workspace.ts';

/** With the histories' first pages, this many issues stay well under Linear's limit for one query. */
const BATCH = 20;

const StateType = z.object({ type: z.string() }).nullable();

const Change = selection(
  `updatedAt actor { ${Person.fields} } addedLabels { name } toDelegate { id } fromState { type } toState { type }
  toTitle updatedDescription descriptionUpdatedBy { ${Person.fields} }`,
  z.object({
    // Linear folds an actor's next changes into the same entry, so its creation time may be too early.
    updatedAt: Time,
    actor: Person.shape.nullable(),
    addedLabels: z.array(z.object({ name: z.string() })).nullable(),
    toDelegate: Id.nullable(),
    fromState: StateType,
    toState: StateType,
    toTitle: z.string().nullable(),
    updatedDescription: z.boolean().nullable(),
    descriptionUpdatedBy: z.array(Person.shape).nullable(),
  }),
);
type Change = z.infer<typeof Change.shape>;

const History = selection(
  `id history(first: 25) { ${pageOf(Change).fields} }`,
  Id.extend({ history: pageOf(Change).shape }),
);

/** Who did what to an issue. Null stands for an integration, an automation or someone without an account. */
export interface Provenance {
  /** Whoever last added the label, and whoever has reopened the issue since. */
  labellers: (Person | null)[];
  /** The same for its delegation. */
  delegators: (Person | null)[];
  /** Whoever last wrote its title, and its description. */
  writers: (Person | null)[];
}

/** Reads issues' histories, and remembers each until its issue changes. */
export class Provenances {
  readonly #known = new LRUCache<string, Provenance>({ max: 20_000 });

  constructor(private readonly linear: Linear) {}

  /** Reads the changed ones in a few requests, so that `of` needs none. */
  async preload(issues: Issue[]): Promise<void> {
    const changed = issues.filter((issue) => !this.#known.has(versionOf(issue)));
    for (let start = 0; start < changed.length; start += BATCH) {
      const batch = changed.slice(start, start + BATCH);
      const filter = { id: { in: batch.map(({ id }) => id) } };
      const found = await this.linear.api.find('issues', filter, History, batch.length);
      for (const issue of batch) await this.reload(issue, found.find(({ id }) => id === issue.id)?.history);
    }
  }

  async of(issue: Issue): Promise<Provenance> {
    return this.#known.get(versionOf(issue)) ?? this.reload(issue);
  }

  async reload(issue: Issue, firstPage?: z.infer<typeof History.shape>['history']): Promise<Provenance> {
    const changes = await this.linear.api.listOf('issue', issue.id, 'history', Change, firstPage);
    const provenance = provenanceOf(issue, changes, this.linear.options.label);
    this.#known.set(versionOf(issue), provenance);
    return provenance;
  }
}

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
