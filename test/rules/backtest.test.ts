import { describe, expect, it } from 'vitest';
import {
  addedCode,
  hashesIn,
  isPeoplesWork,
  linkedKeys,
  saysEnough,
  sharedWords,
  textOfMessages,
  withoutSolution,
} from '../../domain/backtest/card-text.ts';
import {
  addsTests,
  isCardSized,
  isSolution,
  lacksOnlyCoverage,
  PACKAGES,
  servesTests,
  takenFromCommit,
} from '../../domain/backtest/hidden-tests.ts';
import { withTestsOf } from '../../domain/backtest/inline-tests.ts';
import { ownPackageAt, ownPackages } from '../../domain/backtest/own-packages.ts';
import { resultOf, scoreOf } from '../../domain/backtest/results.ts';
import { chanceOf, meanOf, shareOf } from '../../domain/backtest/statistics.ts';
import type { FileChange } from '../../domain/card/work.ts';
import { isVerdict } from '../../domain/gate/failure-lines.ts';
import { backtestText } from '../../domain/text/backtest.ts';
import { Simulation } from './simulation.ts';
import { treeOf } from './tree.ts';

const changed = (...paths: string[]): FileChange[] =>
  paths.map((path) => ({ path, status: 'modified', lines: { added: 3, removed: 1 } }));

describe('a commit', () => {
  it.each([
    ['lib/main.js', 'tests/test-parse.js'],
    ['index.js', 'test.js'],
    ['src/cart.ts', 'src/cart.test.ts'],
    ['src/shop/cart.py', 'tests/test_cart.py'],
    ['uuid.go', 'uuid_test.go'],
    ['parse.go', 'testdata/odd.input'],
    ['src/lib.rs', 'tests/lib.rs'],
    ['src/main/java/Cart.java', 'src/test/java/CartTest.java'],
    ['api/src/main/java/com/example/vendor/Cart.java', 'api/src/test/java/com/example/CartTest.java'],
    ['internal/doc/render.go', 'internal/doc/render_test.go'],
    ['lib/cart.rb', 'spec/cart_spec.rb'],
    ['cJSON.c', 'tests/parse_hex4.c'],
  ])('to %s and %s is tried, and neither alone is', (source, test) => {
    const isTried = (files: FileChange[]) => isCardSized(files) && addsTests(files);
    expect([changed(source, test), changed(source, 'README.md'), changed(test, 'package.json')].map(isTried)).toEqual([
      true,
      false,
      false,
    ]);
  });

  it('has no solution in its documentation or in other people’s code, and has one in its list of sources', () => {
    const paths = ['docs/conf.py', 'cli/examples/a.rs', 'src/vendor/a.js', 'tests/CMakeLists.txt', 'CMakeLists.txt'];
    expect(paths.filter(isSolution)).toEqual(['CMakeLists.txt']);
  });

  it('is no card when it is huge, says nothing, is a revert or is the factory’s own', () => {
    expect(isCardSized(changed(...Array.from({ length: 21 }, (_, n) => `src/${n}.ts`)))).toBe(false);
    expect(['wip', "Merge branch 'stable'", 'Trim keys'].map((text) => saysEnough(textOfMessages([text])))).toEqual([
      false,
      false,
      true,
    ]);
    expect(
      ['Revert "Trim"', 'Trim\n\nJidoka-Run: 1', 'Reverting is easy'].map((text) => isPeoplesWork([text])),
    ).toEqual([false, false, true]);
  });

  it('is red only where its tests ran and failed', () => {
    const tails = ['1', '101', '127', '126'].map((code) => `Oh.\nIt exited with code ${code}.`);
    expect([...tails, 'Oh.\nIt was stopped after 30 minutes.'].map((tail) => isVerdict({ tail }))).toEqual([
      true,
      true,
      false,
      false,
      false,
    ]);
  });
});

