import * as z from 'zod';
import { PermanentError } from '../../../domain/faults.ts';
import { clip, LIMITS, overLimit } from '../../../domain/limits.ts';
import { type Blocker, DEFAULT_PRIORITY, type NewCard, type TrackerCard } from '../../../domain/ports/tracker.ts';
import { oneLine, paragraphs } from '../../../domain/text/markdown.ts';
import { specialLabels } from '../../../domain/work-item/labels.ts';
import { ByVersion } from '../by-version.ts';
import { Id, pageOf, Time } from './api.ts';
import {
  type Issue,
  isClosed,
  isDelegated,
  isLabelled,
  isOnOffer,
  issueById,
  issueByKey,
  offeredIssues,
  Relation,
} from './issues.ts';
import { endingOf, idFor, threadOf } from './thread.ts';
import { CLOSING, type Linear, Person } from './workspace.ts';

const TITLE_LENGTH = 255;
/** With the histories' first pages, this many issues stay well under Linear's limit for one query. */
const BATCH = 20;

/** Issues as cards. */
export class Cards {
  readonly #provenances: ByVersion<Issue, Provenance>;

  constructor(private readonly linear: Linear) {
    this.#provenances = provenancesIn(linear);
  }

  async list(): Promise<TrackerCard[]> {
    const issues = await offeredIssues(this.linear, await this.linear.refresh());
    await this.#provenances.preload(issues, BATCH);
    const cards: TrackerCard[] = [];
    for (const issue of issues) {
      cards.push(await this.#cardOf(issue, issue.identifier, await this.#provenances.of(issue)));
    }
    return cards.filter(({ state }) => state === 'open');
  }

  async read(key: string): Promise<TrackerCard | null> {
    const issue = await issueByKey(this.linear, key);
    return issue && this.#cardOf(issue, key, await this.#provenances.of(issue, true));
  }

  async ensure({ id, title, body, labels = [] }: NewCard): Promise<TrackerCard> {
    const tooLong = overLimit("The card's text", title + body, LIMITS.cardText);
    if (tooLong) throw new PermanentError(tooLong);
    const { team } = await this.linear.workspace();
    const issueId = idFor('card', team.id, id);
    await this.linear.api.ensure('issue', {
      id: issueId,
      teamId: team.id,
      title: clip(oneLine(title), TITLE_LENGTH),
      description: paragraphs(title.length > TITLE_LENGTH && title, body),
      labelIds: await Promise.all([this.linear.options.label, ...labels].map((name) => this.#ensureLabel(name))),
    });
    const issue = await issueById(this.linear, issueId);
    if (!issue)
      throw new PermanentError(
        'This card was filed before, but its issue has been deleted. File it again with `jidoka add`.',
      );
    return this.#cardOf(issue, issue.identifier, await this.#provenances.of(issue));
  }

  /** The label's id, where the team or the whole workspace has it. */
  async labelId(name = this.linear.options.label): Promise<string | undefined> {
    const { team } = await this.linear.workspace();
    const filter = {
      name: { eqIgnoreCase: name },
      or: [{ team: { null: true } }, { team: { id: { eq: team.id } } }],
    };
    return (await this.linear.api.find('issueLabels', filter, Id))[0]?.id;
  }

  async #ensureLabel(name: string): Promise<string> {
    const existing = await this.labelId(name);
    if (existing) return existing;
    const { team } = await this.linear.workspace();
    const failure = await this.linear.api.ensure('issueLabel', { name, teamId: team.id }).catch((error) => error);
    // Look again even after a refusal: another process may have been first.
    const created = await this.labelId(name);
    if (created) return created;
    throw failure ?? new Error(`Linear does not show the new label ${name} yet.`);
  }

  async #cardOf(issue: Issue, key: string, { labellers, delegators, writers }: Provenance): Promise<TrackerCard> {
    const workspace = await this.linear.workspace();
    // Our own account files the cards that allowed people add from other surfaces.
    const counts = (person: Person | null) => person?.id === workspace.me.id || workspace.mayApprove(person);
    const handedOver =
      (isLabelled(issue) && labellers.every(counts)) || (isDelegated(issue, workspace) && delegators.every(counts));
    const ending = isClosed(issue) ? endingOf(await threadOf(this.linear, issue.id)) : null;
    const body = (issue.description ?? '').replace(/\r\n?/g, '\n').trimEnd();
    const problem = overLimit(`The text of ${key}`, issue.title + body, LIMITS.cardText);
    return {
      key,
      title: issue.title,
      body: problem ? '' : body,
      url: issue.url,
      priority: issue.priority || DEFAULT_PRIORITY,
      blockedBy: await this.#blockersOf(issue),
      labels: specialLabels(issue.special.nodes.map(({ name }) => name)),
      trusted: writers.every(counts),
      problem,
      state: ending ?? (handedOver && isOnOffer(issue, key, workspace) ? 'open' : 'withdrawn'),
    };
  }

  async #blockersOf({ id, inverseRelations }: Issue): Promise<Blocker[]> {
    const relations = await this.linear.api.listOf('issue', id, 'inverseRelations', Relation, inverseRelations);
    return relations
      .filter(({ type }) => type === 'blocks')
      .map(({ issue }) => ({
        key: issue.identifier,
        state: issue.trashed ? 'unknown' : (CLOSING[issue.state.type] ?? 'open'),
      }));
  }
}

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
interface Provenance {
  /** Whoever last added the label, and whoever has reopened the issue since. */
  labellers: (Person | null)[];
  /** The same for its delegation. */
  delegators: (Person | null)[];
  /** Whoever last wrote its title, and its description. */
  writers: (Person | null)[];
}

const provenancesIn = ({ api, options }: Linear) =>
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
