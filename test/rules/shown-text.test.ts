import fc from 'fast-check';
import { marked } from 'marked';
import { expect, it } from 'vitest';
import { richText } from '../../adapters/chat/slack/text.ts';
import { fitMarkdown } from '../../adapters/trackers/comments.ts';
import { adfOf, plainText } from '../../adapters/trackers/jira/adf.ts';
import { FailureLines, failureExcerpt, lacksProgram } from '../../domain/gate/failure-lines.ts';
import { byteLength, LIMITS } from '../../domain/limits.ts';
import { lineCommentsText } from '../../domain/text/line-comments.ts';
import { literalMarkdown } from '../../domain/text/literal.ts';
import { contractText } from '../../domain/text/status-update.ts';
import { DRAFT, Simulation } from './simulation.ts';

const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', '#39': "'" };
const rendered = (markdown: string) =>
  marked
    .parse(markdown, { async: false })
    .replace(/<[^>]*>|\u200b/g, '')
    .replace(/&(amp|lt|gt|quot|#39);/g, (_, name) => ENTITIES[name] ?? '');

it.each([
  'pkg/__init__.py',
  'qty*unit*rate',
  'src/**/*.ts and test/**/*.ts',
  '^\\d+\\.\\d+\\(x\\)$',
  'a[0](b) and [a b](c)',
  '~~old~~ ~/a ~/b',
  '&amp; &#42; &copy;',
  'Vec<T> and <!-- this -->',
  'a lone ` sign',
  '> 5 items',
  '# of items',
  '7. is the limit',
  '[x] is ticked',
  '[key]: value',
  '* and + match',
])('a contract that says %s is shown so in trackers and in Slack', (words) => {
  const text = contractText({ ...DRAFT, outcome: words, acceptance: [{ text: words, check: 'test -f *_a_*' }] });
  const posted = fitMarkdown(text, 10_000, 'a');
  const slack = (JSON.stringify(richText(text, '')).match(/(?<="text":)"(?:\\.|[^"])*"/g) ?? []).map((s) =>
    JSON.parse(s),
  );
  for (const shown of [rendered(posted), plainText(adfOf(posted)).replaceAll('\u200b', ''), slack.join('')]) {
    expect(shown.slice(0, words.length)).toBe(words);
    expect(shown).toContain(`${words} Check: test -f *_a_*`);
  }
});

it('no character of a sentence is lost to Markdown', () => {
  const sentence = fc.string({ unit: fc.constantFrom(...'ab1 *_~\\[]()!&;#<>|:$.+='), maxLength: 30 });
  const signs = (text: string) => text.replace(/\s/g, '');
  fc.assert(
    fc.property(sentence, (words) => {
      expect(signs(rendered(fitMarkdown(`So ${words}`, 10_000, 'a')))).toBe(signs(`So ${words}`));
    }),
    { numRuns: 500 },
  );
});

it('ordinary words, addresses, lists and blocks stay as they are', () => {
  const text =
    '### Parked: gate_red\n\nIt cost $0.50. See https://a.example/b_c/_d.\n- `a*b`\n\n1. One\n2. Two\n```\n*a*\n```';
  expect(literalMarkdown(text)).toBe(text);
});

it('a contract spells out the characters that a terminal would drop', () => {
  expect(contractText({ ...DRAFT, outcome: 'a\u202eb\u001b[8mc\u{e0041}' })).toContain(
    'a⟨U+202E⟩b⟨U+001B⟩[8mc⟨U+E0041⟩',
  );
});

const PASSES = 'ok 7 - reports Error: FAILED to the user\n'.repeat(500);

it.each([
  'not ok 3 - adds tax\n  expected: 5',
  '\u001b[31m✖ adds tax\u001b[39m\n  expected: 5',
  '--- FAIL: TestTax (0.00s)\n  expected: 5',
  'tests/test_tax.py::test_tax FAILED\n  expected: 5',
  'src/a.ts(3,1): error TS2322: wrong\n  expected: 5',
])('a failure amid passing tests is what is shown: %j', (failure) => {
  const output = `${PASSES}${failure}\n${PASSES}It exited with code 1.`;
  const shown = failureExcerpt(output, 2000);
  expect(shown.split('\n')[1]).toBe('  expected: 5');
  expect(shown).not.toContain('ok 7');
  expect(shown).toMatch(/code 1\.$/);
  expect(shown.length).toBeLessThanOrEqual(2000);

  const lines = new FailureLines(2000);
  for (const chunk of output.match(/.{1,7}/gs) ?? []) lines.write(chunk);
  expect(shown.startsWith(`${lines.text}\n…`)).toBe(true);
});

it.each([
  ['=== RUN   TestTax/a\n    tax_test.go:4: got 1, want 2\n=== RUN   TestTax/b', '--- FAIL: TestTax (0.00s)', 'want 2'],
  ['# shop/tax\n./tax.go:4:2: undefined: rate', 'FAIL\tshop/tax [build failed]', 'undefined: rate'],
  [`# TypeError: no rate\n${'#  at load (a.js:1:2)\n'.repeat(200)}# Subtest: a.js`, 'not ok 3 - a.js', 'no rate'],
  ['TypeError: no rate\n  at load (a.js:1:2)\n\nNode.js v20.20.2', '✖ a.js (64ms)', 'no rate'],
])('a cause that is printed before its verdict is shown with it: %#', (before, verdict, cause) => {
  const shown = failureExcerpt(`Error: logged by a test that passes\n${PASSES}${before}\n${verdict}\n${PASSES}`, 2000);
  expect(shown.slice(0, shown.indexOf(verdict))).toContain(cause);
  expect(shown).toContain(verdict);
  expect(shown).not.toContain('logged by');
});

it.each([
  [
    'GoogleTest',
    '[ RUN      ] Cart.Adds\n[       OK ] Cart.Adds (0 ms)\n',
    'cart_test.cc:62: Failure\nExpected equality of these values:\n  1\n  5\n[  FAILED  ] Cart.Taxes (0 ms)',
  ],
  [
    'CTest',
    '      Start  7: adds\n 7/99 Test  #7: adds ......   Passed    0.01 sec\n',
    ' 8/99 Test  #8: taxes .....***Failed    0.00 sec\nThe tax is 1, not 5',
  ],
  ['Unity', 'cart.c:805:adds:PASS\n', 'cart.c:792:taxes:FAIL: Expected Non-NULL'],
  [
    'Meson',
    ' 7/99 adds   OK       0.03s\n',
    ' 8/99 taxes  FAIL     0.02s   exit status 1\nstderr:\nThe tax is 1, not 5',
  ],
])('the failure of %s is shown whole, and none of its passing tests', (_, passing, failure) => {
  const output = `${passing.repeat(200)}${failure}\n${passing.repeat(200)}It exited with code 1.`;
  expect(failureExcerpt(output, 600)).toBe(`${failure}\n…\nIt exited with code 1.`);
});

it('a review that is too long loses lines of its hunks, and none of its comments', () => {
  const hunk = `@@ -1,0 +1,150 @@\n${'+const total = price * count;\n'.repeat(150)}`;
  const comments = Array.from({ length: 40 }, (_, n) => ({
    path: 'a.ts',
    side: 'new' as const,
    start: n,
    end: 150,
    hunk,
    text: `Remark ${n}.`,
  }));
  const text = lineCommentsText('', comments);
  expect(byteLength(text)).toBeLessThanOrEqual(LIMITS.reply);
  expect(text).toContain('`a.ts`, lines 39-150:\n```\n@@ -1,0 +1,150 @@\n+const total');
  expect(text.match(/Remark/g)).toHaveLength(40);
});

it('feedback that was meant for the change files no follow-up once that is merged', () => {
  const sim = new Simulation().until('finish');
  expect(sim.reply({ kind: 'feedback', text: 'Shorter.', unlessMerged: true })).toMatchObject({
    status: 'refused',
    text: expect.stringContaining('has been merged since'),
  });
  expect(sim.reply({ kind: 'feedback', text: 'Shorter.' })?.text).toContain('follow-up');
});

it.each([
  ['cd web && lighthouse .', '/bin/sh: 1: lighthouse: not found', true],
  ['lighthouse .', 'bash: line 1: lighthouse: command not found', true],
  ['./check.sh', '/bin/sh: 1: ./check.sh: not found', false],
  ['npm test', 'sh: 1: vitest: not found', false],
])('whether `%s` names a program that the host lacks, when it prints %s', (command, output, lacks) => {
  expect(lacksProgram(command, `${output}\n\nIt exited with code 127.`)).toBe(lacks);
});

it('takes only colours out of an output', () => {
  const maven = '[INFO] Running\n[ERROR] Tests run: 45\r\n[  FAILED  ] Cart.Adds\t[no test files]';
  expect(failureExcerpt(`\u001b[1;31m${maven}\u001b[0m`, 1000)).toBe(maven);
});