describe('the hidden tests', () => {
  it('come with the manifests and what runs them, and with no other file of their commit', () => {
    const paths = ['test/a.js', 'package.json', 'jest.config.js', 'src/app.config.js', 'src/mail.txt', 'docs/a.md'];
    expect(paths.filter((path) => servesTests(path, ['jest.config.js']))).toEqual(paths.slice(0, 3));
  });

  it('replace every test and whatever runs them, but no source that is only named like a test', () => {
    const changed = {
      byCommit: ['test/a.js', 'package.json', 'jest.config.js'],
      byResult: ['src/b.js', 'src/api-spec.js', 'test/own.js', 'README.md', 'Makefile', 'pkg/conftest.py'],
      redefined: ['Makefile'],
      loaded: ['src/api-spec.js', 'test/a.js'],
    };
    expect(takenFromCommit(changed, PACKAGES[0])).toEqual([
      ...changed.byCommit,
      'test/own.js',
      'Makefile',
      'pkg/conftest.py',
    ]);
  });

  it('run with each manifest from whoever changed it, then with the commit’s, then with the result’s', () => {
    const changed = {
      byCommit: ['package.json', 'package-lock.json'],
      byResult: ['package.json', 'cli/package.json', 'src/a.js'],
      redefined: [],
      loaded: [],
    };
    expect(PACKAGES.map((packages) => takenFromCommit(changed, packages))).toEqual([
      ['package-lock.json'],
      ['package.json', 'package-lock.json', 'cli/package.json'],
      [],
    ]);
  });

  it.each([
    'ERROR: Coverage failure: total of 83 is less than fail-under=100\nFAIL Required test coverage of 100% not reached. Total coverage: 83.33%\n2 passed',
    'ERROR: Coverage for lines (98.2%) does not meet global threshold (100%)',
    'Jest: "global" coverage threshold for branches (90%) not met: 88%',
  ])('pass where all that is missing is coverage: %#', (line) => {
    const tails = [line, `FAILED tests/test_a.py::test_mean\n${line}`, `not ok 1 - mean\n${line}`, 'Something else.'];
    expect(tails.map((tail) => lacksOnlyCoverage({ tail }))).toEqual([true, false, false, false]);
  });

  it('are moved between files that hold both source and tests', () => {
    const tests = (body: string) =>
      `#[cfg(test)]\nmod tests {\n    #[test]\n    fn it() {\n        ${body}\n    }\n}\n`;
    const [old, fixed] = [
      `fn a() {\n    1\n}\n\n${tests('old();')}`,
      `fn a() {\n    2\n}\n\n${tests('new();')}\nfn later() {\n}\n`,
    ];
    expect(withTestsOf(old, fixed)).toBe(`fn a() {\n    1\n}\n\n${tests('new();')}`);
    expect(withTestsOf(fixed, old)).toBe(fixed.replace('new()', 'old()'));
    expect(withTestsOf(fixed, fixed)).toBe(fixed);
    expect(withTestsOf(old, 'fn a() {}\n')).toBe('fn a() {\n    1\n}\n');
    const crlf = (text: string) => text.replaceAll('\n', '\r\n');
    expect(withTestsOf(crlf(fixed), crlf(old))).toBe(crlf(fixed.replace('new()', 'old()')));
  });

  const CODE = 'fn a() {\n    1\n}\n';
  it.each([
    '#[cfg(test)]\nmod tests;\n',
    '#[cfg(test)]\nfn check(given: u8) {\n    assert!(given > 0);\n}\n',
    '/// Of a.\n#[allow(unused)]\n#[cfg(all(test, unix))]\npub(crate) mod tests {}\n',
    '#[cfg(all(\n    unix,\n))]\n#[cfg(test)]\n#[allow(\n    unused\n)]\nmod tests {\n}\n',
    '#[tokio::test]\n#[should_panic(expected = "a; {")]\nasync fn it() {\n    a();\n}\n',
    '#[test]\nfn it() {\n    parse(r#"{\n"a": 1\n}\n"#);\n}\n',
    '#[test]\nfn it() { // It\'s "odd.\n    parse(\'"\', "\\"{\n}\n");\n/*\n}\n*/\n}\n',
    'test "a" {\n    const text =\n        \\\\ "{\n    ;\n}\n',
    'unittest\n{\n    parse(`\n}\n`);\n}\n',
  ])('are added and taken out whole: %j', (test) => {
    expect(withTestsOf(CODE, `${test}\nfn other() {\n}\n`)).toBe(`${CODE}\n${test}`);
    expect(withTestsOf(`${test}\n${CODE}`, '')).toBe(CODE);
  });

  it('are not a function that the source has in one form for tests and in another outside them', () => {
    const clock = '#[cfg(test)]\nfn now() {\n}\n\n#[cfg(not(test))]\npub fn now() {\n}\n';
    expect(withTestsOf(clock, CODE)).toBe(clock);
  });

  it('leave in its place a module that both have, and what only looks like a test', () => {
    const [helpers, quoted] = ['#[cfg(test)]\nmod helpers;\n', 'const A: &str = "\n#[test]\nfn a() {\n}\n";\n'];
    const tests = '#[cfg(test)]\nmod tests {\n}\n';
    expect(withTestsOf(`${helpers}\n${quoted}`, `${helpers}\n${tests}`)).toBe(`${helpers}\n${quoted}\n${tests}`);
  });
});

