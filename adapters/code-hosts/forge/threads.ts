import { clip } from '../../../domain/limits.ts';
import { commentCommands } from '../../../domain/text/commands.ts';
import { inertMarkdown, oneLine } from '../../../domain/text/markdown.ts';
import { askMarkdown, stageIn, statusMarkdown } from '../../../domain/text/status-update.ts';
import type { Stage } from '../../../domain/work-item/stage.ts';
import type { StatusUpdate } from '../../../domain/work-item/status-update.ts';
import {
  askMark,
  type Comment,
  fitMarkdown,
  hasMark,
  lastAskId,
  type Mark,
  withMark,
  withoutMark,
} from '../../trackers/comments.ts';
import type { Account } from './forge.ts';

/** Room for a mark, and for a line that is added later. */
const RESERVE = 2000;

export interface IssueComment extends Comment {
  account: Account;
  /** The number of its issue or pull request. */
  key: string;
  createdAt: number;
  updatedAt: number;
}

/** Where a forge keeps comments. */
export interface Comments {
  /** The longest description or comment. */
  textLimit: number;
  /** Adds zero-width spaces to what this forge would run as a command. */
  disarm(text: string): string;
  /** One thread, in order of creation. */
  read(number: number): Promise<IssueComment[]>;
  post(number: number, body: string): Promise<void>;
  edit(comment: IssueComment, body: string): Promise<void>;
}

/** Inert Markdown that fits the forge's limit, with its mark. */
export function fitted({ textLimit }: { textLimit: number }, markdown: string, key: string | null): string {
  return fitMarkdown(markdown.replace(/\r\n?/g, '\n'), Math.max(0, textLimit - RESERVE), key).trim();
}

/** The factory's marked comments on issues and pull requests. */
export class Threads {
  constructor(readonly comments: Comments) {}

  read(number: number): Promise<IssueComment[]> {
    return this.comments.read(number);
  }

  post(number: number, mark: Mark, text: string): Promise<void> {
    return this.comments.post(number, withMark(mark, this.comments.disarm(text)));
  }

  async edit(comment: IssueComment, mark: Mark, text: string): Promise<void> {
    const body = withMark(mark, this.comments.disarm(text));
    if (body !== comment.body) await this.comments.edit(comment, body);
  }

  async ensure(number: number, mark: Mark, text: string): Promise<void> {
    if (!(await this.read(number)).some((comment) => hasMark(comment, mark))) await this.post(number, mark, text);
  }
}

const STATUS: Mark = { kind: 'status', id: '' };
const SETTLED = '> **Settled.** ';

export const stageShown = (thread: IssueComment[]): Stage | null =>
  stageIn(thread.find((comment) => hasMark(comment, STATUS))?.body);

/**
 * Shows an update in an issue's comments. The status is edited in place. Each ask is a comment of its own, because an
 * edit notifies nobody, and because its place in the thread tells which replies were written under it.
 */
export async function showStatus(threads: Threads, number: number, update: StatusUpdate): Promise<void> {
  const { key, ask } = update;
  const thread = await threads.read(number);

  const status = thread.find((comment) => hasMark(comment, STATUS));
  const contract = ask?.kind === 'contract' ? null : update.contract;
  const standing = fitted(threads.comments, statusMarkdown({ ...update, ask: null, contract }, commentCommands), key);
  await (status ? threads.edit(status, STATUS, standing) : threads.post(number, STATUS, standing));

  const commentOf = (askId: string) => thread.findLast((comment) => hasMark(comment, askMark(askId)));
  if (ask) {
    const showing = lastAskId(thread) === ask.id && commentOf(ask.id);
    const text = fitted(threads.comments, askMarkdown(ask, commentCommands(ask)), key);
    await (showing ? threads.edit(showing, askMark(ask.id), text) : threads.post(number, askMark(ask.id), text));
  }

  for (const { askId, text } of update.settled) {
    const comment = askId !== ask?.id && commentOf(askId);
    if (!comment || withoutMark(comment.body).startsWith(SETTLED)) continue;
    const ruling = clip(inertMarkdown(oneLine(text)), 500);
    await threads.edit(comment, askMark(askId), `${SETTLED}${ruling}\n\n${withoutMark(comment.body)}`);
  }
}
