import { type Ask, type Choice, choicesFor } from '../work-item/ask.ts';
import { type Intent, intentOf } from '../work-item/reply.ts';

const TAKES_TEXT: Choice[] = ['answer', 'feedback'];

/** A text as one shell word. */
export function shellWord(word: string): string {
  return /^[\p{L}\p{N}_.,/:@-]+$/u.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** A command about a card, as it is typed. A key that starts with a dash has to follow `--`. */
export function cardCommand(verb: string, key: string, ...options: string[]): string {
  const words = key.startsWith('-') ? [...options, '--', shellWord(key)] : [shellWord(key), ...options];
  return ['jidoka', verb, ...words].join(' ');
}

/** The terminal commands that settle an ask. */
export function terminalCommands(key: string, ask: Ask): string[] {
  return choicesFor(ask).map((choice) => {
    if (choice === 'approve') return cardCommand(choice, key, '--ask', ask.id);
    if (choice === 'redraft') return cardCommand('retry', key, '--redraft');
    return `${cardCommand(choice, key)}${TAKES_TEXT.includes(choice) ? ' "…"' : ''}`;
  });
}

/** The comments that settle an ask. */
export function commentCommands(ask: Ask): string[] {
  return choicesFor(ask).map((choice) => {
    if (choice === 'redraft') return '/jidoka retry --redraft';
    return `/jidoka ${choice}${TAKES_TEXT.includes(choice) ? ' …' : ''}`;
  });
}

export const COMMENT_HELP =
  'Start the comment with `/jidoka approve`, `/jidoka answer TEXT`, `/jidoka feedback TEXT`, `/jidoka retry` or ' +
  '`/jidoka cancel`. Only `answer` and `feedback` take text.';

/**
 * Reads a comment. Only one that starts with `/jidoka` is addressed to the factory, so a quoted command does nothing.
 * "/jidoka approve if the tests pass" is no approval: its intent is null.
 */
export function parseComment(comment: string): { intent: Intent | null } | null {
  const match = /^\/jidoka(?:\s+(\S+)\s*(.*))?$/is.exec(comment.replace(/\r\n?/g, '\n').trim());
  if (!match) return null;
  const [verb, text] = [match[1]?.toLowerCase(), match[2] ?? ''];
  if (verb === 'answer' || verb === 'feedback') return { intent: intentOf(verb, text) };
  if (verb === 'retry' && text.toLowerCase() === '--redraft') return { intent: intentOf('redraft') };
  if (verb === 'approve' || verb === 'retry' || verb === 'cancel') return { intent: text ? null : intentOf(verb) };
  return { intent: null };
}
