import { LRUCache } from 'lru-cache';
import { PermanentError } from '../../../domain/faults.ts';
import { hashOf } from '../../../domain/hash.ts';
import { LIMITS, overLimit } from '../../../domain/limits.ts';
import type { Blocker, NewCard, Origin, TrackerCard } from '../../../domain/ports/tracker.ts';
import { inertText, oneLine } from '../../../domain/text/markdown.ts';
import { specialLabels } from '../../../domain/work-item/labels.ts';
import { type Mark, markOf, withMark, withoutMark } from '../../trackers/comments.ts';
import { Details } from '../details.ts';
import { sameName } from '../repository-name.ts';
import { type Account, type MayApprove, TITLE_LIMIT } from './forge.ts';
import type { Issue, IssueEvent, Issues } from './issues.ts';
import type { Labels } from './labels.ts';

/** A change may reach a list a little after its timestamp. */
export const LIST_LAG = 30_000;

/** Reads issues as cards. */
export class Cards {
  readonly #details: Details<TrackerCard>;
  /** The hashes of the bodies that this process has filed. */
  readonly #filed = new LRUCache<string, true>({ max: 5000 });
  #listedAt = 0;

  constructor(
    private readonly issues: Issues,
    private readonly labels: Labels,
    private readonly intakeLabel: string,
  ) {
    this.#details = new Details(issues.unsettledFor);
  }

