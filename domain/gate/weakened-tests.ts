import type { FileChange } from '../card/work.ts';
import { code, plural } from '../text/markdown.ts';
import { isTest } from './test-files.ts';

/** How each language's usual runners begin a test, and how they switch one off. */
const LANGUAGES = [
  {
    files: /\.[cm]?[jt]sx?$/,
    test: /^\s*(it|test)(\.\w+)*\s*[(`]/,
    off: /\b(it|test|describe|context|suite)(\.\w+)*\.(skip|skipIf|todo|fixme|only)\b|(?<![.\w])(x(it|test|describe)\(|f(it|describe)\(['"`])|\bskip: *(true|['"])|\b(t|this)\.skip\(/,
  },
  {
    files: /\.py$/,
    test: /^\s*(async )?def test/,
    off: /pytest\.(mark\.)?(skip|xfail)|unittest\.skip|\b[sS]kipTest\b|@(skip(If|Unless)?|(unittest\.)?expectedFailure)\b|\b__test__ *= *False/,
  },
  { files: /\.go$/, test: /^func (\([^)]*\) )?Test(?!Main\()/, off: /\b(t|T\(\))\.[sS]kip(Now|f)?\(|^\/\/go:build / },
  {
    files: /\.rs$/,
    test: /^\s*#\[(\w+::)?(rs)?test[\](]/,
    off: /#\[(cfg_attr\(.*, *)?ignore\b|#!?\[cfg\(.*(\bany\(\)|\bfalse\b|all\(test,)/,
  },
  { files: /\.(zig|d)$/, test: /^\s*(test "|unittest\b)/, off: /\bSkipZigTest\b/ },
  {
    files: /\.java$/,
    test: /^\s*@(Parameterized)?Test\b/,
    off: /@(Disabled\w*|Ignore)\b|@Test\(.*\benabled *= *false/,
  },
  {
    files: /\.rb$/,
    test: /^\s*((it|test|specify|scenario)[ (]['"]|def test)/,
    off: /^\s*((x(it|describe|context)|f(it|describe)|skip|pending)[ (]['"]|(skip|pending)(\s*$| if | unless ))|, (:skip\b|skip: )/,
  },
  { files: /\.exs$/, test: /^\s*test[ (]"/, off: /@(module|describe)?tag (:skip\b|skip: )/ },
  {
    files: /\.(c|cc|cpp|cxx)$/,
    test: /^\s*(TYPED_|RUN_|BOOST_\w+_)?TEST(_[FP]|_CASE)?\(/,
    off: /\bTEST(_[FP])?\(.*\bDISABLED_|\b(GTEST_SKIP|TEST_IGNORE(_MESSAGE)?)\b/,
  },
  {
    files: /\.cs$/,
    test: /^\s*\[(Fact|Theory|Test(Case|Method)?)[\](]/,
    off: /\[(Fact|Theory)\(.*\bSkip *=|^\s*\[Ignore[\](]/,
  },
  { files: /\.swift$/, test: /^\s*(func test|@Test\b)/, off: /\bXCTSkip/ },
  { files: /\.php$/, test: /^\s*((public )?function test|(it|test)\()/, off: /markTest(Skipped|Incomplete)/ },
];

/** A test that is singled out switches off the others. */
const FOCUS = /\.only\b|(?<![.\w])f(it|describe)[ (]/;

/** The lines of a file's patch that begin a test or switch one off. Any other language borrows from these. */
function count(path: string, patch: string, sign: '+' | '-', what: 'test' | 'off'): number {
  const own = LANGUAGES.find(({ files }) => files.test(path));
  const patterns = (own ? [own] : LANGUAGES).map((language) => language[what]);
  const lines = patch.split('\n').flatMap((line) => (line.startsWith(sign) ? line.slice(1) : []));
  return lines.filter((line) => patterns.some((pattern) => pattern.test(line))).length;
}

const gained = (path: string, patch: string, what: 'test' | 'off'): number =>
  count(path, patch, '+', what) - count(path, patch, '-', what);

export const hasNewCase = (path: string, patch: string): boolean => count(path, patch, '+', 'test') > 0;

/** A function that a runner calls in place of the tests. They run only if it passes them on, or has a helper do so. */
const HOOKS = [
  {
    files: /_test\.go$/,
    name: 'TestMain',
    passesOn: /\bm\.Run\b|[( ]m[,)]/,
    // Under a condition, that exit is how a test binary stands in for a program.
    stops: /^.(\t|func .*\{ )os\.Exit\(0\)/,
  },
  {
    files: /\.py$/,
    name: 'load_tests',
    passesOn: /(return |addTests?\()(\w+_)?tests\b|\.discover\(/,
    stops: /^.\s+return( None)?\s*$/,
  },
];

function dropsTests({ name, passesOn, stops }: (typeof HOOKS)[number], patch: string): boolean {
  const begins = new RegExp(`\\b(func|def) ${name}\\(`);
  // A hunk's header names the function that it begins in.
  const parts = patch.split(/^(?=@@ |[-+ ](?:func|def) )/m).map((part) => part.replace(/(\/\/|#).*/g, '').split('\n'));
  const lines = parts.filter(([first = '']) => begins.test(first)).flat();
  const signed = (sign: string, pattern: RegExp): number =>
    lines.filter((line) => line.startsWith(sign) && pattern.test(line)).length;
  const more = (pattern: RegExp): number => signed('+', pattern) - signed('-', pattern);
  return more(stops) > 0 || more(begins) > more(passesOn);
}

interface Weakening {
  text: string;
  /** A new test may bring its own skip, as for another platform. That takes nothing from what checked the base. */
  ofOldTests: boolean;
}

/** How a change deletes, thins out or switches off the tests of one file. */
export function weakeningsOf({ path, status }: FileChange, patch: string): Weakening[] {
  if (status === 'deleted' && isTest(path))
    return [{ text: `The test file ${code(path)} is deleted.`, ofOldTests: true }];
  const offInOld = count(path, patch, '+', 'off') && gained(path, withoutNewTests(path, patch), 'off');
  const [off, gone] = [Math.max(offInOld, gained(path, patch, 'off')), -gained(path, patch, 'test')];
  return [
    ...(off > 0
      ? [{ text: `${code(path)} skips tests in ${plural(off, 'new place')}.`, ofOldTests: offInOld > 0 }]
      : []),
    ...HOOKS.filter((hook) => hook.files.test(path) && dropsTests(hook, patch)).map(({ name }) => ({
      text: `The ${code(name)} of ${code(path)} may keep tests from running.`,
      ofOldTests: true,
    })),
    ...(gone > 0 ? [{ text: `${code(path)} has ${plural(gone, 'test')} fewer.`, ofOldTests: true }] : []),
  ];
}

function withoutNewTests(path: string, patch: string): string {
  return patch.replace(/(?:^[-+][^\n]*\n)+/gm, (lines) => {
    if (!hasNewCase(path, lines) || count(path, lines, '-', 'test') > 0 || FOCUS.test(lines)) return lines;
    // A skip in the last line may stand above an old test.
    const last = lines.split('\n').at(-2) ?? '';
    return hasNewCase(path, last) ? '' : `${last}\n`;
  });
}
