import ms from 'ms';
import { clip } from '../limits.ts';

function longestBackticks(text: string): number {
  return (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
}

export function code(text: string): string {
  const ticks = '`'.repeat(longestBackticks(text) + 1);
  return text.includes('`') ? `${ticks} ${text} ${ticks}` : `${ticks}${text}${ticks}`;
}

/** A block that nothing in `text` can close. */
export function fenced(text: string): string {
  const fence = '`'.repeat(Math.max(3, longestBackticks(text) + 1));
  return `${fence}\n${text.trimEnd()}\n${fence}`;
}

/** A command within a sentence. One of several lines gets a block of its own. */
export const commandText = (command: string): string =>
  command.trim().includes('\n') ? `\n${fenced(command)}\n` : code(command.trim());

/** Sets all lines but the first in. A fenced block stays as it is: indented, a here-document or a script would not run. */
export const hanging = (text: string): string =>
  text.replace(/ ?\n(`{3,})\n.*?\n\1(?=\n|$)|\n(?=[^\n])/gs, (found) =>
    found === '\n' ? '\n  ' : found.replace(/^ /, ''),
  );

export function bullets(items: string[]): string {
  return items.map((item) => `- ${hanging(item)}`).join('\n');
}

export function paragraphs(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

export function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** A kilobyte has 1,024 bytes. */
export function sizeText(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${['B', 'KB', 'MB', 'GB', 'TB'][power]}`;
}

export function durationText(milliseconds: number): string {
  return ms(milliseconds, { long: true });
}

const ZERO_WIDTH_SPACE = '\u200b';

/** The words of GitHub, GitLab, Gitea and Linear together, before anything that one of them takes for an issue. */
const CLOSING_WORD =
  /\b(clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|complet(?:e[sd]?|ing)|implement(?:s|ed|ing)?|reopen(?:s|ed)?|linear(?= issue))(?=[:*_]{0,3}\s+(?:issues?\s+)?[*_[(<]{0,3}(?:[\w./-]{0,200}[#!]\d|[a-z]\w{0,50}-\d|issue:|https?:))/gi;

/** Text for a commit message or a title: it reads the same, mentions nobody and closes no issue. */
export function inertText(text: string): string {
  return text
    .replace(CLOSING_WORD, (word) => `${word.slice(0, 1)}${ZERO_WIDTH_SPACE}${word.slice(1)}`)
    .replace(/(?<![A-Za-z0-9])@(?=\w)/g, `@${ZERO_WIDTH_SPACE}`);
}

/** The same for a comment or a description, which also gets no HTML, no hidden marker and no remote image. */
export function inertMarkdown(text: string): string {
  return inertText(text)
    .replace(/<(?=[a-z!/?])/gi, `<${ZERO_WIDTH_SPACE}`)
    .replace(/&(?=#|commat;)/gi, `&${ZERO_WIDTH_SPACE}`)
    .replaceAll('![', `!${ZERO_WIDTH_SPACE}[`);
}

/** Text for a terminal: no escape sequence, and nothing that moves the cursor or reorders a line. */
export function printable(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, '');
}

/** Spells out the characters that hide or reorder text, so that what is approved is what was seen. */
export function revealed(text: string): string {
  return text.replace(
    /(?![\n\r\t])[\p{Cc}\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu,
    (sign) => `⟨U+${sign.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}⟩`,
  );
}

export const withoutColours = (output: string): string => output.replace(/(?!\s)\p{Cc}\[[0-?]*[ -/]*[@-~]/gu, '');

/** A few paths by name, and a count of the rest. */
export function pathList(paths: string[], most = 20): string {
  const named = paths.slice(0, most).map(code).join(', ');
  return paths.length > most ? `${named} and ${paths.length - most} more` : named;
}

export function firstLine(text: string): string {
  return clip(oneLine(text.trim().split('\n')[0] ?? ''), 200);
}
