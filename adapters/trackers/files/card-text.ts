import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { Lexer, type Tokens } from 'marked';
import { stringify } from 'yaml';
import { clip, LIMITS, overLimit } from '../../../domain/limits.ts';
import { DEFAULT_PRIORITY, type NewCard } from '../../../domain/ports/tracker.ts';
import { oneLine } from '../../../domain/text/markdown.ts';
import { type Ending, hasEnded, type Stage } from '../../../domain/work-item/stage.ts';
import { type FrontMatter, splitFrontMatter } from './front-matter.ts';
import { defused, stageInBlock, withEditAnswered, withoutBlock } from './status-block.ts';

const SLUG_LENGTH = 24;
const PROBLEM_LENGTH = 1000;

/** What a card's file says. An empty title stands for the file's name. */
export interface CardText extends FrontMatter {
  body: string;
  /** That of the factory's block. */
  stage: Stage | null;
  problem: string | null;
  /** Someone has written inside the factory's block, and has had no answer yet. */
  blockEdited?: true;
}

export const stateOf = ({ stage }: CardText): Ending | 'open' => (stage && hasEnded(stage) ? stage : 'open');
export const isOpen = (text: CardText): boolean => stateOf(text) === 'open';

export function unreadable(problem: string, stage: Stage | null = null): CardText {
  const nothing = { title: '', body: '', priority: DEFAULT_PRIORITY, blockedBy: [], labels: [] };
  return { ...nothing, stage, problem: clip(problem, PROBLEM_LENGTH) };
}

export function parseCard(bytes: Buffer): CardText {
  const stage = stageInBlock(bytes);
  if (!isUtf8(bytes)) return unreadable('the file is not UTF-8. Save it as UTF-8.', stage);
  if (bytes.includes(0)) return unreadable('the file holds NUL bytes. Save it as UTF-8, without them.', stage);

  const { words, whole } = withoutBlock(new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n'));
  if (!whole) {
    return unreadable(
      "a `<!-- jidoka:` marker has no matching begin or end. Delete what is left of Jidoka's block.",
      stage,
    );
  }
  // A crash or a full disk can empty a file, and its name alone is too little to build from.
  if (!words.trim()) return unreadable('the file is empty. Write the card in it, or delete it.', stage);
  const split = splitFrontMatter(words);
  if ('problem' in split) return unreadable(`${split.problem}.`, stage);

  const { fields } = split;
  const rest = trimmed(split.rest);
  const tooLong = overLimit("the card's text", fields.title + rest, LIMITS.cardText);
  if (tooLong) return unreadable(tooLong, stage);
  const title = oneLine(fields.title);
  const edited = withEditAnswered(bytes, '') !== bytes && { blockEdited: true as const };
  return { ...fields, ...edited, ...(title ? { title, body: rest } : titledByHeading(rest)), stage, problem: null };
}

/** Keeps the first line's indent, which means code in Markdown. */
function trimmed(text: string): string {
  return text.slice(text.lastIndexOf('\n', text.search(/\S/)) + 1).trimEnd();
}

function titledByHeading(text: string): { title: string; body: string } {
  const blocks = new Lexer().blockTokens(text);
  const heading = blocks.find((block): block is Tokens.Heading => block.type === 'heading');
  if (!heading) return { title: '', body: text };
  const body = text.startsWith(heading.raw) ? trimmed(text.slice(heading.raw.length)) : text;
  return { title: oneLine(heading.text), body };
}

/** What a filed card's front matter keeps of its id. */
export function fingerprint(id: string): string {
  return createHash('sha256').update(id).digest('hex').slice(0, 16);
}

export function newCardText({ id, title, body, labels }: NewCard): string {
  const named = { title: oneLine(title), labels: labels?.length ? labels : undefined, filedAs: fingerprint(id) };
  const fields = stringify(named, { lineWidth: 0 });
  return `---\n${fields}---\n\n${defused(body).trimEnd()}\n`;
}

/** Keys for a new card, the shortest first. The suffix keeps it from inheriting a deleted namesake's history. */
export function keysFor({ id, title }: NewCard): string[] {
  const words = title
    .normalize('NFKD')
    .replace(/\p{M}|['’]/gu, '')
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ['card'];
  const whole = words.join('-');
  const cut = whole.length <= SLUG_LENGTH ? whole.length : whole.lastIndexOf('-', SLUG_LENGTH);
  const slug = whole.slice(0, cut > 0 ? cut : SLUG_LENGTH);
  return [4, 6, 16].map((length) => `${slug}-${fingerprint(id).slice(0, length)}`);
}
