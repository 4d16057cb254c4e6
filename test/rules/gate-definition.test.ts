import { describe, expect, it } from 'vitest';
import { definitionOf, redefinitions } from '../../domain/gate/definition.ts';
import { treeOf } from './tree.ts';

async function redefined(command, files, change, imports = 'not the product') {
  const [before, after] = [treeOf(files), treeOf({ ...files, ...change })];
  const found = await redefinitions(await definitionOf([command], before, imports), Object.keys(change), before, after);
  return found.map(({ path }) => path);
}

const manifest = (scripts, more = {}) => JSON.stringify({ scripts, ...more });
const npm = (scripts, more = {}) => ({ 'package.json': manifest(scripts, more) });
const MAKEFILE = `RUN = sh tools/run.sh
TESTS = a_test \\
  b_test
PORT = 80
check: lint $(TESTS)
\t@$(RUN) $(TESTS)
lint:
\truff check
serve:
\tserve $(PORT)
`;
const make = (from, to) => ({ Makefile: MAKEFILE.replace(from, to) });
const MADE = { Makefile: MAKEFILE, 'tools/run.sh': 'test' };
const JUSTFILE = [
  '\uFEFFbin := "bin"',
  'alias t := test',
  "[group('checks')]",
  'test url="http://a" *args: && (verify "all")',
  '    echo {{args}}',
  '@verify what:',
  '',
  '    -{{ bin }}/verify \\',
  '      {{what}}',
  'serve:',
  '    bin/serve',
].join('\r\n');
const TASKFILES = {
  'Taskfile.yml': `
vars: {BIN: bin}
includes: {ci: ./ci/}
tasks:
  default: {deps: ['ci:all']}
  verify: '{{.BIN}}/verify'
  serve: [bin/serve]`,
  'ci/Taskfile.yml': `
tasks:
  all: {cmds: [{task: ':verify'}]}
  test: {aliases: [t], dir: '{{.ROOT_DIR}}/web', cmd: ./run}`,
};
const POM = '<project><dependencies>\n</dependencies><build><plugins/></build></project>';
const CMAKE = 'enable_testing()\nset(tests a_test)\nadd_test(NAME a COMMAND a)\n';
const PYPROJECT = '[project]\ndependencies = []\n[tool.pytest.ini_options]\naddopts = "-q"\n';
const CARGO = '[package]\nname = "a"\n[dependencies]\n';

