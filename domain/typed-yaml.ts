// People type commands, globs and titles into YAML with no quotes, and YAML reads their punctuation as its own.
import { type Document, isPair, isScalar, parseDocument, visit } from 'yaml';

const ENTRY = /^(?<lead>(?<indent> *)(?:-|(?<key>\w[\w -]*?):) +)(?<value>\S.*)$/;
const BLOCK_HEADER = /^[|>][+\-\d]*( +#.*)?$/;
const QUOTED = /^("([^"\\]|\\.)*("|\\?$)|'([^']|'')*('|$))( +#.*)?$/;
const COLLECTION = /^(\[.*\]|\{.*\})( +#.*)?$|^\[[^\]]*$|^\{[^}]*$/;
/** Up to a `#` that follows a space and lies in no quotes. */
const BEFORE_COMMENT = /^(?:"[^"]*"|'[^']*'|(?! #).)*/;
const QUOTE_IT = "Write each key once, and put single quotes around a value that holds punctuation, as in 'a: b!'";

/** Every value but an empty one is read as text, so that `007` is not 7, and `true` stays a command. */
const parse = (text: string): Document => parseDocument(text, { schema: 'failsafe', customTags: ['null'] });

const beforeComment = (value: string): string => BEFORE_COMMENT.exec(value)?.[0].trimEnd() ?? value;

/** Whether YAML has a reading of the value that its author may have meant. */
function isYaml(value: string, isKeyed: boolean, whole: string): boolean {
  if (value.startsWith('#') || QUOTED.test(value)) return true;
  if (isKeyed ? COLLECTION.test(value) : /^[\w-]+:( |$)/.test(value)) return true;
  const [, sign, name] = /^([&*])([\w-]+)( |$)/.exec(value) ?? [];
  if (name && whole.includes(`${sign === '&' ? '*' : '&'}${name}`)) return true;
  const { contents, errors } = parse(value);
  return errors.length === 0 && isScalar(contents) && contents.source === beforeComment(value);
}

function quoteValues(text: string): string {
  let blockIndent: number | null = null;
  const lines = text.split(/\r\n?|\n/).map((typed) => {
    if (blockIndent !== null && (!typed.trim() || typed.search(/\S/) > blockIndent)) return typed;
    const line = typed.replace(/^\t+/, (tabs) => '  '.repeat(tabs.length));
    const { lead, indent = '', key, value } = ENTRY.exec(line.trimEnd())?.groups ?? {};
    // In `- text: |`, the block belongs to a key within the item.
    const inItem = key === undefined && BLOCK_HEADER.test(value?.replace(/^\w+: +/, '') ?? '');
    blockIndent = value && BLOCK_HEADER.test(value) ? indent.length : inItem ? (lead?.length ?? 0) : null;
    if (!value || blockIndent !== null || isYaml(value, key !== undefined, text)) return line;
    const typedValue = beforeComment(value);
    return lead + JSON.stringify(typedValue) + value.slice(typedValue.length);
  });
  return lines.join('\n');
}

/**
 * The document, with each value as it was typed. It throws, naming the line, where that cannot be told.
 * `misread` is given each value that has no quotes, with what follows it and the key that it is under, and may name a reason to refuse it.
 */
export function readTypedYaml(
  text: string,
  misread: (typed: string, next: string, key: string) => string | null = () => null,
): Document {
  const quoted = quoteValues(text);
  const document = parse(quoted);
  function refuse(offset: number, cause: string): never {
    const line = quoted.slice(0, offset).split('\n').length;
    throw new Error(`${cause} at line ${line} (${text.split(/\r\n?|\n/)[line - 1]?.trim()}). ${QUOTE_IT}`);
  }
  const [error] = document.errors;
  if (error) refuse(error.pos[0], error.message.replace(/ at line \d.*/s, ''));
  visit(document, {
    Value(_, node, path) {
      const key = String(path.findLast(isPair)?.key ?? '');
      const [start = 0, end = 0] = node.range ?? [];
      if (node.tag && !node.tag.endsWith(':str')) refuse(start, 'YAML drops the `!`');
      const cause =
        isScalar(node) && node.type === 'PLAIN' && misread(quoted.slice(start, end), quoted.slice(end, end + 2), key);
      if (cause) refuse(start, cause);
    },
    Alias: (_, alias) => (alias.resolve(document) ? undefined : refuse(alias.range?.[0] ?? 0, 'YAML misreads the `*`')),
  });
  return document;
}

/** `Blocked-By` and `blocked_by` are both `blockedby`. */
export const plainKey = (key: string): string => key.toLowerCase().replace(/[\s_-]/g, '');

/** The data, with each key that is one of `known` in its usual spelling. */
export function withKeys(known: string[], data: unknown): unknown {
  if (!data || typeof data !== 'object' || Array.isArray(data)) return data;
  const entries = Object.entries(data).map(
    ([key, value]) => [known.find((name) => plainKey(name) === plainKey(key)) ?? key, value] as const,
  );
  const twice = known.find((name) => entries.filter(([key]) => key === name).length > 1);
  if (twice) throw new Error(`${twice} is there twice. Write each key once`);
  return Object.fromEntries(entries);
}