  async list(): Promise<TrackerCard[]> {
    const listed = await this.issues.labelled(this.intakeLabel);
    const listedAt = await this.issues.serverTime();
    // Gitea ignores the filter when the label does not exist.
    const issues = listed.filter((issue) => this.labels.handedOver(issue)).sort((a, b) => a.number - b.number);
    const changed = await this.#changedBlockers();
    const mayApprove = this.issues.people.judge();
    const cards = await this.#details.of(
      issues.map((issue) => ({
        number: issue.number,
        updatedAt: issue.updatedAt,
        stamp: JSON.stringify(issue),
        outdates: ({ blockedBy }) => blockedBy.some(({ key, state }) => (changed.get(key) ?? state) !== state),
        read: () => this.read(issue, mayApprove),
      })),
    );
    this.#listedAt = listedAt;
    return cards.filter(({ state }) => state === 'open');
  }

  async read(issue: Issue, mayApprove: MayApprove = this.issues.people.judge()): Promise<TrackerCard> {
    const filed =
      markOf({ body: issue.body, ownAccount: await this.issues.people.isFactory(issue.author) })?.kind === 'card';
    const { handedOver, ...origin } = await this.#originOf(issue, filed, mayApprove);
    const body = filed ? filedBody(issue.body) : issue.body;
    return {
      key: String(issue.number),
      title: issue.title,
      body,
      url: issue.url,
      priority: this.labels.priority(issue),
      blockedBy: (await this.issues.blockers(issue)).map((blocker) => ({
        key:
          blocker.repository === issue.repository ? String(blocker.number) : `${blocker.repository}#${blocker.number}`,
        state: this.labels.stateAsBlocker(blocker),
      })),
      labels: specialLabels(issue.labels.map(({ name }) => name)),
      ...(issue.uploads.length > 0 && { uploads: issue.uploads }),
      ...origin,
      problem: issue.problem ?? overLimit(`The text of issue ${issue.number}`, body, LIMITS.cardText),
      state: handedOver ? 'open' : (this.labels.ending(issue) ?? 'withdrawn'),
      ...(!handedOver && this.labels.handedOver(issue) && { unauthorized: true }),
    };
  }

  /** The issue for a card that the factory files. While it has this body, nobody else has written in it. */
  issueFor(card: NewCard): { title: string; body: string } {
    const issue = issueFor(card, this.issues);
    this.#filed.set(bodyHash(issue.body), true);
    return issue;
  }

  /** Who handed the issue over, and who wrote it. A label such as `jidoka-plan` is a part of what it says. */
  async #originOf(issue: Issue, filed: boolean, mayApprove: MayApprove): Promise<Origin & { handedOver: boolean }> {
    const { people } = this.issues;
    const events = await this.issues.events(issue);
    const lastOf = (label: string) => events.findLast((event) => 'label' in event && sameName(event.label, label));
    const actorsIn = (found: (IssueEvent | undefined)[]) =>
      found.flatMap((event) => (event && 'actor' in event ? event.actor : []));
    const editOf = (part: string) => events.findLast((event) => event.kind === 'edited' && event.part === part);

    /** The factory's account files cards for people, and is then nobody itself. */
    async function others(accounts: Account[], isOurs = filed): Promise<Account[]> {
      const ours = await Promise.all(accounts.map((account) => isOurs && people.isFactory(account)));
      return accounts.filter((_, index) => !ours[index]);
    }
    async function allApprove(accounts: Account[]): Promise<boolean> {
      for (const account of accounts) if (!(await mayApprove(account))) return false;
      return true;
    }

    const handover = lastOf(this.intakeLabel);
    const special = specialLabels(issue.labels.map(({ name }) => name)).map(lastOf);
    const starters = await others(handover ? actorsIn([handover]) : [issue.author]);
    const edits = [editOf('title'), editOf('body'), ...events.filter(({ kind }) => kind === 'amended')];
    const writers = await others([issue.author, ...actorsIn([...edits, ...special])]);
    const accounts = (found: Account[]) => [...new Set(found.map((account) => people.accountOf(account)))];
    const known = {
      handedOver: this.labels.handedOver(issue) && handover?.kind !== 'unlabelled' && (await allApprove(starters)),
      startedBy: accounts(starters),
      writtenBy: accounts(writers),
    };
    const isCopy = issue.imported || events.some(({ kind }) => kind === 'copied');
    if (isCopy || !(await allApprove(writers))) return { ...known, trusted: false };
    // A label with no event may have come with the issue, or may be another label that someone has renamed.
    if (!filed && [handover, ...special].includes(undefined)) return { ...known, trusted: false, unattributed: true };

    const unrecorded = events.find((event) => event.kind === 'unrecorded');
    if (!unrecorded || (filed && this.#filed.has(bodyHash(issue.body)))) return { ...known, trusted: true };
    const { editors } = unrecorded;
    const trusted = editors ? await allApprove(await others(editors, true)) : people.allWritersApprove;
    return { ...known, trusted, unattributed: true };
  }

  /** A blocker can end without touching the issues that wait for it. One list of recent changes shows all of them. */
  async #changedBlockers(): Promise<Map<string, Blocker['state']>> {
    if (!this.#listedAt || this.#details.remembered().every(({ blockedBy }) => blockedBy.length === 0))
      return new Map();
    const issues = await this.issues.changedSince(this.#listedAt - LIST_LAG);
    return new Map(issues.map((issue) => [String(issue.number), this.labels.stateAsBlocker(issue)]));
  }
}

/** A forge may change line ends, and trim. */
const bodyHash = (body: string): string => hashOf(body.replace(/\r\n?/g, '\n').trim());

export function cardMark(id: string): Mark {
  return { kind: 'card', id };
}

/** A card is refused rather than cut: the issue is its only copy. */
function issueFor(card: NewCard, { vendor, comments: { textLimit, disarm } }: Issues): { title: string; body: string } {
  // Inert text gains single zero-width spaces. The author's own are doubled, so that `filedBody` can tell them apart.
  const body = withMark(cardMark(card.id), disarm(inertText(card.body.replaceAll('\u200b', '\u200b\u200b'))));
  const title = oneLine(card.title);
  for (const [part, text, limit] of [
    ['title', title, TITLE_LIMIT],
    ['text', body, textLimit],
  ] as const) {
    if (text.length <= limit) continue;
    throw new PermanentError(`The card's ${part} is over ${vendor}'s limit of ${limit} characters. Shorten it.`);
  }
  return { title, body };
}

/** The author's words in the body of an issue that the factory filed. */
function filedBody(body: string): string {
  return withoutMark(body).replace(/\u200b(\u200b?)/g, '$1');
}