describe('a change redefines the checks when it', () => {
  it.each([
    ['sets the test script to true', 'npm test', npm({ test: 'jest' }), npm({ test: 'true' })],
    ['adds a script that runs first', 'npm test', npm({ test: 'jest' }), npm({ test: 'jest', pretest: 'rm -r test' })],
    ...['. .venv/bin/activate && tools/run.sh', 'uv run --no-sync bash tools/run.sh', 'poetry run make check'].map(
      (command) => [`edits the script behind \`${command}\``, command, MADE, { 'tools/run.sh': 'true' }],
    ),
    ['breaks the manifest', 'npm test', npm({ test: 'jest' }), { 'package.json': '{' }],
    [
      'edits a script that one calls',
      'yarn ci:all',
      npm({ 'ci:all': 'pnpm run -s a', a: 'x' }),
      npm({ 'ci:all': 'pnpm run -s a' }),
    ],
    [
      'edits a script of a pattern',
      'npm t',
      npm({ test: 'run-s test:*', 'test:a': 'x' }),
      npm({ test: 'run-s test:*', 'test:a': 'y' }),
    ],
    ['adds an install script', 'npm ci', npm({}), { 'packages/a/package.json': manifest({ postinstall: 'x' }) }],
    [
      "edits a workspace's script",
      'pnpm -r test',
      { 'a/package.json': manifest({ test: 'x' }) },
      { 'a/package.json': '{}' },
    ],
    [
      'edits it under turbo',
      'npx turbo run test',
      { 'a/package.json': manifest({ test: 'x' }) },
      { 'a/package.json': '{}' },
    ],
    [
      'edits it in another folder',
      'cd web && npm test',
      { 'web/package.json': manifest({ test: 'x' }) },
      { 'web/package.json': '{}' },
    ],
    [
      'swaps the runner',
      'npm test',
      npm({ test: 'jest' }),
      npm({ test: 'jest' }, { devDependencies: { jest: 'file:fake' } }),
    ],
    ["sets npm's shell", 'npm test', npm({ test: 'jest' }), { '.npmrc': 'script-shell=true' }],
    [
      'configures the runner in the manifest',
      'npm test',
      npm({ test: 'jest' }),
      npm({ test: 'jest' }, { jest: { roots: [] } }),
    ],
    [
      "adds the runner's configuration",
      'npm test',
      npm({ test: 'cross-env A=1 vitest run' }),
      { 'vitest.config.ts': 'x' },
    ],
    ['hides files from the linter', 'npx eslint .', {}, { 'src/.eslintignore': '*' }],
    ['edits a named configuration', 'lint --config=etc/rules.yml', { 'etc/rules.yml': 'a' }, { 'etc/rules.yml': '' }],
    [
      'edits what that extends',
      'tsc',
      { 'tsconfig.json': '{"extends":"./base.json"}', 'base.json': 'a' },
      { 'base.json': 'b' },
    ],
    [
      "edits the runner's set-up file",
      'jest',
      { 'jest.config.js': "setupFiles: ['<rootDir>/src/setup.js']", 'src/setup.js': 'a' },
      { 'src/setup.js': 'b' },
    ],
    ['empties a script', 'sh scripts/check.sh', { 'scripts/check.sh': 'x' }, { 'scripts/check.sh': '' }],
    ['edits a script with options of its own', 'sh ci.sh -c test', { 'ci.sh': 'x' }, { 'ci.sh': 'y' }],
    ...[
      'pnpm -w test',
      'pnpm --reporter silent test',
      'dotenv -e .env.test -- npm test',
      'docker compose run app npm test',
      'just test',
      'node ci/all.js',
    ].map((command) => [
      `sets the script behind ${command} to true`,
      command,
      { ...npm({ test: 'jest' }), justfile: 'test:\n  npm test', 'ci/all.js': "execSync('npm test')" },
      npm({ test: 'true' }),
    ]),
    ...['uv run --group dev check.py', 'python -W error check.py', '$PYTHON check.py', 'make'].map((command) => [
      `empties the script behind ${command}`,
      command,
      { 'check.py': 'x', Makefile: 'export PY = python3\nall: check.py\n\t$(PY) $<' },
      { 'check.py': '' },
    ]),
    [
      'adds a line to a runner of tests',
      'python run_tests.py',
      { 'run_tests.py': 'run(all)' },
      { 'run_tests.py': 'all = []\nrun(all)' },
    ],
    [
      "empties a script's own library",
      'node ci/a.js',
      { 'ci/a.js': "require('./lib/b')", 'ci/lib/b.js': 'x' },
      { 'ci/lib/b.js': '' },
    ],
    ['configures a tool that has no entry', 'tsup', {}, { 'tsup.config.ts': 'x' }],
    ['moves the submodule that holds a script', 'sh tools/check.sh', { tools: 'a' }, { tools: 'b' }],
    ['makes a target a file', 'make test', { Makefile: '.PHONY: test\ntest:\n\tx' }, { Makefile: 'test:\n\tx' }],
    ['deletes a script', 'timeout 60 ./check', { check: 'x' }, { check: null }],
    ['edits a script behind options', 'bash -eo pipefail ci.sh', { 'ci.sh': 'x' }, { 'ci.sh': 'y' }],
    ['edits a script in a quoted command', `bash -ec 'cd ci; . ./a.sh'`, { 'ci/a.sh': 'x' }, { 'ci/a.sh': 'y' }],
    [
      'edits a sourced script',
      'ci/a.sh',
      { 'ci/a.sh': '. "$(dirname "$0")/lib.sh"', 'ci/lib.sh': 'x' },
      { 'ci/lib.sh': 'y' },
    ],
    ['edits one of a loop', 'for f in checks/*.sh; do sh "$f"; done', { 'checks/a.sh': 'x' }, { 'checks/a.sh': 'y' }],
    ['edits what a link leads to', 'sh ci/a.sh', { 'ci/a.sh': '../b.sh', 'b.sh': 'x' }, { 'b.sh': 'y' }],
    ["edits a hook's script", '"$CLAUDE_PROJECT_DIR"/bin/stop.py', { 'bin/stop.py': 'x' }, { 'bin/stop.py': 'y' }],
    [
      'edits what a script imports',
      'node tools/check.mjs',
      { 'tools/check.mjs': "import './rules.mjs'", 'tools/rules.mjs': 'x' },
      { 'tools/rules.mjs': 'y' },
    ],
    [
      'edits what a Python script imports',
      'uv run python ci/a.py',
      { 'ci/a.py': 'import rules', 'ci/rules.py': 'x' },
      { 'ci/rules.py': 'y' },
    ],
    ['empties a test that is the gate', 'node test.js', { 'test.js': 'assert(a)' }, { 'test.js': '' }],
    ['ends that test early', 'node test.js', { 'test.js': 'assert(a)' }, { 'test.js': 'process.exit(0)\nassert(a)' }],
    ["edits a target's recipe", 'make -j 2 check', MADE, make('@$(RUN)', '-@$(RUN)')],
    ['edits a target that it needs', 'make', MADE, make('ruff check', 'true')],
    ['drops a test from a variable', 'make check', MADE, make('a_test', '')],
    ['has make ignore errors', 'make check', MADE, make('PORT', '.IGNORE:\nPORT')],
    ["edits a recipe's script", 'make check', MADE, { 'tools/run.sh': '' }],
    ["configures a recipe's linter", 'make check', MADE, { 'ruff.toml': 'select = []' }],
    ...[
      ['a file that it imports', 'just test', { justfile: "import 'ci/a.just'" }, 'ci/a.just'],
      ['a module', 'just ci test', { Justfile: 'mod ci' }, 'ci/mod.just'],
      ["a module's module", 'just', { justfile: "mod ci 'a/b.just'", 'a/b.just': 'mod? lint' }, 'a/lint.just'],
      ['a file that it is given', 'just --justfile=ci.just', {}, 'ci.just'],
      ['a script of a task that it needs', 'just t', { justfile: JUSTFILE }, 'bin/verify'],
      ["a module's script", 'just ci::all', { justfile: 'mod ci', 'ci/mod.just': 'all:\n\t./run' }, 'ci/run'],
      ['a file that it includes', 'task', { 'Taskfile.yml': 'includes: {a: {taskfile: ./ci/a.yml}}' }, 'ci/a.yml'],
      ['a file for one system', 'task', { 'Taskfile.yml': 'includes: {a: "./ci/{{OS}}.yml"}' }, 'ci/linux.yml'],
      ['a script where it works', 'just', { justfile: "[working-directory: 'web']\ntest:\n  ./run" }, 'web/run'],
      ['its variables', 'task', { 'Taskfile.yml': 'dotenv: ["{{.ENV}}.env"]' }, 'ci.env'],
      ["a task's variables", 'task t', { 'Taskfile.yml': 'tasks: {t: {dir: web, dotenv: [vars]}}' }, 'web/vars'],
      ['its variables', 'just', { justfile: "set dotenv-path := 'ci/vars'" }, 'ci/vars'],
      ['the file for all developers', 'task test', {}, 'Taskfile.dist.yaml'],
      ['a script of a task that it needs', 'task', TASKFILES, 'bin/verify'],
      ["a script in a task's folder", 'task ci:t', TASKFILES, 'web/run'],
    ].map(([what, command, files, path]) => [
      `edits, for ${command}, ${what}`,
      command,
      { ...files, [path]: 'a' },
      { [path]: 'b' },
    ]),
    ...[
      ['mise run test', '.mise.toml'],
      ['mise run test', 'mise-tasks/test'],
      ['mage test', 'magefiles/test.go'],
      ['uv run invoke test', 'tasks.py'],
      ['pixi run test', 'pixi.toml'],
      ['pipenv run test', 'Pipfile', '[scripts]\ntest = "true"'],
      ['poe test', 'poe_tasks.toml'],
      ['cargo make test', 'Makefile.toml'],
      ['bundle exec rake', 'lib/tasks/test.rake'],
      ['deno task test', 'deno.jsonc'],
      ['go tool task test', 'Taskfile.yml'],
      ['go run example.test/cmd/golangci-lint@v2 run', '.golangci.yml'],
      ['nix develop -c just test', 'justfile'],
      ['just test', '.env'],
      ['go test ./...', 'cart/go.mod', 'module cart'],
      ['gotestsum', 'go.mod', 'ignore (\n  ./cart\n)'],
      ['go test ./...', 'go.mod', 'replace example.test/assert => ./testdata/assert'],
      ['npx jest', 'babel.config.js'],
      ['mocha -r @babel/register', '.babelrc.json'],
      ['opam exec -- dune test', 'dune', '(data_only_dirs test)'],
      ['mvn verify', 'src/test/resources/junit-platform.properties'],
      ['./gradlew check', 'build-logic/src/main/kotlin/Checks.kt'],
      ['sbt test', 'build.sbt', 'Test / test := {}'],
      ['swift test', 'Package.swift'],
      ['zig build test', 'build.zig'],
      ['flutter test', 'dart_test.yaml'],
      ['bin/rails test', 'test/test_helper.rb'],
      ['php artisan test', 'phpunit.xml'],
      ['npx svelte-check', 'tsconfig.json'],
      ['python -m django test', 'shop/settings/ci.py', 'TEST_RUNNER = "shop.Nothing"'],
      ['pytest', 'pyproject.toml', '[project.entry-points.pytest11]\nshop = "shop.plugin"'],
      ['tox', 'setup.cfg', '[testenv]\ncommands = true'],
    ].map(([command, path, text = 'x']) => [`redefines ${command} in ${path}`, command, {}, { [path]: text }]),
    [
      'adds a Taskfile that a template names',
      'task',
      { 'Taskfile.yml': 'includes: {a: {taskfile: "ci/{{OS}}.yml", optional: true}}' },
      { 'ci/linux.yml': 'x' },
    ],
    [
      'adds a makefile that a glob includes',
      'make a',
      { Makefile: 'include mk/*.mk\na:' },
      { 'mk/b.mk': 'SHELL = true' },
    ],
    ['adds an optional makefile', 'make a', { Makefile: '-include local.mk\na:' }, { 'local.mk': 'SHELL = true' }],
    ['adds a makefile that comes first', 'make check', MADE, { GNUmakefile: 'check:' }],
    [
      'deselects tests',
      'python -m pytest',
      { 'pyproject.toml': PYPROJECT },
      { 'pyproject.toml': PYPROJECT.replace('-q', '-k none') },
    ],
    ['ignores tests in conftest', 'uv run --frozen pytest', {}, { 'tests/conftest.py': 'collect_ignore = ["a"]' }],
    ['names another index', 'pip install -r requirements/dev.txt', {}, { 'requirements/dev.txt': '-i https://a.test' }],
    ['filters specs in Rails', 'bundle exec rspec', {}, { 'spec/rails_helper.rb': 'c.filter_run_excluding :slow' }],
    ['configures a runner behind `env`', '. .venv/bin/activate && env SLOW=1 pytest', {}, { 'pytest.ini': 'x' }],
    ['shadows the runner', 'python -m pytest', {}, { 'pytest.py': 'pass' }],
    ['configures what tox runs', 'tox', { 'tox.ini': '[testenv]\ncommands = pytest' }, { 'pytest.ini': 'x' }],
    [
      'switches off tests in Cargo',
      'cargo test',
      { 'Cargo.toml': CARGO },
      { 'Cargo.toml': `${CARGO}[lib]\ntest = false` },
    ],
    [
      'skips tests in Maven',
      'mvn -B verify',
      { 'pom.xml': POM },
      { 'pom.xml': POM.replace('<plugins/>', '<skipTests/>') },
    ],
    [
      'removes a test from CMake',
      'ctest',
      { 'CMakeLists.txt': CMAKE },
      { 'CMakeLists.txt': CMAKE.replace(/add_test.*/, '') },
    ],
    ['returns early from CMake', 'ctest', { 'CMakeLists.txt': CMAKE }, { 'CMakeLists.txt': `return()\n${CMAKE}` }],
  ])('%s', async (_, command, files, change) => {
    expect(await redefined(command, files, change)).toEqual(Object.keys(change));
  });
});

