// Goes through a settings file one value at a time, whatever its format. Comments are lost, as they may hold old tokens.
import { XMLBuilder, XMLParser } from 'fast-xml-parser';
import * as toml from 'smol-toml';
import * as yaml from 'yaml';

/** `lines` is ini, Java's properties, Go's env and Yarn 1's file. `script` is Gradle's Groovy or Kotlin. */
export type Format = 'lines' | 'yaml' | 'toml' | 'xml' | 'script';

export interface Setting {
  /** Its key, after those of the tables that it lies in. */
  path: string[];
  value: string;
  siblings: Record<string, unknown>;
}

/** Gives the value to keep, or null for none. */
type Judge = (setting: Setting) => string | null;

export function formatOf(file: string): Format {
  if (/\.ya?ml$|\.gemrc$|\.bundle\/config$/.test(file)) return 'yaml';
  if (/\.toml$|\.?cargo\/config$|Pipfile$/.test(file)) return 'toml';
  if (/\.gradle(\.kts)?$/.test(file)) return 'script';
  return file.endsWith('.xml') ? 'xml' : 'lines';
}

export function rewrite(text: string, format: Format, judge: Judge): string {
  switch (format) {
    case 'lines':
      return rewriteLines(text, judge);
    case 'script':
      return rewriteScript(text, judge);
    case 'yaml':
      return yaml.stringify(walk(yaml.parse(text, { logLevel: 'error' }), judge) ?? {});
    case 'toml':
      return toml.stringify(walk(toml.parse(text), judge) ?? {});
    case 'xml': {
      const parser = new XMLParser({ parseTagValue: false, ignoreDeclaration: true });
      return new XMLBuilder({ format: true }).build(walk(parser.parse(text), judge) ?? { settings: '' });
    }
  }
}

/** Undefined where all of it was dropped. */
function walk(node: unknown, judge: Judge, path: string[] = [], siblings = {}): unknown {
  if (node === null || node === undefined) return undefined;
  if (typeof node !== 'object') {
    const kept = judge({ path, value: String(node), siblings });
    return kept === String(node) ? node : (kept ?? undefined);
  }
  const list = Array.isArray(node);
  const kept = Object.entries(node)
    .map(([key, value]) => [key, walk(value, judge, list ? path : [...path, key], node)])
    .filter(([, value]) => value !== undefined);
  if (kept.length === 0) return undefined;
  return list ? kept.map(([, value]) => value) : Object.fromEntries(kept);
}

function rewriteLines(text: string, judge: Judge): string {
  const uncommented = text.replaceAll('\r', '').replace(/^\s*[#;].*$/gm, '');
  // An indented line with no key of its own goes on with the value above it.
  const entries = uncommented.replace(/\\\n/g, '').split(/\n(?![ \t]+(?![\w@/:.-]+ *=)\S)/);
  const kept = entries.flatMap((entry) => {
    if (/^\s*\[.*\]\s*$/.test(entry)) return entry;
    const [, key = '', written = ''] = /^\s*("[^"]*"|[^\s=]+)\s*[=:\s]\s*(.*?)\s*$/s.exec(entry) ?? [];
    if (!key) return [];
    const bare = (word: string): string => word.replace(/^(["'])(.*)\1$/s, '$2');
    const value = judge({ path: [bare(key).replace(/(\[\]|:)$/, '')], value: bare(written), siblings: {} });
    return value === null ? [] : entry.replace(bare(written), () => value);
  });
  return kept.map((entry) => `${entry}\n`).join('');
}

/** A text counts as the value of the name that stands before it, if one does, as in `password = 'x'` or `url uri("x")`. */
function rewriteScript(text: string, judge: Judge): string {
  const commentOrText = /\/\/[^\n]*|\/\*.*?\*\/|(?:\b(\w+)[ \t=(:]*(?:uri\()?)?("{3}|'{3}|["'])((?:\\.|[^\\])*?)\2/gs;
  return text.replace(commentOrText, (whole, key = '', quote?: string, value = '') => {
    if (!quote) return '';
    const kept = judge({ path: [key === 'maven' ? 'url' : key], value, siblings: {} }) ?? '';
    return `${whole.slice(0, -value.length - quote.length)}${kept}${quote}`;
  });
}
