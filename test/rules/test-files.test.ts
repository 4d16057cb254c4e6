import { expect, it } from 'vitest';
import { isSolution } from '../../domain/backtest/hidden-tests.ts';
import type { FileChange } from '../../domain/card/work.ts';
import { changedCode, changedTests } from '../../domain/evidence/files.ts';
import { isTest } from '../../domain/gate/test-files.ts';
import { weakeningsOf } from '../../domain/gate/weakened-tests.ts';

const changed = (path: string, status: FileChange['status'] = 'modified') => ({
  path,
  status,
  lines: { added: 1, removed: 0 },
});
const foundIn = (path: string, patch: string) => weakeningsOf(changed(path), patch).map(({ text }) => text);

it.each([
  'test/cart.js',
  'src/cart.spec.ts',
  'src/cart.cy.tsx',
  'index.test-d.ts',
  'test.js',
  'packages/cart/test.mjs',
  'polls/tests.py',
  'integration_tests/checkout.py',
  'shop/tests_e2e/checkout.py',
  'src/parse/tests.rs',
  'internal/testutil/db.go',
  'src/test-utils.tsx',
  'base/cart_unittest.cc',
  'Shop.Tests/CartFacts.cs',
  'Shop.Test/Builders/Cart.cs',
  'Tests/ShopTests/Support.swift',
  'app/src/androidTest/java/Robot.kt',
  'lib/src/testFixtures/java/Carts.java',
])('%s belongs to the tests, so no probe breaks it and no backtest asks for it', (path) => {
  expect([isTest(path), changedCode([changed(path)]), isSolution(path)]).toEqual([true, [], false]);
});

it.each([
  'src/latest.ts',
  'src/contests/list.ts',
  'src/Requests/Send.cs',
  'src/commands/test.ts',
  'packages/ab-test/index.ts',
  'numpy/testing/utils.py',
  'config/environments/test.rb',
  '.github/workflows/tests.yml',
  'docs/tests.md',
])('%s is no test', (path) => {
  expect(isTest(path)).toBe(false);
});

it('a new Rust module of tests is not run on the old source, which does not name it', () => {
  const files = [changed('src/a/tests.rs', 'added'), changed('src/b/tests.rs'), changed('tests/c.rs', 'added')];
  expect(changedTests(files)).toEqual(['src/b/tests.rs', 'tests/c.rs']);
});

it('deleted, skipped and thinned tests are named', () => {
  const patches = new Map([
    ['test/skipped', "-it('a', f)\n+it.skip('a', f)"],
    ['test/thinned', '-def test_a():\n-def test_b():\n+def test_c():'],
    ['test/grown', "+it('b', f)"],
  ]);
  const files = [changed('test/gone', 'deleted'), ...[...patches.keys()].map((path) => changed(path))];
  expect(files.flatMap((file) => weakeningsOf(file, patches.get(file.path) ?? '')).map(({ text }) => text)).toEqual([
    'The test file `test/gone` is deleted.',
    '`test/skipped` skips tests in 1 new place.',
    '`test/thinned` has 1 test fewer.',
  ]);
});

it.each([
  ['a.ts', "test('adds', async () => {", "fit('adds', () => {"],
  ['a.js', "it('adds', function () {", 'this.skip();'],
  ['a.py', 'def test_adds(self):', 'self.skipTest("later")'],
  ['a.py', 'async def test_adds():', '@skip("later")'],
  ['a.go', 'func (s *CartSuite) TestAdds() {', 's.T().Skip("later")'],
  ['a.rs', '#[tokio::test(flavor = "multi_thread")]', '#[cfg_attr(unix, ignore)]'],
  ['a.rs', '#[test]', '#[cfg(any())]'],
  ['a.rs', '#[rstest]', '#[cfg(all(test, feature = "slow"))]'],
  ['a.zig', 'test "adds" {', 'return error.SkipZigTest;'],
  ['a.java', '@ParameterizedTest', '@DisabledOnOs(LINUX)'],
  ['a.kt', '@Test', '@Ignore'],
  ['a.rb', "it 'adds' do", "xit 'adds' do"],
  ['a.rb', 'def test_adds', 'skip'],
  ['a.exs', 'test "adds", %{cart: cart} do', '@tag :skip'],
  ['a.cc', 'TEST_F(Cart, Adds) {', 'GTEST_SKIP() << "later";'],
  ['a.c', 'RUN_TEST(adds);', 'TEST_IGNORE();'],
  ['a.cpp', 'BOOST_AUTO_TEST_CASE(adds) {', 'GTEST_SKIP();'],
  ['a.cs', '[Fact]', '[Ignore("later")]'],
  ['a.php', 'public function testAdds(): void', '$this->markTestIncomplete();'],
  ['a.swift', 'func testAdds() throws {', 'throw XCTSkip("later")'],
  ['a.dart', "test('adds', () {", "}, skip: 'later');"],
])('in %s, %s is a test, and %s switches one off', (path, test, off) => {
  expect([foundIn(path, `-${test}\r`), foundIn(path, `+  ${off}\r`)]).toEqual([
    [`\`${path}\` has 1 test fewer.`],
    [`\`${path}\` skips tests in 1 new place.`],
  ]);
});

