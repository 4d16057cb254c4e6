import { LIMITS, overLimit } from '../../../domain/limits.ts';
import { type Blocker, DEFAULT_PRIORITY, type Origin, type TrackerCard } from '../../../domain/ports/tracker.ts';
import { specialLabels } from '../../../domain/work-item/labels.ts';
import { type Ending, hasEnded } from '../../../domain/work-item/stage.ts';
import type { ByVersion } from '../by-version.ts';
import { siteRoot } from './client.ts';
import type { Person } from './edition.ts';
import { markdownOf } from './from-adf.ts';
import { type History, historiesIn } from './history.ts';
import {
  endingIn,
  findLabel,
  type Issue,
  isClosed,
  issueByKey,
  issueWith,
  Labels,
  Named,
  PROPERTY,
  Status,
  search,
  WholeIssue,
} from './issues.ts';
import { accountOf, intakeClause, offeredQuery, type Site } from './site.ts';
import { isGivingUp } from './statuses.ts';
import { reportedStage } from './thread.ts';

const PRIORITIES = { highest: 1, blocker: 1, critical: 1, high: 2, major: 2, low: 4, minor: 4, lowest: 4, trivial: 4 };

const Standing = issueWith({ status: Status, resolution: Named, labels: Labels });
const Bare = issueWith({ labels: Labels });

/** Issues as cards. */
export class Cards {
  readonly #histories: ByVersion<Issue, History>;

  constructor(private readonly site: Site) {
    this.#histories = historiesIn(site);
  }

  async list(): Promise<TrackerCard[]> {
    const { site } = this;
    await site.access();
    const issues = await search(site, offeredQuery(site.options), WholeIssue);
    if (issues.length === 0) await site.confirmAccess();
    await this.#histories.preload(issues, 100);
    const blockers = await this.#blockerStates(issues);
    const cards: TrackerCard[] = [];
    for (const issue of issues) {
      const isOpen = await this.isOpen(issue, issue.key, async () => true);
      if (isOpen) cards.push(await this.#cardOf(issue, issue.key, isOpen, blockers));
    }
    return cards;
  }

  async read(key: string): Promise<TrackerCard | null> {
    const issue = await issueByKey(this.site, key);
    // It may be read for a webhook that another process received, and the search for its comments comes next.
    if (issue) this.site.changed.set(issue.id, true);
    return issue && this.#cardOf(issue, key, await this.isOpen(issue, key), await this.#blockerStates([issue]));
  }

  /** Whether an allowed person has handed the issue over. */
  async isOpen(issue: Issue, key: string, matchesQuery = () => this.#matchesQuery(issue)): Promise<boolean> {
    const { label, jql } = this.site.options;
    const { labels } = issue.fields;
    if (!this.#isOpenHere(issue, key)) return false;
    if (findLabel(labels, label)) return this.#counts((await this.#histories.of(issue)).labeller);
    if (!jql || endingIn(this.site, labels)) return false;

    // The query takes an issue once. From then on the label decides, so removing it drops the card.
    const { relabelled, editors } = await this.#histories.of(issue);
    if (relabelled || !(await matchesQuery())) return false;
    for (const person of editors) if (await this.site.mayApprove(person)) return true;
    return false;
  }

  /** Whether the factory has put an ending in the label's place, and may have been stopped before the transition. */
  async isEnding(issue: Issue): Promise<boolean> {
    const { labels, status } = issue.fields;
    if (isClosed(status) || !endingIn(this.site, labels) || findLabel(labels, this.site.options.label)) return false;
    return (await this.#histories.of(issue)).unlabeller?.accountId === (await this.site.access()).me.accountId;
  }

  /** An issue that has moved still answers to its old key. */
  #isOpenHere(issue: Issue, key: string): boolean {
    return issue.key === key && key.startsWith(`${this.site.options.project}-`) && !isClosed(issue.fields.status);
  }

  async #matchesQuery({ id, key }: Issue): Promise<boolean> {
    const { site } = this;
    site.changed.set(id, true);
    return (await search(site, `key = "${key}" AND ${intakeClause(site.options.jql ?? '')}`, Bare)).length > 0;
  }

  /** Our own account labels the query's issues, and files the cards that allowed people add elsewhere. */
  async #counts(person: Person | null): Promise<boolean> {
    return person?.accountId === (await this.site.access()).me.accountId || this.site.mayApprove(person);
  }

