import { PermanentError } from '../../../domain/faults.ts';
import { clip, LIMITS, overLimit } from '../../../domain/limits.ts';
import { type Blocker, DEFAULT_PRIORITY, type NewCard, type TrackerCard } from '../../../domain/ports/tracker.ts';
import { oneLine, paragraphs } from '../../../domain/text/markdown.ts';
import type { ByVersion } from '../by-version.ts';
import { Id } from './api.ts';
import {
  ensureIssue,
  type Issue,
  isClosed,
  isLabelled,
  isOnOffer,
  issueById,
  issueByKey,
  offeredIssues,
  Relation,
  specialLabelsOf,
} from './issues.ts';
import { originOf, type Provenance, provenancesIn, UNREAD } from './provenance.ts';
import { endingOf, idFor, threadOf } from './thread.ts';
import { CLOSING, type Linear } from './workspace.ts';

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
    if (!issue) return null;
    const isHandedOver = isLabelled(issue) || issue.delegate !== null;
    return this.#cardOf(issue, key, isHandedOver ? await this.#provenances.of(issue, true) : UNREAD);
  }

  async ensure({ id, title, body, labels = [] }: NewCard): Promise<TrackerCard> {
    const tooLong = overLimit("The card's text", title + body, LIMITS.cardText);
    if (tooLong) throw new PermanentError(tooLong);
    const { team } = await this.linear.workspace();
    const issueId = idFor('card', team.id, id);
    await ensureIssue(this.linear, {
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

  async #cardOf(issue: Issue, key: string, provenance: Provenance): Promise<TrackerCard> {
    const workspace = await this.linear.workspace();
    const { handedOver, ...origin } = originOf(issue, provenance, workspace, this.linear.asCreated.get(issue.id));
    const onOffer = isOnOffer(issue, key, workspace);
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
      labels: specialLabelsOf(issue),
      ...origin,
      problem,
      state: ending ?? (handedOver && onOffer ? 'open' : 'withdrawn'),
      ...(!handedOver && onOffer && { unauthorized: true }),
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
