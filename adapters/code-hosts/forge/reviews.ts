import * as z from 'zod';
import { hashOf } from '../../../domain/hash.ts';
import { clip, LIMITS } from '../../../domain/limits.ts';
import type { PersonReview, PullRequest } from '../../../domain/ports/code-host.ts';
import type { Finding } from '../../../domain/schemas/outputs.ts';
import { parseComment } from '../../../domain/text/commands.ts';
import { bullets, code, paragraphs, plural } from '../../../domain/text/markdown.ts';
import { findingsText } from '../../../domain/text/status-update.ts';
import { unless } from '../../http/answer.ts';
import { hasMark, markOf, withMark } from '../../trackers/comments.ts';
import { commandsAmong, type PullComment, saysAnything } from '../pull-requests.ts';
import { Account, type Forge, type MayApprove, type People, Text } from './forge.ts';
import type { LineComment, PullDialect } from './pulls.ts';
import { fitted, type IssueComment, type Threads } from './threads.ts';

/** Each comment counts against GitHub's limit on creating content. The rest go into the review's text. */
export const MOST_LINE_COMMENTS = 30;

/** A review becomes a reply. One UTF-16 unit takes at most three bytes. */
const LONGEST_REVIEW = Math.floor(LIMITS.reply / 3);

const VERDICTS: Record<string, PersonReview['verdict'] | 'dismissed'> = {
  APPROVED: 'approved',
  CHANGES_REQUESTED: 'changes_requested',
  REQUEST_CHANGES: 'changes_requested',
  COMMENTED: 'commented',
  COMMENT: 'commented',
  DISMISSED: 'dismissed',
};

const Review = z
  .object({
    id: z.number(),
    user: Account,
    body: Text,
    state: z.string(),
    html_url: Text,
    commit_id: Text,
    submitted_at: Text,
    dismissed: z.boolean().default(false),
  })
  .transform(({ state, dismissed, ...review }) => ({
    ...review,
    verdict: VERDICTS[state] && dismissed ? ('dismissed' as const) : VERDICTS[state],
  }));
type Review = z.infer<typeof Review>;

/** Whether a patch shows this line of the new file. */
function shows(patch: string | undefined, line: number): boolean {
  return [...(patch ?? '').matchAll(/^@@ -\S+ \+(\d+)(?:,(\d+))? @@/gm)].some(
    ([, start, count = 1]) => line >= Number(start) && line < Number(start) + Number(count),
  );
}

export function findingAtLine({ severity, text }: Finding): string {
  return `${code(severity)}: ${text}`;
}

/** `others` are the findings that are not shown at a line. */
export function findingsSummary(count: number, others: Finding[]): string {
  return paragraphs(`Jidoka's review has ${plural(count, 'finding')}.`, findingsText(others));
}

/** A person's review as one text. */
export function reviewText(body: string, comments: LineComment[], url: string): string {
  const lines = comments.map(({ file, line, text }) => `${code(line ? `${file}:${line}` : file)}: ${text}`);
  return clip(paragraphs(body, bullets(lines)), LONGEST_REVIEW, `…\n\nCut to fit. The rest is at ${url}`);
}

/** The reviews of pull requests: people's, which we read, and the factory's, which we write. */
export class Reviews {
  constructor(
    private readonly forge: Forge,
    private readonly dialect: PullDialect,
    private readonly people: People,
    private readonly threads: Threads,
  ) {}