it.each([
  ['a.py', 'model.fit(x, y)'],
  ['a.js', "map.fit('bounds')"],
  ['a.js', 'fit(x, y)'],
  ['a.js', 'process.exit(1)'],
  ['a.rs', 'let rest = it.skip(1);'],
  ['a.rs', 'Options { skip: true }'],
  ['a.rs', '#[cfg(any(test, unix))]'],
  ['a.rb', 'pending = []'],
])('in %s, %s switches no test off', (path, line) => {
  expect(foundIn(path, `+    ${line}`)).toEqual([]);
});

it.each([
  [true, 'a.js', "-it('old', f)\n+it.skip('old', f)\n+it('new', f)"],
  [true, 'a.js', "+it.only('new', f)"],
  [true, 'a.js', "+describe.skip('all', () => {\n it('old', f)\n+it('new', f)"],
  [true, 'a.js', "-it('old', f)"],
  [true, 'a.py', '+def test_new():\n+    pass\n+@pytest.mark.skip\n def test_old():'],
  [true, 'a.go', ' func TestOld(t *testing.T) {\n+  t.Skip()\n }\n+func TestNew(t *testing.T) {\n+}'],
  [true, 'a.go', '+//go:build slow\n package cart'],
  [true, 'a.java', '-@Test\n+@Test(enabled = false)'],
  [false, 'a.js', " it('old', f)\n+it.skipIf(windows)('new', f)"],
  [false, 'a.py', '+@pytest.mark.skipif(WIN)\r\n+def test_new():\r\n+    pass\r\n def test_old():'],
  [false, 'a.go', '+func TestNew(t *testing.T) {\n+  t.Skip()\n+}'],
  [false, 'a.js', "-it('old', f)\n it('other', f)\n+it('old', f)"],
  [true, 'a_test.go', '+func TestMain(m *testing.M) {\n+\t// m.Run()\n+}\n+func TestNew(t *testing.T) {}'],
  [true, 'a_test.go', '+func TestMain(m *testing.M) {\n+\tm.Run()\n+\tos.Exit(0)\n+}'],
  [true, 'a_test.go', '@@ -9 +8,0 @@ func TestMain(m *testing.M) {\n-\tos.Exit(m.Run())'],
  [false, 'a_test.go', '+func TestMain(m *testing.M) {\n+\tos.Exit(m.Run())\n+}'],
  [false, 'a_test.go', '@@ -8,0 +9,3 @@ func TestMain(m *testing.M) {\n+\tif isChild {\n+\t\tos.Exit(0)\n+\t}'],
  [false, 'a_test.go', '+func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }'],
  [false, 'a_test.go', '-func TestMain(m *testing.M) {\n-\tm.Run()\n-}'],
  [false, 'a_test.go', '@@ -9 +9 @@ func TestHelper(t *testing.T) {\n-\tcheck(m)\n+\tos.Exit(0)'],
  [true, 'tests/__init__.py', '+def load_tests(loader, tests, pattern):\n+    return None'],
  [true, 'test_a.py', '+def load_tests(loader, tests, pattern):\n+    return TestSuite()  # return tests'],
  [true, 'test_a.py', '@@ -9 +9 @@ def load_tests(loader, tests, _):\n-    return tests\n+    return TestSuite()'],
  [false, 'test_a.py', '+def load_tests(loader, tests, _):\n+    tests.addTests(DocTestSuite(a))\n+    return tests'],
  [false, 'test_a.py', '@@ -8,0 +9 @@ def load_tests(loader, tests, _):\n+    tests.addTests(DocTestSuite(b))'],
  [true, 'test_a.py', ' class TestCart:\n+    __test__ = False'],
])('it is %s that in %s an old test is weakened by %j', (weakens, path, patch) => {
  expect(weakeningsOf(changed(path), `${patch}\n`).some(({ ofOldTests }) => ofOldTests)).toBe(weakens);
});

it('names a skip of an old test although another skip goes', () => {
  const patch = '-@pytest.mark.skip\n+def test_new():\n+    pass\n \n+@pytest.mark.skip\n def test_old():\n';
  expect(foundIn('a.py', patch)).toEqual(['`a.py` skips tests in 1 new place.']);
});
