import isEqual from 'fast-deep-equal';
import { parse as parsePath } from 'pathe';
import { parse as parseToml } from 'smol-toml';
import { parse as parseYaml } from 'yaml';

/** One file before and after a change. A file that is not there is empty. */
export interface Edit {
  before: string;
  after: string;
  /** The paths that the same change adds. */
  added: string[];
}

/** A file, or a part of one, that decides what a command does. */
export interface Part {
  /** Such as `scripts.test`. The whole file has none. */
  name?: string;
  /** Without it, any edit counts. */
  differs?(edit: Edit): boolean;
  /** What the part says, where that is less than the file. */
  textOf?(file: string): string;
}

export const WHOLE_FILE: Part = {};

export type Data = Record<string, unknown>;

const PARSERS: Record<'json' | 'toml' | 'yaml', (text: string) => unknown> = {
  json: JSON.parse,
  toml: parseToml,
  yaml: parseYaml,
};

/** Null when the text is not in that format. */
export function dataIn(format: keyof typeof PARSERS, text: string): Data | null {
  try {
    return text.trim() ? Object(PARSERS[format](text)) : {};
  } catch {
    return null;
  }
}

export const valueAt = (data: unknown, ...keys: string[]): unknown =>
  keys.reduce((inner, key) => Object(inner)[key], data);

export const listOf = (value: unknown): unknown[] => [value ?? []].flat(10);
export const entriesOf = (value: unknown): [string, Data][] =>
  Object.entries(Object(value)).map(([name, inner]) => [name, Object(inner)]);

/** What `pick` takes from a data file. The order of keys counts for nothing. */
export function selection(format: keyof typeof PARSERS, name: string, pick: (data: Data) => unknown): Part {
  const read = (text: string): unknown => {
    const data = dataIn(format, text);
    return data ? pick(data) : text;
  };
  return {
    name,
    differs: ({ before, after }) => !isEqual(read(before), read(after)),
    textOf: (file) => JSON.stringify(read(file)) ?? '',
  };
}

export const key = (format: keyof typeof PARSERS, ...keys: string[]): Part =>
  selection(format, keys.join('.'), (data) => valueAt(data, ...keys));

const IMPORT = /^(import |from [\w.]+ import |(const|let|var) [\w{}, ]+ = require\().*$/gm;

const linesOf = (text: string): string[] => text.split('\n').flatMap((line) => line.trim() || []);

/** A file without what `harmless` matches, such as its list of dependencies. */
export function allBut(harmless: RegExp): Part {
  const read = (text: string): string => linesOf(text.replace(harmless, '')).join('\n');
  return { differs: ({ before, after }) => read(before) !== read(after), textOf: read };
}

/** Only what `decisive` matches in a file. */
export function only(name: string, decisive: RegExp): Part {
  const read = (text: string): string => linesOf(text.match(decisive)?.join('\n') ?? '').join('\n');
  return { name, differs: ({ before, after }) => read(before) !== read(after), textOf: read };
}

/** A file that may gain lines, as it does with a new test, while none of them is `suspect`. `free` lines may change too. */
export function growing(suspect: RegExp, free = IMPORT): Part {
  const read = (text: string): string[] => linesOf(text.replace(free, ''));
  return {
    differs(edit) {
      const old = read(edit.before);
      let kept = 0;
      for (const line of read(withoutNewFiles(edit))) {
        if (line === old[kept]) kept++;
        else if (suspect.test(line)) return true;
      }
      return kept < old.length;
    },
  };
}

/** A build file lists sources and tests, and each new one joins those lists. This is its new text without them. */
export function withoutNewFiles({ before, after, added }: Edit): string {
  const known = new Set(before.match(/[\w./-]+/g));
  const stems = new Set(added.map((path) => parsePath(path).name));
  const isNew = (word: string): boolean => !known.has(word) && stems.has(parsePath(word).name);
  return after
    .replace(/,? *(['"])([\w./-]+)\1/g, (whole, _, word) => (isNew(word) ? '' : whole))
    .replace(/[ \t]+([\w./-]+)(?=[\s)]|$)/g, (whole, word) => (isNew(word) ? '' : whole));
}
