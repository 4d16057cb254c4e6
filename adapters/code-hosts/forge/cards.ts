import { PermanentError } from '../../../domain/faults.ts';
import { LIMITS, overLimit } from '../../../domain/limits.ts';
import type { Blocker, NewCard, TrackerCard } from '../../../domain/ports/tracker.ts';
import { inertText, oneLine } from '../../../domain/text/markdown.ts';
import { specialLabels } from '../../../domain/work-item/labels.ts';
import { type Mark, markOf, withMark, withoutMark } from '../../trackers/comments.ts';
import { Details } from '../details.ts';
import { sameName } from '../repository-name.ts';
import { type Account, type Forge, type MayApprove, type People, TITLE_LIMIT, timestamp } from './forge.ts';
import { type Issue, type IssueDialect, listIssues } from './issues.ts';
import type { Labels } from './labels.ts';

/** A change may reach a list a little after its timestamp. */
export const LIST_LAG = 30_000;

/** Reads issues as cards. */
export class Cards {
  readonly #details = new Details<TrackerCard>();
  #listedAt = 0;

  constructor(
    private readonly forge: Forge,
    private readonly dialect: IssueDialect,
    private readonly labels: Labels,
    private readonly people: People,
    private readonly intakeLabel: string,
  ) {}

  async list(): Promise<TrackerCard[]> {
    const listed = await listIssues(this.forge, { state: 'open', ...(await this.dialect.labelled(this.intakeLabel)) });
    const listedAt = this.forge.rest.http.serverTime;
    // Gitea ignores the filter when the label does not exist.
    const issues = listed.filter((issue) => this.labels.handedOver(issue)).sort((a, b) => a.number - b.number);
    const changed = await this.#changedBlockers();
    const mayApprove = this.people.judge();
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

  async read(issue: Issue, mayApprove: MayApprove = this.people.judge()): Promise<TrackerCard> {
    const filed = markOf({ body: issue.body, ownAccount: await this.people.isFactory(issue.author) })?.kind === 'card';
    const allowed = async (account: Account) =>
      (filed && (await this.people.isFactory(account))) || mayApprove(account);
    const events = await this.dialect.events(issue);

    const handover = events.findLast((event) => event.kind !== 'edited' && sameName(event.label, this.intakeLabel));
    // A label with no event came with the issue.
    const { kind, actor } = handover ?? { kind: 'labelled', actor: issue.author };
    const open = this.labels.handedOver(issue) && kind === 'labelled' && (await allowed(actor));

    let trusted = await allowed(issue.author);
    for (const part of ['title', 'body']) {
      const edit = events.findLast((event) => event.kind === 'edited' && event.part === part);
      if (edit) trusted &&= await allowed(edit.actor);
    }

    const body = filed ? filedBody(issue.body) : issue.body;
    return {
      key: String(issue.number),
      title: issue.title,
      body,
      url: issue.url,
      priority: this.labels.priority(issue),
      blockedBy: (await this.dialect.blockers(issue)).map((blocker) => ({
        key:
          blocker.repository === issue.repository ? String(blocker.number) : `${blocker.repository}#${blocker.number}`,
        state: this.labels.stateAsBlocker(blocker),
      })),
      labels: specialLabels(issue.labels.map(({ name }) => name)),
      trusted,
      problem: overLimit(`The text of issue ${issue.number}`, body, LIMITS.cardText),
      state: open ? 'open' : (this.labels.ending(issue) ?? 'withdrawn'),
    };
  }

  /** A blocker can end without touching the issues that wait for it. One list of recent changes shows all of them. */
  async #changedBlockers(): Promise<Map<string, Blocker['state']>> {
    if (!this.#listedAt || this.#details.remembered().every(({ blockedBy }) => blockedBy.length === 0))
      return new Map();
    const issues = await listIssues(this.forge, { state: 'all', since: timestamp(this.#listedAt - LIST_LAG) });
    return new Map(issues.map((issue) => [String(issue.number), this.labels.stateAsBlocker(issue)]));
  }
}

export function cardMark(id: string): Mark {
  return { kind: 'card', id };
}

/** The issue for a card that the factory files. A card is refused rather than cut: the issue is its only copy. */
export function issueFor(card: NewCard, { vendor, textLimit }: Forge): { title: string; body: string } {
  // Inert text gains single zero-width spaces. The author's own are doubled, so that `filedBody` can tell them apart.
  const body = withMark(cardMark(card.id), inertText(card.body.replaceAll('\u200b', '\u200b\u200b')));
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
