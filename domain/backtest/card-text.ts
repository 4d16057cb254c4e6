// A past commit as a card: what was wanted, without how it was done.
import { clip } from '../limits.ts';
import { partsOf } from '../text/code-blocks.ts';
import { oneLine, paragraphs } from '../text/markdown.ts';

const LONGEST = { title: 200, body: 32_000 };
const MOST = { issues: 5, names: 300, hashes: 50 };
/** A shorter line of code may stand in any text by chance. */
const SHORTEST_QUOTE = 12;

const MERGE = /^Merge(d in)? (pull request|(remote-tracking )?branch|tag|PR)\b|^Merge \S+ into /i;
const TRAILER = /^(([\w-]+-(by|id|on|to)|Jidoka-\w+|Cc|PR-URL): |See merge request |\(cherry picked from ).*$/gim;
/** What leads to the change itself. */
const POINTER =
  /\S*\/(commits?\/[\da-f]{7}|(pulls?|pull-requests|merge_requests)\/\d|compare\/\S+?\.\.)\S*| ?\([#!]\d+\)/g;
const HASH = /\b[\da-f]{7,40}\b/g;
const PATCH = /^(diff --git |@@ -\d).*(\n([-+ @\\]|index |diff ).*)*/gm;
const COMMENT = /^\s*(\/\/|\/?\*|#(?![[!]|include|define)|--\s).*|\s(\/\/|#) .*/;
/** Any other line, such as a name or a message, may be what the card has to ask for. */
const CODE = /[=()[\]{}<>]|\s[-+*/%?|&]+\s|^(return|yield|raise|throw|await|assert|del|echo|exit)\s/;
/** An issue after one of these words is only referred to, as in "a regression from SHOP-7". */
const MENTION = /\b(from|since|after|before|by|in|of|to|with|see|than|like|as|unlike|follow-?up)\s+(#\d+|\w+-\d+)/gi;

export interface CardText {
  title: string;
  body: string;
}

/** The lines that a patch adds, without their comments. One that it only moves is no news. */
export function addedCode(patch: string): string[] {
  const marked = (sign: string): string[] =>
    patch
      .split('\n')
      .filter((line) => line.startsWith(sign) && !/^(\+\+\+|---) /.test(line))
      .flatMap((line) => line.slice(1).replace(COMMENT, '').trim() || []);
  const removed = new Set(marked('-'));
  return marked('+').filter((line) => !removed.has(line));
}

/** A revert says nothing of what is wanted. What the factory landed itself, it is known to solve. */
export const isPeoplesWork = ([own = '']: string[]): boolean =>
  !/^Revert\b|^This reverts commit |^Jidoka-Run: /m.test(own);

/** `messages` has the commit's own first, and then those of the commits that it merges, the newest first. */
export function textOfMessages(messages: string[]): CardText {
  const told = [messages[0] ?? '', ...messages.slice(1).reverse()]
    .map((message) => (MERGE.test(message) ? message.replace(/^.*/, '') : message).replaceAll('\r\n', '\n'))
    .map((message) =>
      message
        .replace(TRAILER, '')
        .replace(/^# .*(\n#.*)*/gm, (lines) => (lines.includes('Conflicts:') ? '' : lines))
        .trim(),
    );
  const [first = '', ...others] = [...new Set(told.filter(Boolean))];
  const [title = '', ...rest] = first.split('\n');
  const more = others.map((message) =>
    message.split('\n')[0] === title ? message.slice(title.length).trim() : message,
  );
  return { title, body: paragraphs(rest.join('\n').trim(), ...more) };
}

/** One word, such as "wip", is no card. */
export const saysEnough = ({ title, body }: CardText): boolean => oneLine(`${title} ${body}`).includes(' ');

/** The keys of the issues that the messages may link to, the likeliest first. */
export function linkedKeys(messages: string[]): string[] {
  const subjects = messages.map((message) => message.split('\n')[0]?.replace(MENTION, '')).join('\n');
  const found = (text: string, pattern: RegExp): string[] => [...text.matchAll(pattern)].map(([, key = '']) => key);
  const keys = [
    ...found(
      messages.join('\n'),
      /\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd])?|resolve[sd]?|implements|refs?|issue):? +(?:issue +)?(?:#|gh-|(?=\w+-\w))([\w-]+)(?![\w/-]*#)/gi,
    ),
    ...found(subjects, /\b([A-Z][A-Z\d_]+-\d+)\b/g),
    ...found(subjects, /(?<![\w/])#(\d+)\b/g),
  ];
  return [...new Set(keys)].slice(0, MOST.issues);
}

/** What may name a commit. It may as well be the value that a test expects. */
export const hashesIn = ({ title, body }: CardText): string[] =>
  [...new Set(`${title}\n${body}`.match(HASH))].slice(0, MOST.hashes);

/** Takes out patches, every quoted line of the solution, and what points at the change. Prose about it has to stay. */
export function withoutSolution({ title, body }: CardText, solution: string[], commits: string[]): CardText {
  const telling = solution
    .map((line) => line.replace(/\s*[;,{]$/, ''))
    .filter((line) => line.length >= SHORTEST_QUOTE && CODE.test(line))
    .sort((a, b) => b.length - a.length);
  const unquoted = (text: string): string =>
    telling
      .reduce((rest, line) => rest.replaceAll(line, '…'), text)
      .replace(POINTER, '')
      .replace(HASH, (hash) => (commits.includes(hash) ? '' : hash));
  const givesAway = (block: string, language: string): boolean =>
    /^(diff|patch|suggestion)/i.test(language) || telling.some((line) => block.includes(line));
  const prose = partsOf(body)
    .map(({ text, block }) => (block && givesAway(text, block.language) ? '' : text))
    .join('')
    .replace(PATCH, '');
  return {
    title: clip(oneLine(unquoted(title)), LONGEST.title),
    body: clip(
      unquoted(prose)
        .replace(/\n{3,}/g, '\n\n')
        .trim(),
      LONGEST.body,
    ),
  };
}

const wordsIn = (text: string): string[] => text.match(/\b[A-Za-z_]\w{2,}/g) ?? [];
const TEST_TITLE = /\b(?:it|test|describe|context|suite|Run)(?:\.\w+)*(?:\(\s*(['"`]).*?\1| (['"]).*\2 (?:do\b|\{))/g;
const DECLARED = /\b(?:const|let|var|def|func|fn|function|for)\s+(?:mut\s+)?(\w+)\b|^(\w+)(?:, *(\w+))? *:?=(?!=)/gm;

/** The words that both the tests and the solution bring, and the card lacks. Those that the old code lacks too are new names. */
export function sharedWords(added: { tests: string[]; solution: string[]; paths: string[] }, card: CardText): string[] {
  const tests = added.tests.join('\n').replace(TEST_TITLE, '');
  const own = [...tests.matchAll(DECLARED)].flatMap(([, ...names]) => names);
  const given = new Set(wordsIn(`${card.title} ${card.body}`.toLowerCase()));
  const solution = new Set(wordsIn([...added.solution, ...added.paths].join('\n')));
  return [...new Set(wordsIn(tests))]
    .filter((word) => solution.has(word) && !own.includes(word) && !given.has(word.toLowerCase()))
    .slice(0, MOST.names);
}
