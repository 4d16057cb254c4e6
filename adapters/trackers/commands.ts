import { parseComment } from '../../domain/text/commands.ts';
import type { Intent } from '../../domain/work-item/reply.ts';
import { type Comment, type Mark, markOf } from './marks.ts';

export interface Command<C extends Comment> {
  comment: C;
  intent: Intent | null;
  askId: string | null;
}

export function askMark(askId: string): Mark {
  return { kind: 'ask', id: askId };
}

/** The ask that a comment written now would answer. `thread` is a card's comments, in order of creation. */
export function lastAskId(thread: Comment[]): string | null {
  return thread.map(markOf).findLast((mark) => mark?.kind === 'ask')?.id ?? null;
}

export function isCommand(comment: Comment): boolean {
  return !comment.bot && parseComment(comment.body) !== null;
}

/**
 * People's commands in a card's comments, each tied to the ask comment before it. `thread` is in order of creation,
 * so that no edit can move a comment under a newer ask.
 */
export function commandsIn<C extends Comment>(thread: C[]): Command<C>[] {
  return thread.flatMap((comment, index) => {
    const parsed = comment.bot ? null : parseComment(comment.body);
    return parsed ? [{ comment, intent: parsed.intent, askId: lastAskId(thread.slice(0, index)) }] : [];
  });
}
