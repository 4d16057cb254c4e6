import { clip } from '../../domain/limits.ts';
import type { TrackerReply } from '../../domain/ports/tracker.ts';
import { cardCommand, hasMisplacedCommand, parseComment } from '../../domain/text/commands.ts';
import { literalMarkdown } from '../../domain/text/literal.ts';
import { code, inertMarkdown } from '../../domain/text/markdown.ts';
import type { Intent } from '../../domain/work-item/reply.ts';
import { attempt } from '../attempts.ts';

/** What a text of the factory's is, so that it is found again after a lost reply or a restart. */
export interface Mark {
  /** Lower-case letters, such as `status`, `ask` or `note`. */
  kind: string;
  id: string;
}

export interface Comment {
  id: string;
  author: string;
  body: string;
  /** Written with the factory's account, which a person may share. */
  ownAccount: boolean;
  bot: boolean;
}

const MARKER = /^<!-- jidoka:([a-z]+):([\w%.!~*'()]*) -->(?:\r?\n){0,2}/;

/** A text in a form that cannot end an HTML comment. */
export const markField = (text: string): string => encodeURIComponent(text).replaceAll('-', '%2D');

/** It goes first: nothing in the text can swallow it, and a marked comment never starts with a command. */
export function withMark({ kind, id }: Mark, text: string): string {
  return `<!-- jidoka:${kind}:${markField(id)} -->\n\n${text}`;
}

export function withoutMark(body: string): string {
  return body.replace(MARKER, '');
}

/** Anybody can type a marker, so only one from the factory's account is believed. */
export function markOf({ body, ownAccount }: Pick<Comment, 'body' | 'ownAccount'>): Mark | null {
  const [, kind, id] = (ownAccount && MARKER.exec(body)) || [];
  if (kind === undefined || id === undefined) return null;
  return attempt(() => ({ kind, id: decodeURIComponent(id) })) ?? null;
}

export function hasMark(text: Pick<Comment, 'body' | 'ownAccount'>, { kind, id }: Mark): boolean {
  const mark = markOf(text);
  return mark?.kind === kind && mark.id === id;
}

const NO_APPROVAL = 'It cannot be approved here, since not all of it is shown.';

/** Whether an ask's comment is only a part of the ask. */
export const isCut = ({ body }: Pick<Comment, 'body'>): boolean => body.includes(NO_APPROVAL);

/** Inert, literal Markdown of at most `length` characters. What is cut says so, and says where the whole is. */
export function fitMarkdown(markdown: string, length: number, key: string | null): string {
  const shown = (text: string): string => inertMarkdown(literalMarkdown(text));
  const whole = shown(markdown);
  if (whole.length <= length) return whole;

  const lastLine = markdown.slice(markdown.lastIndexOf('\n') + 1);
  const where = `The board and ${code(cardCommand('status', key ?? 'KEY'))} show all of it.`;
  const notice = `**Cut to fit.** ${where}${lastLine.includes('`/jidoka approve`') ? ` ${NO_APPROVAL}` : ''}`;
  // The source is cut, so that the notice never lands in an open block of code.
  for (let kept = length; ; kept = Math.floor(kept * 0.9)) {
    const text = `${shown(clip(markdown, kept))}\n\n${notice}`;
    if (text.length <= length || kept === 0) return text;
  }
}

export interface Command<C extends Comment> {
  comment: C;
  intent: Intent | null;
  askId: string | null;
  /** That ask was not shown whole. */
  cut: boolean;
}

export function askMark(askId: string): Mark {
  return { kind: 'ask', id: askId };
}

/** The ask that a comment written now would answer. `thread` is a card's comments, in order of creation. */
export function lastAskId(thread: Comment[]): string | null {
  return thread.map(markOf).findLast((mark) => mark?.kind === 'ask')?.id ?? null;
}

function commandIn(comment: Comment): ReturnType<typeof parseComment> {
  if (comment.bot || markOf(comment)) return null;
  return parseComment(comment.body) ?? (hasMisplacedCommand(comment.body) ? { intent: null } : null);
}

export const isCommand = (comment: Comment): boolean => commandIn(comment) !== null;

/**
 * People's commands in a card's comments, each tied to the ask comment before it. `thread` is in order of creation,
 * so that no edit can move a comment under a newer ask.
 */
export function commandsIn<C extends Comment>(thread: C[]): Command<C>[] {
  return thread.flatMap((comment, index) => {
    const parsed = commandIn(comment);
    if (!parsed) return [];
    const ask = thread.slice(0, index).findLast((earlier) => markOf(earlier)?.kind === 'ask');
    return { comment, intent: parsed.intent, askId: lastAskId(ask ? [ask] : []), cut: Boolean(ask && isCut(ask)) };
  });
}

/** An approver's command does not count where someone else may have `edited` it. */
export function replyOf(
  key: string,
  { comment: { id, author }, intent, askId, cut }: Command<Comment>,
  { account, allowed, edited }: { account?: string; allowed: boolean; edited: boolean },
): TrackerReply {
  const reply = { id, key, intent, askId, author, account, ...(cut && { cut }) };
  return allowed && edited ? { ...reply, allowed: false, edited } : { ...reply, allowed };
}
