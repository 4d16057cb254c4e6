// Breaking a line so that it still parses and type-checks. It works on the text, with what most languages share.
import { INLINE_TESTS } from '../gate/test-files.ts';

export interface Mutation {
  path: string;
  /** From 1. */
  line: number;
  before: string;
  after: string;
  /** Lower is likelier to change what the program does. */
  rank: number;
}

const LONGEST_LINE = 300;

const swap =
  (pairs: Record<string, string>) =>
  (found: string): string =>
    pairs[found] ?? Object.keys(pairs).find((key) => pairs[key] === found) ?? found;

/**
 * Each turns a condition or a value into another, since a moved boundary often changes nothing. `<` and `*` need their
 * spaces, or generics and pointers would be hit.
 */
const RULES: [RegExp, (found: string) => string][] = [
  [/(?<![=!<>])[=!]==?(?![=>~])/, swap({ '===': '!==', '==': '!=' })],
  [/(?<= )[<>]=?(?= )/, swap({ '<': '>=', '>': '<=' })],
  [/(?<= )-(eq|ne|lt|ge|gt|le)(?= )/, swap({ '-eq': '-ne', '-lt': '-ge', '-gt': '-le' })],
  [/(?<= )is( not)?(?= None\b)/, swap({ is: 'is not' })],
  [/(?<=[\w)\]"'] )(&&|\|\||and|or)(?= |$)/, swap({ '&&': '||', and: 'or' })],
  [/(?<=\b(if|elif|while|return) \(?)(!(?=[\w(])|not )/, () => ''],
  [/(?<=[\w)\]] )([-+*/]|[-+]=)(?= [\w($])/, swap({ '+': '-', '*': '/', '+=': '-=' })],
  [/\b(true|false|True|False|TRUE|FALSE)\b/, swap({ true: 'false', True: 'False', TRUE: 'FALSE' })],
  [/(?<=\b(Math|math)\.|[^\w.])(min|max)(?=\()/, swap({ min: 'max' })],
  [/(?<=^\s*(\} else )?if \()[^=<>!]+(?=\) \{$)/, (found) => `!(${found})`],
  [/(?<=^\s*(el)?if )(?!not |.* None:)[^=<>]+(?=:$)/, (found) => `not (${found})`],
  [/(?<![\w.$#\\-])\d{1,9}(?![\w.])/, (found) => String(Number(found) + 1)],
  [/(?<=(\breturn|=>?) )(["'`])(?!\2).{2,}\2(?=;?$)/, (found) => `${found.slice(0, 1)}X${found.slice(1)}`],
];

/** Breaking these shows nothing about the tests. */
const SKIPPED =
  /^\s*(import|from|use|using|package|require|export .* from|(export )?(type|interface)|#|@|(console|log|logger|logging)\.|if (\w+\.)?TYPE_CHECKING|if __name__)\b|^\s*[#@]/;

const STRINGS = [
  `"""[^]*?"""|'''[^]*?'''`,
  String.raw`"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`,
  '`(?:\\\\[^]|[^`\\\\])*`',
];
const SLASHES = String.raw`//.*|/\*[^]*?\*/|(?<=(?:[(=,:!]|=>|&&|\|\||return) ?)/(?:\\.|[^/\\\n])+/`;

function commentsIn(path: string): string {
  if (/\.(py|rb|sh|bash|zsh|pl|pm|r|exs?|jl|nim|cr|ps1|tf|cmake|mk)$/i.test(path)) return '#.*';
  if (/\.(sql|lua|hs|elm|ad[ab])$/.test(path)) return '--.*';
  if (/\.(clj[sc]?|lisp|el|scm|rkt)$/.test(path)) return ';.*';
  return /\.(erl|hrl|tex)$/.test(path) ? '%.*' : SLASHES;
}

/** The text at the same length, with comments blank and nothing between a string's quotes. */
function bare(path: string, text: string): string {
  return text.replace(new RegExp([...STRINGS, commentsIn(path)].join('|'), 'g'), (found) => {
    const [quote = ''] = /^["'`]/.exec(found) ?? [];
    const isString = quote && !found.includes('\n') && !found.startsWith(quote.repeat(3));
    return isString ? `${quote}${'_'.repeat(found.length - 2)}${quote}` : found.replace(/[^\n]/g, ' ');
  });
}

/** The numbers of the lines that one file's patch adds. */
export function addedLines(patch: string): number[] {
  const added: number[] = [];
  let next = 0;
  for (const line of patch.split('\n')) {
    const hunk = /^@@ -\S+ \+(\d+)/.exec(line);
    if (hunk) next = Number(hunk[1]);
    else if (next > 0 && line.startsWith('+')) added.push(next++);
    else if (next > 0 && line.startsWith(' ')) next++;
  }
  return added;
}

/** Every way to break these lines of a file, one for each rule that fits. */
export function mutationsOf(path: string, text: string, numbers: number[]): Mutation[] {
  if (/[\0\uFFFD]/.test(text) || /@generated|DO NOT EDIT|^version https:\/\/git-lfs/.test(text.slice(0, 1000)))
    return [];
  const lines = text.split('\n');
  const code = bare(path, text.slice(0, INLINE_TESTS.exec(text)?.index)).split('\n');
  return numbers.flatMap((line) => {
    const [before = '', shape = ''] = [lines[line - 1], code[line - 1]?.trimEnd()];
    if (before.length > LONGEST_LINE || SKIPPED.test(shape)) return [];
    return RULES.flatMap(([pattern, change], rank) => {
      const found = pattern.exec(shape);
      if (!found) return [];
      const end = found.index + found[0].length;
      const after = before.slice(0, found.index) + change(before.slice(found.index, end)) + before.slice(end);
      return after === before ? [] : { path, line, before, after, rank };
    });
  });
}

export const mutated = (text: string, { line, after }: Mutation): string =>
  text
    .split('\n')
    .toSpliced(line - 1, 1, after)
    .join('\n');

/** Spreads them over the files, then over each file's lines. A line is broken twice only when all have been once. */
export function chosenFrom(mutations: Mutation[], most: number): Mutation[] {
  const chosen: Mutation[] = [];
  const left = mutations.toSorted((a, b) => a.rank - b.rank);
  const crowding = ({ path, line }: Mutation): number =>
    chosen.reduce((sum, other) => sum + (other.path !== path ? 0 : other.line === line ? most : 1), 0);
  while (chosen.length < most && left.length > 0) {
    const next = left.reduce((best, other) => (crowding(other) < crowding(best) ? other : best));
    chosen.push(...left.splice(left.indexOf(next), 1));
  }
  return chosen;
}