describe('the card', () => {
  const solution = addedCode(
    [
      '+++ b/a.js',
      '+  // Strip the mark (it breaks keys)',
      "+  text = text.replace(BOM, ''); // why",
      '-  return parse(text);',
      '+return parse(text);',
    ].join('\n'),
  );

  it('of a merge tells what was merged, the oldest first, with no trailer', () => {
    const messages = [
      'Merge pull request #9 from ana/bom\n\nSkip a BOM',
      'Add-on lint',
      'Skip a BOM\n\nIt broke keys.\n\nSigned-off-by: Ana <a@b.c>',
    ];
    expect(textOfMessages(messages)).toEqual({ title: 'Skip a BOM', body: 'It broke keys.\n\nAdd-on lint' });
  });

  it('loses the solution and what points at it, and keeps the way to reproduce the fault', () => {
    const body = [
      'Strip the mark (it breaks keys). See https://github.com/ana/shop/pull/9 and 3fa9c1e.',
      "```js\nparse('\\uFEFFA=1')\n```",
      "```js\nif (a) text = text.replace(BOM, '')\n```",
      '```diff\n+ anything\n```',
      '@@ -1 +1 @@\n-old\n+new',
      "So `text = text.replace(BOM, '')` comes before `return parse(text)`.",
    ].join('\n\n');
    expect(withoutSolution({ title: 'Skip a BOM (#9)', body }, solution, ['3fa9c1e'])).toEqual({
      title: 'Skip a BOM',
      body: "Strip the mark (it breaks keys). See  and .\n\n```js\nparse('\\uFEFFA=1')\n```\n\nSo `…` comes before `return parse(text)`.",
    });
  });

  it('loses a line of the solution that has no bracket, and keeps the names and messages that it asks for', () => {
    const added = addedCode(
      '+  return big ? x - 50 : x;\n+    return w * h + w // 2\n+  maxRetryCount,\n+  "Name the size",',
    );
    const asked = 'Add `maxRetryCount`, and say "Name the size".';
    const body = `${asked}\n\n\`\`\`\nreturn big ? x - 50 : x;\n\`\`\`\n\n\`\`\`\nreturn w * h + w // 2\n\`\`\``;
    expect(withoutSolution({ title: 'Sizes', body }, added, []).body).toBe(asked);
  });

  it('keeps the paths and the values that only look like pointers', () => {
    const text = {
      title: 'Fix /api/commits/:id for src/compare/diff.ts',
      body: 'Since 3fa9c1e, f47ac10b-58cc-4372-a567-0e02b2c3d479 is refused.',
    };
    expect(hashesIn(text)).toEqual(['3fa9c1e', 'f47ac10b', '0e02b2c3d479']);
    expect(withoutSolution(text, [], ['3fa9c1e'])).toEqual({ ...text, body: text.body.replace('3fa9c1e', '') });
  });

  it.each([
    ['Trim keys (#31)\n\nFixes #12', ['12', '31']],
    ['SHOP-7: trim keys', ['SHOP-7']],
    ['Trim keys SHOP-9, a regression from SHOP-7 and since #4', ['SHOP-9']],
    ['Trim keys\n\nCloses trim-keys-3f2a', ['trim-keys-3f2a']],
    ['Fix keys\n\nFixes other-org/repo#12. It came with #4.', []],
  ])('of %j looks for the issues %j', (message, keys) => expect(linkedKeys([message])).toEqual(keys));

  it('is told which names the tests share with the solution, but for their own and its own', () => {
    const tests = [
      "it('handles quietly', () => {",
      'const result = slugify(text, { maxLength: 3 });',
      "require('./words')",
    ];
    const added = {
      tests,
      solution: ['function slugify(input, { maxLength, quietly }) {', 'return result;'],
      paths: ['lib/words.js'],
    };
    expect(sharedWords(added, { title: 'Add `slugify`', body: '' })).toEqual(['maxLength', 'words']);
  });
});

