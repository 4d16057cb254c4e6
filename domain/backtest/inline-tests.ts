// The tests that Rust, Zig and D keep in a source file.

/** A comment, a string or a character. Zig begins each line of a long string with two backslashes. */
const LITERAL =
  /(?:\/\/|\\\\).*|\/\*[\s\S]*?\*\/|\b[bc]?r(#*)"[\s\S]*?"\1|"[^"\\]*(?:\\[\s\S][^"\\]*)*"|'(?:\\.|[^'\\])'|`[^`]*`/g;

const ATTRIBUTE = /#\[(?:.*|.*\(\r?\n(?:[ \t].*\r?\n)*\)+)\] *\r?\n/.source;
/** What belongs to the item below it. */
const ABOVE = `(?:/ *\\r?\\n|${ATTRIBUTE}){0,200}`;
/** A module of tests, or a helper that only they have. */
const FOR_TESTS = `#\\[cfg\\((?:all\\()?test\\b[^\\]]*\\]\\s*(?:${ATTRIBUTE})*(?:pub\\S* )?(?:mod|fn|struct|enum|impl|macro_rules)\\b`;
const FUNCTION = /#\[(?:\w+::)?test\b|test "|unittest\b/.source;
/** A module in a file of its own, a body on one line, or one that ends with a brace at the start of a line. */
const REST = /[^{;]*(?:;|\{.*\}|\{[\s\S]*?^\}) *\r?$/.source;
const TEST = new RegExp(`^${ABOVE}(?:${FOR_TESTS}|${FUNCTION})${REST}`, 'gm');
const NAMED = /\b(?:mod|fn|struct|enum) (\w+)/;
/** An item that has one form in tests and another outside them belongs to the source. */
const OUTSIDE_TESTS = new RegExp(`^#\\[cfg\\(not\\(test\\)\\)\\][^{;]*?${NAMED.source}`, 'gm');

/** Of the same length, so that no brace in a literal is taken for code. A string and a doc comment keep their first sign. */
const withoutLiterals = (text: string): string =>
  text.replace(LITERAL, (literal) => (/^("|\/\/\/)/.test(literal) ? literal.charAt(0) : '').padEnd(literal.length));

function testsIn(text: string): { test: string; at: number }[] {
  const code = withoutLiterals(text);
  const doubled = [...code.matchAll(OUTSIDE_TESTS)].map(([, name]) => name);
  return [...code.matchAll(TEST)]
    .filter(([item]) => !doubled.includes(NAMED.exec(item)?.[1] ?? ''))
    .map(({ index: at, 0: { length } }) => ({ test: text.slice(at, at + length).trimEnd(), at }));
}

export const inlineTestsIn = (text: string): string[] => testsIn(text).map(({ test }) => test);

/** `source` with the tests of `other` in place of its own. */
export function withTestsOf(source: string, other: string): string {
  const [own, wanted] = [testsIn(source), inlineTestsIn(other)];
  const removed = own.filter(({ test }) => !wanted.includes(test));
  const added = wanted.filter((test) => !own.some((each) => each.test === test));
  if (added.length + removed.length === 0) return source;

  const starts = [0, ...removed.map(({ at, test }) => at + test.length)];
  const parts = starts.map((from, nth) => source.slice(from, removed[nth]?.at));
  // Where the last body stood, and with one blank line on each side, since the gate may check the format too.
  parts.splice(removed.findLastIndex(({ test }) => test.endsWith('}')) + 1 || parts.length, 0, ...added);
  const lineEnd = source.includes('\r\n') ? '\r\n' : '\n';
  return parts.flatMap((part) => part.trim() || []).join(lineEnd + lineEnd) + lineEnd;
}