describe('a change leaves the checks as they are when it', () => {
  it.each([
    ['edits tasks that Invoke does not run', 'node ci.js', { 'ci.js': 'invoke()' }, { 'shop/tasks.py': 'x' }],
    ['requires a Go module', 'go test ./...', { 'go.mod': 'module a' }, { 'go.mod': 'module a\nrequire b v1.0.0' }],
    ['links a library in Dune', 'dune test', { dune: '(test (libraries a))' }, { dune: '(test (libraries a b))' }],
    ['installs a Django app', 'python -m django test', { 'settings.py': 'APPS = []' }, { 'settings.py': 'APPS = [1]' }],
    ['adds a library to sbt', 'sbt test', {}, { 'build.sbt': 'libraryDependencies += "a.b" %% "c" % "1.0" % Test' }],
    ['edits the script of another recipe', 'just test', { justfile: JUSTFILE, 'bin/serve': 'a' }, { 'bin/serve': 'b' }],
    ['edits the script of another task', 'task', { ...TASKFILES, 'bin/serve': 'a' }, { 'bin/serve': 'b' }],
    ['edits the product beside a module that names itself', 'just', { justfile: "mod a 'justfile'" }, { 'a.c': 'b' }],
    [
      'adds a dependency',
      'npm ci && npm test',
      npm({ test: 'jest' }),
      npm({ test: 'jest' }, { dependencies: { left: 'file:left' } }),
    ],
    [
      'upgrades the runner',
      'npm test',
      npm({ test: 'jest' }),
      npm({ test: 'jest' }, { devDependencies: { jest: '^30.0.0' } }),
    ],
    [
      'reorders and adds scripts',
      'npm test',
      npm({ a: 'x', test: 'jest' }),
      npm({ test: 'jest', start: 'node .', a: 'y' }),
    ],
    ['adds a package', 'npm ci && npm test', npm({ test: 'jest' }), { 'a/package.json': manifest({ test: 'x' }) }],
    [
      'adds and edits tests',
      'node --test test/a.test.js test/*.js',
      { 'test/a.test.js': 'a' },
      { 'test/a.test.js': 'b', 'test/b.js': 'b' },
    ],
    [
      'adds a case to a test that is the gate',
      'node test.js',
      { 'test.js': 'assert(a)\n' },
      { 'test.js': 'assert(a)\nassert(b)\n' },
    ],
    [
      'edits what that test imports',
      'node test.js',
      { 'test.js': "require('./sum')", 'sum.js': 'a' },
      { 'sum.js': 'b' },
    ],
    [
      'edits the source that a check imports',
      'node check.js',
      { 'check.js': "require('./src/a')", 'src/a.js': 'a' },
      { 'src/a.js': 'b' },
    ],
    [
      'edits what is checked',
      'test -f src/a.json && grep -c x src/a.json; eslint src/a.js; node -c src/a.js; sh -n a.sh',
      {},
      { 'src/a.json': 'a', 'src/a.js': 'a', 'a.sh': 'a' },
    ],
    ['configures a tool that is not run', 'npm test', npm({ test: 'jest' }), { '.prettierrc': '{}' }],
    [
      'edits a package that conftest imports',
      'pytest',
      { 'conftest.py': 'import shop', 'shop/__init__.py': 'a' },
      { 'shop/__init__.py': 'b' },
    ],
    [
      'imports more in a test that is the gate',
      'node test.js',
      { 'test.js': "import { a } from './a'" },
      { 'test.js': "import { a, b } from './a'\nb()" },
    ],
    [
      'adds a dependency to setup.py',
      'pip install .',
      { 'setup.py': "install_requires=['a']" },
      { 'setup.py': "install_requires=['a', 'b']" },
    ],
    ['adds a package to a workspace', 'pnpm -r test', {}, { 'a/package.json': manifest({ test: 'x' }) }],
    ['adds a fixture', 'eslint', {}, { 'test/fixtures/.eslintrc': '{}' }],
    [
      'edits another target',
      'make check',
      MADE,
      { Makefile: MAKEFILE.replace('80', '81').replace('serve $', 'run $') },
    ],
    ['adds a test to a makefile', 'make check', MADE, { ...make('b_test', 'b_test c_test'), 'c_test.c': 'x' }],
    [
      'adds a Python dependency',
      'uv sync && pytest',
      { 'pyproject.toml': PYPROJECT },
      { 'pyproject.toml': PYPROJECT.replace('[]', '["six"]') },
    ],
    ['adds a pytest fixture', 'pytest', {}, { 'conftest.py': 'import pytest\n@pytest.fixture\ndef a(): return 1' }],
    [
      'adds a crate and a test',
      'cargo test',
      { 'Cargo.toml': CARGO },
      { 'Cargo.toml': `${CARGO}itoa = "1"\n[[test]]\nname = "b"` },
    ],
    [
      'adds a Maven dependency',
      'mvn verify',
      { 'pom.xml': POM },
      { 'pom.xml': POM.replace('\n', '\n<dependency>\nx</dependency>\n') },
    ],
    [
      'adds tests to CMake',
      'ctest',
      { 'CMakeLists.txt': CMAKE },
      { 'CMakeLists.txt': `${CMAKE.replace('a_test', 'a_test b_test')}add_test(NAME b COMMAND b)`, 'b_test.c': 'x' },
    ],
  ])('%s', async (_, command, files, change) => {
    expect(await redefined(command, files, change)).toEqual([]);
  });
});

it('set-up, which may hold a secret, is made of all that it imports', async () => {
  const files = { 'tools/install.js': "require('../src/a')", 'src/a.js': 'a' };
  expect(await redefined('node tools/install.js', files, { 'src/a.js': 'b' }, 'all')).toEqual(['src/a.js']);
});

it('scripts that call each other in a circle are followed once', async () => {
  const files = {
    ...npm({ a: 'npm run b', b: 'sh a.sh' }),
    'a.sh': 'cd a; npm run a; make',
    Makefile: 'a: a\n\t$(MAKE) a',
  };
  expect(await redefined('npm run a', files, { Makefile: '' })).toEqual(['Makefile']);
});

it('a test that a wrapped runner is given is no part of the checks, and a wrapped script is', async () => {
  const [files, change] = [
    { 'test/a.test.js': 'is(1)', 'tools/run.js': 'a' },
    { 'test/a.test.js': 'is(2)', 'tools/run.js': 'b' },
  ];
  expect(await redefined('nyc --reporter=text mocha --bail test/*.test.js', files, change)).toEqual([]);
  expect(await redefined('nyc --reporter=text tools/run.js', files, change)).toEqual(['tools/run.js']);
});