describe('a trial cannot download', async () => {
  const then = treeOf({
    'package.json': '{ "name": "dotenv", "version": "2.0.0" }',
    'package-lock.json': '"resolved": "https://registry.npmjs.org/dotenv/-/dotenv-1.4.0.tgz"',
    'packages/cli/package.json': '{ "name": "@shop/cli" }',
    'site/package.json': '{ "name": "react", "private": true }',
    'test/sample/package.json': '{ "name": "express" }',
    'pyproject.toml': '[project]\nname = "Its_Dangerous"\nversion = "2.3.0"',
    'uv.lock': '[[package]]\nname = "its-dangerous"\nversion = "2.3.0"',
    'go.mod': 'module github.com/Google/uuid/v2\n',
    'Cargo.toml': '[package]\nname = "strsim"',
    'pom.xml': '<parent><groupId>org.json</groupId><artifactId>all</artifactId></parent><artifactId>json</artifactId>',
  });
  const own = await ownPackages(then, treeOf({ 'a.gemspec': 's.name = "renamed"' }), 'git@github.com:ana/shop.git');

  it.each([
    '/dotenv',
    '/dotenv/-/dotenv-2.0.0.tgz',
    '/dotenv/-/dotenv-11.4.0.tgz',
    '/dotenv/-/dotenv-1.4.01.tgz',
    '/repository/npm/@shop/cli',
    '/simple/its-dangerous/',
    '/packages/ab/cd/its_dangerous-2.3.0-py3-none-any.whl',
    '/github.com/!google/uuid/v2/@v/v2.1.0.zip',
    '/crates/strsim/0.11.1/download',
    '/maven2/org/json/json/2025/json-2025-sources.jar',
    '/gems/renamed-1.0.gem',
    '/ana/shop.git/info/refs',
    '/ana/shop/tar.gz/main',
  ])('%s', (path) => expect(ownPackageAt(path, own)).not.toBeNull());

  it.each([
    '/dotenv/-/dotenv-1.4.0.tgz',
    '/dotenv-expand/-/dotenv-expand-1.0.0.tgz',
    '/@types/dotenv/-/dotenv-8.2.0.tgz',
    '/react',
    '/express',
    '/github.com/gofrs/uuid/@v/list',
    '/maven2/org/json/all/1/all-1.pom',
    '/ana/shopping.git/info/refs',
  ])('anything but %s', (path) => expect(ownPackageAt(path, own)).toBeNull());
});

