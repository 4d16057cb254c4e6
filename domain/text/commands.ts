import { type Ask, type Choice, choicesFor } from '../work-item/ask.ts';
import { type Intent, intentOf } from '../work-item/reply.ts';
import { withoutCodeBlocks } from './code-blocks.ts';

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
    if (choice === 'retry' && ask.reason === 'budget' && !ask.daily) return cardCommand(choice, key, '--budget USD');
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
  '`/jidoka cancel`. Only `answer` and `feedback` take text. Write a new comment, since an edit does not count.';

/** The lines that a reply quotes before it begins. */
const QUOTE = /^(?:>.*\n\s*)*/;

/**
 * Reads a comment. Only one that starts with `/jidoka` is obeyed, so a quoted command does nothing. The intent is null
 * where it is unclear, as in "/jidoka approve if the tests pass".
 */
export function parseComment(comment: string): { intent: Intent | null } | null {
  const said = comment.replace(/\r\n?/g, '\n').trim().replace(QUOTE, '');
  const match = /^\/jidoka(?:\s+(\S+)\s*(.*))?$/is.exec(said);
  if (!match) return null;
  const [verb, text] = [match[1]?.toLowerCase().replace(/[.:!]$/, ''), match[2] ?? ''];
  if (verb === 'answer' || verb === 'feedback') return { intent: intentOf(verb, text) };
  if (verb === 'retry' && text.toLowerCase() === '--redraft') return { intent: intentOf('redraft') };
  if (verb === 'approve' || verb === 'retry' || verb === 'cancel') return { intent: text ? null : intentOf(verb) };
  return { intent: null };
}

/** A command on a later line, after a mention or as code may be meant for the factory, or be shown to a person. */
export function hasMisplacedCommand(comment: string): boolean {
  return /^(?:@[\w.-]+[,:]? +)?\/jidoka(?:\s|$)|^`\/jidoka[^`\n]*`$/im.test(withoutCodeBlocks(comment));
}