  /** A review stands until its author gives another verdict or it is dismissed. One that is a command counts as that. */
  async read(number: number, mayApprove: MayApprove): Promise<Pick<PullRequest, 'reviews' | 'commands'>> {
    const listed = (await this.#list(number)).filter(({ verdict }) => verdict);
    const reviews: PersonReview[] = [];
    const said = (await this.threads.read(number)).map((comment) => this.#said(comment, mayApprove));
    for (const [index, review] of listed.entries()) {
      const { id, user, verdict, commit_id, body } = review;
      const overrules = (later: Review): boolean =>
        later.user.login === user.login && later.verdict !== verdict && later.verdict !== 'commented';
      if (!verdict || verdict === 'dismissed' || this.people.isBot(user)) continue;
      const ownAccount = await this.people.isFactory(user);
      if (markOf({ body, ownAccount }) || !(await mayApprove(user))) continue;
      const at = Date.parse(review.submitted_at);
      const hear = (name: string, text: string, updatedAt = at): void => {
        const comment = { id: name, body: text, account: user, author: user.login, ownAccount, bot: false };
        said.push({ ...this.#said({ ...comment, createdAt: at, updatedAt }, mayApprove), commit: commit_id });
      };
      const isCommand = verdict === 'commented' && parseComment(body) !== null;
      if (isCommand) hear(`review-${id}`, body);
      // A later verdict may only point at earlier comments.
      if (verdict !== 'commented' && listed.slice(index).some(overrules)) continue;
      const remarks: LineComment[] = [];
      for (const comment of await this.#lineComments(number, id)) {
        const parsed = parseComment(comment.text);
        // Feedback at a line is about that line.
        if (!parsed || parsed.intent?.kind === 'feedback') remarks.push(comment);
        else hear(`review-${id}-${hashOf(comment.text, 8)}`, comment.text, comment.updatedAt);
      }
      const text = reviewText(isCommand ? '' : body, remarks, review.html_url);
      if (verdict === 'commented' && !saysAnything(text)) continue;
      reviews.push({
        id: String(id),
        author: user.login,
        account: this.people.accountOf(user),
        verdict,
        commit: commit_id,
        text,
      });
    }
    const commands = await commandsAmong(said);
    return { reviews, ...(commands.length > 0 && { commands }) };
  }

  /** Times are whole seconds. */
  #said({ account, createdAt, updatedAt, ...comment }: Omit<IssueComment, 'key'>, mayApprove: MayApprove): PullComment {
    const times = { writtenAt: createdAt + 999, edited: updatedAt - createdAt > 1000 };
    return { ...comment, ...times, account: this.people.accountOf(account), mayApprove: () => mayApprove(account) };
  }

  /** `patches` are those of `head`. A finding that they do not show goes into the review's own text. */
  async ensureFindings(
    number: number,
    { id, head, findings }: { id: string; head: string; findings: Finding[] },
    patches: () => Promise<Map<string, string>>,
  ): Promise<void> {
    if (findings.length === 0) return;
    const mark = { kind: 'findings', id };
    for (const { body, user } of await this.#list(number)) {
      if (hasMark({ body, ownAccount: await this.people.isFactory(user) }, mark)) return;
    }
    const post = (atLines: Finding[]) => {
      const others = findings.filter((finding) => !atLines.includes(finding));
      const summary = findingsSummary(findings.length, others);
      return this.forge.rest.write('POST', this.#path(number), {
        event: 'COMMENT',
        commit_id: head,
        body: withMark(mark, fitted(this.forge, summary, null)),
        comments: atLines.map((finding) =>
          this.dialect.toLineComment({
            file: finding.file,
            line: finding.line ?? null,
            text: fitted(this.forge, findingAtLine(finding), null),
          }),
        ),
      });
    };
    const diff = await patches();
    const placed = findings
      .filter(({ file, line }) => line && shows(diff.get(file), line))
      .slice(0, MOST_LINE_COMMENTS);
    // One line that the forge will not take makes it refuse the whole review.
    if (placed.length === 0 || (await unless([422], post(placed))) === null) await post([]);
  }

  async #lineComments(number: number, id: number): Promise<LineComment[]> {
    const route = this.dialect.allLineComments?.(number) ?? `${this.#path(number)}/${id}/comments`;
    const listed = await this.forge.rest.all(route, this.dialect.LineComment);
    return listed.filter(({ review = id }) => review === id);
  }

  /** In order of submission. An id is given when a review is begun, which may be long before. */
  async #list(number: number): Promise<Review[]> {
    const reviews = await this.forge.rest.all(this.#path(number), Review);
    return reviews.sort((a, b) => Date.parse(a.submitted_at) - Date.parse(b.submitted_at) || a.id - b.id);
  }

  #path(number: number): string {
    return `${this.forge.path}/pulls/${number}/reviews`;
  }
}