it.each([
  [{ 'setup.py': 'setup(name=about["__title__"])' }, '/simple/shop/', '/simple/about/'],
  [{ 'setup.py': 'NAME = "records"\nsetup(name=NAME)' }, '/a/b/records-2.0.tar.gz', '/simple/name/'],
  [{ 'gems/till/a.gemspec': 's.name = Till::NAME' }, '/gems/till-1.0.gem', '/gems/shop-1.0.gem'],
  [{ 'setup.cfg': 'name = api' }, '/artifactory/api/pypi/py/simple/api/', '/artifactory/api/pypi/py/simple/pytest/'],
  [{ 'package.json': '{ "name": "api" }' }, '/artifactory/api/npm/js/api', '/artifactory/api/npm/js/left-pad'],
  [{ 'package.json': '{ "name": "core" }' }, '/core/-/core-1.0.0.tgz', '/maven2/com/jackson/core/a/2.1/a-2.1.jar'],
  [{ 'package.json': '{ "name": "cookie.jar" }' }, '/cookie.jar', '/simple/cookie-jar/'],
  [{ 'setup.cfg': 'name = tools' }, '/a/b/tools-1.0-py3-none-any.whl', '/golang.org/x/tools/@v/v0.1.0.zip'],
  [{ 'setup.cfg': 'name = six', 'requirements/dev.txt': 'six==1.1' }, '/a/six-1.2.whl', '/a/six-1.1.whl'],
  [{ 'setup.cfg': 'name = six', 'requirements.txt': 'six==1.1' }, '/a/six-1.2-py3-none-any.whl', '/simple/six/'],
  [
    {
      'package.json': '{ "name": "defu", "version": "6.1.4" }',
      'pnpm-lock.yaml': '  defu@6.1.4:\n    resolution: {integrity: sha512-mEQCMmwJu317oSz8CwdIOdwf3xMif1ttiM8L}\n',
    },
    '/defu/-/defu-6.1.5.tgz',
    '/defu/-/defu-6.1.4.tgz',
  ],
  [
    {
      'Cargo.toml': '[package]\nname = "itoa"\nversion = "1.0.2"',
      'Cargo.lock':
        'name = "itoa"\r\nversion = "1.0.2"\r\n\r\nname = "libc"\r\nchecksum = "0123456789abcdef0123456789"',
    },
    '/crates/itoa/1.0.2/download',
    '/crates/libc/0.2.0/download',
  ],
  [
    { 'Cargo.toml': '[package]\nname = "itoa"', 'Cargo.lock': 'name = "itoa"\nversion = "1.0.1"' },
    '/crates/itoa/1.0.2/download',
    '/it/oa/itoa',
  ],
])('with %j a trial is refused %s, and gets %s', async (files, refused, allowed) => {
  const own = await ownPackages(treeOf(files), treeOf({}), 'https://github.com/ana/shop.git');
  expect([ownPackageAt(refused, own), ownPackageAt(allowed, own)]).toEqual([expect.any(String), null]);
});

it('intervals and chances are those of the tables', () => {
  const near = (value: number, digits = 3) => expect.closeTo(value, digits);
  expect(shareOf(0, 10)).toEqual({ count: 0, value: 0, low: 0, high: near(0.2775) });
  expect(shareOf(7, 10)).toMatchObject({ low: near(0.3968), high: near(0.8922) });
  expect(meanOf([2, 4, 6, 8])).toEqual({ value: 5, low: near(0.892), high: near(9.108) });
  // Student's t for ten degrees of freedom is 2.228, and the standard error here is 1.
  expect(meanOf([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]).high).toEqual(near(8.228, 2));
  expect(meanOf([3])).toEqual({ value: 3, low: 0, high: null });
  expect([chanceOf(0, 0), chanceOf(5, 0), chanceOf(6, 0), chanceOf(2, 8)]).toEqual([1, 0.0625, 0.03125, near(0.1094)]);
});

it.each([
  [9, 0, false],
  [10, 0, true],
  [10, 1, false],
])('on %i cards, of which readiness saved %i, the advice to turn it off is %s', (count, saved, isAdvised) => {
  const cards = Array.from({ length: count }, (_, place) => ({
    commit: String(place).repeat(40),
    candidate: 'current',
    title: 'Fix it',
    outcome: 'parked',
    unnamed: [],
    asks: 1,
    costUsd: 1,
    took: 1000,
    roles: { readiness: { turns: 1, costUsd: 1 } },
    without: { readiness: place < saved ? 'wrong' : 'parked' },
  }));
  const order = { candidates: [{ name: 'current' }], commits: cards, passedOver: [], openings: [] };
  const text = backtestText({ scores: [scoreOf('current', cards)], cards }, order, { stopped: null, notRun: [] });
  expect(text.includes('`readiness: false` turns it off')).toBe(isAdvised);
});

it("a long park keeps its end in the report, where a command's output has the cause", async () => {
  const trial = { card: new Simulation().card, took: 1, firstReviewed: null, unready: null };
  const text = `The gate failed.\n${'ok\n'.repeat(1000)}Expected 3, got 4.`;
  const order = { commit: 'c', candidate: 'current', past: { title: 'Fix it', unnamed: [] } };
  const { why } = await resultOf(order, trial, { reason: 'base_red', text }, async () => null);
  expect(why).toMatch(/^base_red: The gate failed\..{1,600}Expected 3, got 4\.$/s);
});
