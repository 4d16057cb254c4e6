// Holding what a report cites against the commit, and what it says was run against the transcript.
import { extname } from 'pathe';
import { clip } from '../limits.ts';
import { partsOf, withoutCodeBlocks } from '../text/code-blocks.ts';
import { code, oneLine, plural } from '../text/markdown.ts';
import type { Citation, Written } from './report.ts';

const KEPT = 200;
const EXCERPT = { lines: 6, length: 400 };

export interface Sources {
  /** Every file of the commit. */
  paths: string[];
  /** Null for what has no lines, such as a submodule. */
  read(path: string): Promise<string | null>;
  /** What the agent ran. Null when it tells nothing of what it does. */
  commands: string[] | null;
}

const SPAN = /(?<!`)(`+)(?!`)([^\n]+?)(?<!`)\1(?!`)/g;
const ADDRESS = /(?<![a-z])[a-z]+:\/\/\S+/gi;
const RANGE = /\d+(?:[-–]L?\d+)?/.source;
const LINES = String.raw`(?::L?|#L)(${RANGE}(?:,L?${RANGE})*)(?::\d+)?`;
const PLACE = new RegExp(String.raw`(?<![\p{L}\p{N}_./@+-])([\p{L}\p{N}_./@+-]+)${LINES}(?![A-Za-z\d])`, 'gu');
const WHOLE_PLACE = new RegExp(`^(.+?)${LINES}$`);
const EXTENSION = /\.[a-z]\w{0,9}$/i;
/** Where a path may begin within a word: after a mark of emphasis, or after a script that has no spaces. */
const PATH_START = /(?<=^_{1,3})|(?<=\P{ASCII})(?=\p{ASCII})/gu;
/** With a port, these read like a file and a line. */
const HOST = /^[\w.-]+\.(?:com|org|net|io|dev|app|local|internal|test|example)$/i;
const SUBDOMAIN = /^[\w-]+(\.[\w-]+){2,}$/;

interface Place {
  text: string;
  path: string;
  lines: [from: number, to: number] | null;
}

/** `fee.js:2,9` is two places. */
function placesOf(text: string, path: string, list: string): Place[] {
  const ranges = list.replaceAll('L', '').split(',');
  return ranges.map((range) => {
    const [from, to = from] = range.split(/[-–]/);
    return { text: ranges.length > 1 ? `${path}:${range}` : text, path, lines: [Number(from), Number(to)] };
  });
}

/** A path may leave out its first folders. */
function pathFinder(paths: string[]): (cited: string) => string[] {
  const byName = new Map<string, string[]>();
  const nameOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1);
  for (const path of paths) byName.get(nameOf(path))?.push(path) ?? byName.set(nameOf(path), [path]);
  return (cited) => {
    const path = cited.replace(/^\.?\//, '');
    const namesakes = byName.get(nameOf(path)) ?? [];
    return namesakes.includes(path) ? [path] : namesakes.filter((other) => other.endsWith(`/${path}`));
  };
}

/** Output in a fenced block, such as a stack trace, cites nothing. */
function placesIn(markdown: string, paths: string[], isFile: (path: string) => boolean): Place[] {
  const extensions = new Set(paths.map((path) => extname(path)));
  const isHost = (name: string): boolean => HOST.test(name) || (SUBDOMAIN.test(name) && !extensions.has(extname(name)));
  const looksLikeFile = (path: string): boolean => isFile(path) || (EXTENSION.test(path) && !isHost(path));

  const quoted: Place[] = [];
  const words = withoutCodeBlocks(markdown)
    .replace(ADDRESS, '')
    .replace(SPAN, (_, __, inner: string) => {
      const text = inner.trim();
      const [, path = text, list] = WHOLE_PLACE.exec(text) ?? [];
      // Only backticks show where a path with spaces or brackets begins.
      const isWhole = isFile(path) || (/^[^\s*?{<~$]+\/[^\s*?{<]+$/.test(path) && looksLikeFile(path));
      if (isWhole)
        for (const place of list ? placesOf(text, path, list) : [{ text, path, lines: null }]) quoted.push(place);
      return isWhole || text.startsWith('$ ') ? ' ' : ` ${text} `;
    });
  const bare = [...words.matchAll(PLACE)].flatMap(([text, word = '', list = '']) => {
    const starts = [0, ...[...word.matchAll(PATH_START)].slice(-10).map(({ index }) => index)];
    const start = starts.find((at) => isFile(word.slice(at))) ?? 0;
    return looksLikeFile(word.slice(start)) ? placesOf(text.slice(start), word.slice(start), list) : [];
  });
  return [...quoted, ...bare];
}

async function checkPlace({ text, lines }: Place, found: string[], read: Sources['read']): Promise<Citation> {
  const cited = { kind: 'file', text } as const;
  const [path, ...others] = found;
  // With no line, the report may well be proposing the file, or saying that it is missing.
  if (!path) return { ...cited, verdict: lines ? 'refuted' : 'unconfirmed', problem: 'The commit has no such file.' };
  if (!lines) return { ...cited, verdict: 'confirmed' };
  if (others.length > 0) return { ...cited, verdict: 'refuted', problem: `${found.length} files have that name.` };

  const content = await read(path);
  if (content === null) return { ...cited, verdict: 'unconfirmed', problem: 'Its lines cannot be read.' };
  const all = content ? content.replace(/\r?\n$/, '').split(/\r?\n/) : [];
  const [from, to] = lines;
  if (from < 1 || to < from || to > all.length) {
    return { ...cited, verdict: 'refuted', problem: `${code(path)} has ${plural(all.length, 'line')}.` };
  }
  const excerpt = all.slice(from - 1, Math.min(to, from - 1 + EXCERPT.lines)).join('\n');
  return { ...cited, verdict: 'confirmed', excerpt: clip(excerpt, EXCERPT.length) };
}

/** A command counts as quoted after a prompt sign, or after the word "ran". Any other may be a suggestion. */
function commandsIn(markdown: string): string[] {
  const inBlocks = partsOf(markdown).flatMap(({ block }) =>
    [...(block?.content ?? '').replaceAll('\\\n', ' ').matchAll(/^[ \t>]*\$ +(\S.*)$/gm)].map(
      ([, command = '']) => command,
    ),
  );
  const words = withoutCodeBlocks(markdown);
  const inLine = [...words.matchAll(SPAN)].flatMap(({ 2: inner = '', index }) => {
    const claimed = inner.trim().startsWith('$ ') || /\bran:? [*_]*$/i.test(words.slice(Math.max(0, index - 9), index));
    return claimed ? inner.trim().replace(/^\$ +/, '') : [];
  });
  return [...inBlocks, ...inLine].map(oneLine);
}

/** A line of shell as its commands, each between separators. Agents' programs wrap and quote it in their own ways. */
function normalised(line: string): string {
  const commands = line
    .replaceAll('\\\n', ' ')
    .replace(/['"\\]/g, '')
    .replace(/^\S*sh -l?c /, '')
    .replace(/ \d?>&\d| 2> ?\/dev\/null/g, '')
    .split(/&&|\|\||[;|\n]/);
  return `\n${commands.map(oneLine).filter(Boolean).join('\n')}\n`;
}

/** It has to be a whole command of what was run: `echo npm test` and `npm test -- cart` are not `npm test`. */
function checkCommand(text: string, ran: string[] | null): Citation {
  const cited = { kind: 'command', text } as const;
  if (!ran) return { ...cited, verdict: 'unconfirmed', problem: 'The agent does not tell which commands it runs.' };
  const quoted = normalised(text);
  if (ran.some((line) => line.includes(quoted))) return { ...cited, verdict: 'confirmed' };
  return { ...cited, verdict: 'refuted', problem: 'The transcript has no such command.' };
}

export async function checkCitations(
  markdown: string,
  { paths, read, commands }: Sources,
): Promise<Pick<Written, 'cited' | 'confirmed' | 'citations'>> {
  const text = markdown.replace(/\r\n?/g, '\n');
  const find = pathFinder(paths);
  const ran = commands?.map(normalised) ?? null;
  const all = [...new Set(commandsIn(text))].map((command) => checkCommand(command, ran));

  const places = new Map(placesIn(text, paths, (path) => find(path).length > 0).map((place) => [place.text, place]));
  const files = new Map<string, string | null>();
  async function readOnce(path: string): Promise<string | null> {
    if (!files.has(path)) files.set(path, await read(path));
    return files.get(path) ?? null;
  }
  for (const place of places.values()) all.push(await checkPlace(place, find(place.path), readOnce));

  const judged = (verdict: Citation['verdict']): Citation[] => all.filter((citation) => citation.verdict === verdict);
  const citations = [...judged('refuted'), ...judged('unconfirmed'), ...judged('confirmed')].slice(0, KEPT);
  return { cited: all.length, confirmed: judged('confirmed').length, citations };
}