  async #originOf(issue: Issue): Promise<Origin> {
    const { site } = this;
    const { me } = await site.access();
    const { labeller, writers, editors } = await this.#histories.of(issue);
    const isUs = (person: Person | null): boolean => person?.accountId === me.accountId;
    const filed = isUs(issue.fields.creator) && PROPERTY in issue.properties;
    const accounts = (people: (Person | null)[]): string[] => [
      ...new Set(people.flatMap((person) => (person && !(filed && isUs(person)) ? accountOf(person) : []))),
    ];
    let trusted = true;
    for (const writer of writers) trusted &&= await this.#counts(writer);
    const known = { trusted, startedBy: accounts([labeller]), writtenBy: accounts(writers) };
    const byQuery =
      site.options.jql && !filed && (isUs(labeller) || !findLabel(issue.fields.labels, site.options.label));
    if (!byQuery) return known;

    // Any change may be the one that made the issue match the query.
    const others = editors.filter((person) => !isUs(person));
    const approvers: (Person | null)[] = [];
    for (const person of others) if (await site.mayApprove(person)) approvers.push(person);
    const startedBy = accounts([approvers[0] ?? labeller]);
    const unattributed = trusted && approvers.length < others.length;
    return unattributed ? { ...known, startedBy, trusted: false, unattributed } : { ...known, startedBy };
  }

  async #cardOf(issue: Issue, key: string, isOpen: boolean, states: Map<string, Blocker['state']>) {
    const { priorities, label } = this.site.options;
    const { summary, description, priority, labels } = issue.fields;
    const body = description ? markdownOf(description) : '';
    const problem = overLimit(`The text of ${key}`, summary + body, LIMITS.cardText);
    const ranks = Object.entries({ ...PRIORITIES, ...priorities });
    return {
      key,
      title: summary,
      body: problem ? '' : body,
      url: `${siteRoot(this.site.options)}/browse/${key}`,
      priority:
        ranks.findLast(([name]) => name.toLowerCase() === priority?.name.toLowerCase())?.[1] ?? DEFAULT_PRIORITY,
      blockedBy: this.#blockersOf(issue).map(({ id, key }) => ({ key, state: states.get(id) ?? 'unknown' })),
      labels: specialLabels(labels),
      ...(await this.#originOf(issue)),
      ...(await this.#uploadsOf(issue)),
      problem,
      state: isOpen ? 'open' : ((await this.#endingOf(issue)) ?? 'withdrawn'),
      ...(!isOpen && this.#isOpenHere(issue, key) && findLabel(labels, label) && { unauthorized: true }),
    } satisfies TrackerCard;
  }

  /** An issue that was closed in a read-only status still has the label that started it. Its status comment tells. */
  async #endingOf({ key, fields: { labels, status } }: Issue): Promise<Ending | undefined> {
    if (!isClosed(status) || !findLabel(labels, this.site.options.label)) return endingIn(this.site, labels);
    const stage = await reportedStage(this.site, key);
    return stage && hasEnded(stage) ? stage : undefined;
  }

  /** Anyone who may comment can attach a file, and a stranger's is no part of the card. */
  async #uploadsOf({ fields }: Issue): Promise<Pick<TrackerCard, 'uploads'>> {
    const uploads: string[] = [];
    for (const { id, filename, author } of fields.attachment ?? []) {
      const path = `/secure/attachment/${id}/${encodeURIComponent(filename)}`;
      const isCreator = author !== null && author.accountId === fields.creator?.accountId;
      if (isCreator || (await this.#counts(author))) uploads.push(siteRoot(this.site.options) + path);
    }
    return uploads.length > 0 ? { uploads } : {};
  }

  /** Seen from the blocked issue, its blocker is the link's inward end: "is blocked by". */
  #blockersOf({ fields }: Issue): { id: string; key: string }[] {
    const wanted = this.site.options.blocksLink.toLowerCase();
    return fields.issuelinks.flatMap(({ type, inwardIssue }) =>
      type?.name.toLowerCase() === wanted && inwardIssue ? inwardIssue : [],
    );
  }

  /** A link shows too little of its other end: a card can end without a transition, and a closed one may be given up. */
  async #blockerStates(issues: Issue[]): Promise<Map<string, Blocker['state']>> {
    const { site } = this;
    const ids = new Set(issues.flatMap((issue) => this.#blockersOf(issue).map(({ id }) => id)));
    const blockers = await site.edition.byIds([...ids], Standing);
    return new Map(
      blockers.map(({ id, fields: { status, resolution, labels } }) => {
        const ending = findLabel(labels, site.options.label) ? undefined : endingIn(site, labels);
        if (!isClosed(status)) return [id, ending ?? 'open'];
        const { done, dropped } = site.options.statuses;
        const isDroppedStatus = dropped !== done && dropped?.toLowerCase() === status.name.toLowerCase();
        const givenUp = isDroppedStatus || isGivingUp(status.name) || isGivingUp(resolution?.name ?? '');
        return [id, givenUp ? 'dropped' : 'done'];
      }),
    );
  }
}
