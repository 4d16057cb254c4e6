import { expect, it, vi } from 'vitest';
import { refusals } from '../../adapters/local/sandbox/downloads.ts';
import { causeOf } from '../../cli/doctor/gate-check.ts';
import type { Failure } from '../../domain/card/work.ts';
import { checkingForm } from '../../domain/detect/build.ts';
import { pinProblem, pinsOf } from '../../domain/detect/pins.ts';
import { checksNotTaken, mainSources, proposalsFor } from '../../domain/detect/proposals.ts';
import { runsTests } from '../../domain/detect/test-commands.ts';
import { treeOf } from './tree.ts';

const npm = (scripts, more = {}) => ({ 'package.json': JSON.stringify({ scripts, ...more }) });
const workflow = (jobs, on = 'pull_request') => ({ '.github/workflows/ci.yml': `on: [${on}]\njobs:\n${jobs}` });
const job = (name, ...steps) => `  ${name}:\n    steps:\n${steps.map((step) => `      - ${step}\n`).join('')}`;
const first = async (files) => (await proposalsFor(treeOf(files)))[0];
const LOCAL = 'export PATH="$PWD/node_modules/.bin:$PATH"; ';

it.each([
  ['npm', { ...npm({ lint: 'x', test: 'x' }), 'package-lock.json': '' }, ['npm ci'], ['npm run lint', 'npm run test']],
  [
    'pnpm workspaces',
    { ...npm({}), 'pnpm-lock.yaml': '', 'pnpm-workspace.yaml': '' },
    ['pnpm install --frozen-lockfile'],
    ['pnpm -r test'],
  ],
  [
    'Yarn Berry',
    { ...npm({ test: 'x' }), 'yarn.lock': '__metadata:' },
    ['yarn install --immutable'],
    ['yarn run test'],
  ],
  [
    'uv',
    { 'pyproject.toml': '[dependency-groups]\ntests = []', 'uv.lock': 'name = "pytest"', 'test_a.py': '' },
    ['uv sync --frozen --group tests'],
    ['uv run --no-sync pytest'],
  ],
  [
    'pip',
    {
      'pyproject.toml': '[project.optional-dependencies]\ntest = []',
      'requirements-dev.txt': '',
      'tox.ini': '[testenv]\ndeps =\n  mock>=4\n  py27: six',
      'test_a.py': '',
    },
    ['python3 -m venv .venv', ".venv/bin/pip install -e '.[test]' -r requirements-dev.txt 'mock>=4' pytest"],
    ['. .venv/bin/activate && pytest'],
  ],
  ['a Cargo workspace', { 'Cargo.toml': '[workspace]' }, ['cargo fetch'], ['cargo test --workspace']],
  [
    'two folders',
    { 'api/go.mod': '', 'web/package.json': '{"scripts":{"test":"x"}}' },
    ['cd api && go mod download', 'cd web && npm install --no-package-lock'],
    ['cd api && go vet ./...', 'cd api && go test ./...', 'cd web && npm run test'],
  ],
  [
    'a Maven build that signs',
    { 'pom.xml': '<artifactId>maven-gpg-plugin</artifactId>' },
    ['mvn --batch-mode --no-transfer-progress test-compile'],
    ['mvn --batch-mode --no-transfer-progress verify -Dgpg.skip'],
  ],
  [
    'npm, whose CI does not hold it to its lock file',
    { ...npm({ test: 'x' }), 'package-lock.json': '', ...workflow(job('test', 'run: npm install', 'run: npm test')) },
    ['npm install --no-save'],
    ['npm test'],
  ],
  ['a makefile', { Makefile: 'check:\n\tx' }, [], ['make check']],
])('the manifest of %s gives its commands', async (_, files, setup, gate) => {
  expect(await first(files)).toMatchObject({ setup, gate });
});

it("a workflow's checks come first, without what installs, ships, or needs the runner", async () => {
  const jobs = [
    job('test', 'run: npm ci', 'run: "npm run build\\nnpm test"', 'run: npm publish', 'run: npm run e2e -- $KEY'),
    job(
      'lint',
      '{ run: npm run spell, if: always() }',
      '{ run: npx tsc, working-directory: ./web }',
      'run: ./scripts/check.sh',
    ),
    job('deploy', 'run: npm run up'),
    '  win:\n    runs-on: windows-latest\n    steps: [run: npm run win]\n',
  ];
  const proposals = await proposalsFor(treeOf({ ...npm({ test: 'x' }), ...workflow(jobs.join('')) }));
  expect(proposals).toMatchObject([
    {
      gate: ['npm run build', 'npm test', 'cd web && npx tsc', './scripts/check.sh'],
      source: '.github/workflows/ci.yml',
    },
    { gate: ['npm run test'], source: 'package.json' },
  ]);
  expect(await first({ ...npm({ test: 'x' }), ...workflow(jobs[0], 'schedule') })).toMatchObject({
    source: 'package.json',
  });
});

it("GitLab's jobs are read through what they extend, and tests that the CI hides are added", async () => {
  const pipeline =
    '.lint: { script: [cargo fmt] }\nformat: { extends: .lint }\nship: { stage: deploy, script: [cargo build] }';
  expect((await first({ 'Cargo.toml': '', '.gitlab-ci.yml': pipeline })).gate).toEqual([
    'cargo fmt --check',
    'cargo test',
  ]);
});

const PYTHON = { 'setup.py': '', 'tests/test_a.py': '' };
const VENV = '. .venv/bin/activate && ';
const steps = (...commands) => workflow(job('ci', ...commands.map((command) => `run: ${JSON.stringify(command)}`)));

it('takes the linters of the environments that the CI has tox run', async () => {
  const tox = [
    '[tox]\nenvlist =\n  lint, py{311,312}',
    '[testenv]\nsetenv =\n  SLOW = 1\n  DIR = {envdir}\ncommands = pytest {posargs}',
    '[testenv:lint]\ndeps = flake8-bugbear\ncommands =\n  flake8 \\\n    {posargs:src}\n  py312: pylint src\n  black {toxinidir}',
    '[testenv:types]\ndeps = -r types.txt\ncommands = mypy src {posargs}',
    '[testenv:format]\ndeps = ruff\ncommands = ruff format',
  ];
  const files = { ...PYTHON, 'src/a.py': '', 'tox.ini': tox.join('\n\n').replaceAll('\n', '\r\n') };
  expect(await first({ ...files, ...steps('tox', 'tox -e types') })).toMatchObject({
    setup: [
      expect.anything(),
      '.venv/bin/pip install flake8-bugbear -rtypes.txt',
      '.venv/bin/pip install -e . flake8 mypy pytest',
    ],
    gate: ['flake8 src', 'mypy src', 'env SLOW=1 pytest'].map((command) => VENV + command),
  });
  expect((await first({ ...files, ...steps('pip install tox') })).gate).toEqual([`${VENV}env SLOW=1 pytest`]);
});

const NOXFILE = `import nox

@nox.session(
    python=["3.12", "3.13"],
)
def tests(session):
    session.install("-e", ".")
    session.install("--only-binary", "numpy", "pretend>=1")
    session.run("pytest", *files)

@nox.session(name="style-check")
def style(
    session: nox.Session,
) -> None:
    """Check the style."""
    session.install(".[lint, test]", "-r", "lint.txt")

    session.run(
        'ruff',
        'format',
        'my src',
        *session.posargs,
    )
    session.run("flake8", *PATHS)
    session.run("flake8", f"{ROOT}/src")
    if session.posargs:
        session.run("pylint", "src")

@nox.session
def oldest(session):
    session.install("pretend==0.1")
    session.run("pytest")

def release(session):
    session.run("isort", ".")

@nox.session(default=False)
def types(session):
    session.install("mypy==1.9")
    session.run("mypy", "src", external=True)
`;
const [STYLE, TYPES] = ["ruff format --check 'my src'", 'mypy src'];

it.each([
  ['nox', '', [STYLE]],
  ['pipx run nox -s style-check types-3.12', '', [STYLE, TYPES]],
  ['python -m nox --session "types"', '', [TYPES]],
  ['nox --error-on-missing-interpreters', 'nox.options.sessions = [\n    "types",\n]\n', [TYPES]],
  ['nox -s tests', '', []],
  ['nox --list', '', []],
  ['pip install nox', '', []],
])('takes the linters of the sessions that `%s` runs', async (call, options, linters) => {
  const files = { ...PYTHON, 'noxfile.py': (options + NOXFILE).replaceAll('\n', '\r\n'), ...steps(call) };
  expect((await first(files)).gate).toEqual([...linters, 'pytest'].map((command) => VENV + command));
});

it("installs what nox's sessions install", async () => {
  const files = { ...PYTHON, 'noxfile.py': NOXFILE, ...steps('nox -s tests-$PYTHON oldest style-check types') };
  expect((await first(files)).setup.slice(1)).toEqual([
    ".venv/bin/pip install '-e.[lint,test]' -rlint.txt 'mypy==1.9'",
    ".venv/bin/pip install -e . 'pretend>=1' ruff mypy pytest",
  ]);
});

it.each([
  ['scripts/test', PYTHON, `${VENV}scripts/test`],
  ['source venv/bin/activate\nmake black-test', PYTHON, `${VENV}make black-test`],
  ['source $VENV\nmake test', { ...PYTHON, 'poetry.lock': '' }, 'poetry run make test'],
  ['uv run bash scripts/test.sh', { ...PYTHON, 'uv.lock': '' }, 'uv run --no-sync bash scripts/test.sh'],
  ['cd web && make test', PYTHON, 'cd web && make test'],
  ['make test', { 'go.mod': '', 'requirements.txt': '', 'plot.py': '' }, 'make test'],
])("the repository's own %j finds the tools that set-up installs", async (script, files, command) => {
  expect((await first({ ...files, ...steps(script) })).gate).toEqual([command]);
});

it.each([
  ['pyproject.toml', '[tool.pdm.dev-dependencies]\ntest = ["flask", "-e file:///x"]\ndoc = ["furo"]'],
  ['pyproject.toml', '[tool.hatch.envs.test]\ndependencies = ["flask", "x @ {root:uri}/x"]'],
  ['hatch.toml', '[envs.hatch-test]\nextra-dependencies = ["flask"]\n[envs.docs]\ndependencies = ["furo"]'],
])('installs what %s lists for the tests: %#', async (file, text) => {
  expect((await first({ ...PYTHON, [file]: text })).setup.at(-1)).toBe('.venv/bin/pip install -e . flask pytest');
});

it.each([
  ['build-release.yml', 'pull_request', true],
  ['test_and_publish.yaml', 'pull_request', true],
  ['build-release.yml', 'push', false],
  ['build-docs.yml', 'pull_request', false],
  ['release.yml', 'pull_request', false],
])('the workflow %s on %s checks a change: %s', async (name, on, checks) => {
  const [text] = Object.values(workflow(job('types', 'run: mypy .') + job('release', 'run: pytest dist'), on));
  const { gate } = await first({ ...PYTHON, [`.github/workflows/${name}`]: text });
  expect(gate).toEqual([...(checks ? [`${VENV}mypy .`] : []), `${VENV}pytest`]);
});

it.each([
  ["matrix.os == 'ubuntu-latest'", true],
  ["runner.os != 'Windows' && matrix.python == '3.13'", true],
  ["matrix.os == 'ubuntu-latest' && github.event_name == 'schedule'", false],
  ['failure()', false],
])('takes the linters, and never the tests, of a step that runs if %s: %s', async (condition, taken) => {
  const step = JSON.stringify({ if: condition, run: 'mypy .\nscripts/check\npytest -m slow' });
  const files = { ...PYTHON, ...workflow(job('ci', 'run: python -m pytest -vv', step)) };
  const linters = ['mypy .', 'scripts/check'];
  const { gate } = await first(files);
  expect(gate).toEqual(['python -m pytest -vv', ...(taken ? linters : [])].map((command) => VENV + command));
  expect(await checksNotTaken(treeOf(files), gate)).toEqual([...(taken ? [] : linters), 'pytest -m slow']);
});

it("lists the linters of a job on Rust's nightly, and not its tests", async () => {
  const nightly = job('next', 'uses: dtolnay/rust-toolchain@nightly', 'run: cargo fmt --check', 'run: cargo test -p a');
  const files = { 'Cargo.toml': '', ...workflow(job('test', 'run: cargo test --lib') + nightly) };
  const { gate } = await first(files);
  expect([gate, await checksNotTaken(treeOf(files), gate)]).toEqual([['cargo test --lib'], ['cargo fmt --check']]);
});

it('lists tests that the CI runs through pipx as not taken', async () => {
  const tree = treeOf({ ...PYTHON, ...steps('pipx install nox', 'pipx run nox -s property_tests') });
  expect(await checksNotTaken(tree, [`${VENV}pytest`])).toEqual(['pipx run nox -s property_tests']);
});

it.each([
  ['lints them', PYTHON, ['ruff check src tests', 'tox'], [`${VENV}ruff check src tests`, `${VENV}pytest`]],
  ['builds them', { 'Cargo.toml': '' }, ['cargo test --no-run'], ['cargo test --no-run', 'cargo test']],
  [
    'checks their types',
    npm({ test: 'x', 'test:types': 'tsc' }),
    ['npm run test:types'],
    ['npm run test:types', 'npm run test'],
  ],
  ['takes the latest linter', npm({ test: 'x' }), ['npx oxlint@latest'], ['npx oxlint@latest', 'npm run test']],
  [
    'hides their failure',
    { 'go.mod': '' },
    ['go vet ./...', 'go test ./... | tee log'],
    ['go vet ./...', 'go test ./...'],
  ],
  [
    'ignores their failure',
    PYTHON,
    ['flake8', 'pytest -x || true'],
    [`${VENV}flake8 --extend-exclude .venv`, `${VENV}pytest`],
  ],
  [
    'lints the whole folder',
    { ...PYTHON, '.flake8': '[flake8]\nextend-exclude =\n  build,  # made\n  docs/*,\n' },
    ['flake8 . --max-line-length 100 && black --check tests'],
    [
      `${VENV}flake8 --extend-exclude '.venv,build,docs/*' . --max-line-length 100 && black --check tests`,
      `${VENV}pytest`,
    ],
  ],
  ['runs the benchmarks of one package', { 'go.mod': '' }, ['go test -bench=. ./p'], ['go vet ./...', 'go test ./...']],
  ['runs only benchmarks', { 'go.mod': '' }, ['go test -bench=. -test.run=X ./...'], ['go vet ./...', 'go test ./...']],
  ['runs benchmarks with them', { 'go.mod': '' }, ['go test -race -bench . -benchmem ./...'], ['go test -race ./...']],
  [
    'makes a `check` that lints',
    { ...PYTHON, Makefile: 'check:\n\truff check' },
    ['make check'],
    [`${VENV}make check`, `${VENV}pytest`],
  ],
  [
    'names a variable for `make test`',
    { Makefile: 'test:\n\tx' },
    ['make lint', 'make test CC=$CC'],
    ['make lint', 'make test'],
  ],
])('the gate runs the tests where the CI only %s', async (_, files, commands, gate) => {
  expect(await first({ ...files, ...steps(...commands) })).toMatchObject({ gate, required: gate.slice(-1) });
});

it('all the tests are tried where only a few of those in the CI can run here', async () => {
  const gateOf = async (...commands) => first({ 'go.mod': '', ...steps(...commands) });
  expect(await gateOf('go test ./cli', 'go test -tags $TAGS ./...')).toMatchObject({
    gate: ['go test ./cli', 'go test ./...'],
    required: ['go test ./cli'],
  });
  expect((await gateOf('go test ./cli')).gate).toEqual(['go test ./cli']);
  expect((await gateOf('go test -v -race ./...', 'go test -tags $TAGS ./...')).gate).toEqual([
    'go test -v -race ./...',
  ]);
});

it('where the tests fail, no proposal without them is left to fall back on', async () => {
  const gatesOf = async (Makefile) => (await proposalsFor(treeOf({ ...PYTHON, Makefile }))).map(({ gate }) => gate);
  expect(await gatesOf('check:\n\truff check')).toEqual([[`${VENV}pytest`]]);
  expect((await gatesOf('check:\n\truff check\ntest:\n\tx'))[1]).toEqual([`${VENV}make check`, `${VENV}make test`]);
  expect((await gatesOf('check: test\n\truff check\ntest:\n\tpytest'))[1]).toEqual([`${VENV}make check`]);
});

it.each([
  ['ruff check', 'uv sync --frozen --extra typing --group lint --group test'],
  ['pytest', 'uv sync --frozen --group test'],
])("uv installs the linters' groups only where the CI lints: %s", async (command, setup) => {
  const project = '[project.optional-dependencies]\ntyping = []\n[dependency-groups]\nlint = []\ndocs = []\ntest = []';
  const files = { ...PYTHON, 'pyproject.toml': project, 'uv.lock': '', ...steps(`uv run ${command}`) };
  expect((await first(files)).setup).toEqual([setup]);
});

const TOX_TOML = `env_list = ["3.12", "lint"]
[env_run_base]
deps = ["mock>=4"]
dependency_groups = ["unit"]
set_env = { SLOW = "1", DIR = "{env_dir}", HOME = { replace = "env", name = "HOME" } }
[env.lint]
extras = ["style"]
commands = [
  ["ruff", "check", { replace = "posargs", default = ["my src"], extend = true }],
  ["mypy", "{posargs:src}"],
  ["pylint", { replace = "env", name = "DIR" }],
]
[env.format]
commands = [["black", "."]]
`;
const TOX_INI = `[tox]
envlist = lint
[testenv]
deps = mock>=4
dependency_groups = unit
setenv = SLOW=1
[testenv:lint]
extras = style
commands =
  ruff check 'my src'
  mypy src
`;
const GROUPS =
  '[dependency-groups]\nunit = ["trio", { include-group = "more" }]\nmore = ["anyio", { include-group = "unit" }]\n';

it.each([
  ['tox.ini', TOX_INI],
  ['setup.cfg', TOX_INI.replace('[tox]', '[tox:tox]')],
  ['pyproject.toml', `[tool.tox]\nlegacy_tox_ini = """\n${TOX_INI.replace(/^/gm, '    ')}"""`],
  ['pyproject.toml', `[tool.tox]\n${TOX_TOML.replace(/^\[/gm, '[tool.tox.')}`],
  ['tox.toml', TOX_TOML],
])("tox's settings mean the same in %s: %#", async (file, text) => {
  const files = { ...PYTHON, ...steps('tox'), 'pyproject.toml': `[project]\n${GROUPS}` };
  expect(await first({ ...files, [file]: (files[file] ?? '') + text })).toMatchObject({
    setup: [
      expect.anything(),
      ".venv/bin/pip install '-e.[style]'",
      ".venv/bin/pip install -e . 'mock>=4' trio anyio ruff mypy pytest",
    ],
    gate: ["ruff check 'my src'", 'mypy src', 'env SLOW=1 pytest'].map((command) => VENV + command),
    source: expect.stringContaining(file),
  });
});

it.each([
  ['test = ["flask", { include-group = "base" }]\ndev = [{ include-group = "docs" }]', 'flask trio'],
  ['dev = [{ include-group = "base" }]', 'trio'],
])('installs the groups that the tests need, with those that they include: %#', async (groups, packages) => {
  const project = `[project]\n[dependency-groups]\nbase = ["trio"]\ndocs = ["furo"]\n${groups}`;
  const { setup } = await first({ ...PYTHON, 'pyproject.toml': project });
  expect(setup.at(-1)).toBe(`.venv/bin/pip install -e . ${packages} pytest`);
});

it.each([
  ['make', { Makefile: 'lint:\n\tgo vet\nci: unit\nunit:\n\tgo test ./...\ntest: unit' }],
  [
    'just',
    { Justfile: 'lint:\n  go vet\nci: unit\n_unit *args:\n  @go test {{args}}\nalias unit := _unit\ntest: unit' },
  ],
  ['task', { 'Taskfile.yml': 'tasks: {lint: go vet, ci: {deps: [unit]}, unit: [go test], test: [{task: unit}]}' }],
])("takes what the CI has %s check, and falls back on the CI's linters and the usual tests", async (program, files) => {
  const others = ['--version', 'setup', 'rpm VERSION=2', 'debian-packages', 'docker-image'];
  const ci = steps(...[...others, 'lint', 'ci'].map((task) => `${program} ${task}`));
  const proposals = await proposalsFor(treeOf({ 'go.mod': '', ...files, ...ci }));
  expect(proposals.map(({ gate, required }) => [gate, required])).toEqual([
    [[`${program} lint`, `${program} ci`], [`${program} ci`]],
    [[`${program} lint`, 'go vet ./...', 'go test ./...'], ['go test ./...']],
    [['go vet ./...', 'go test ./...'], ['go test ./...']],
    [[`${program} test`], [`${program} test`]],
  ]);
  expect(proposals.at(-1).source).toBe(Object.keys(files)[0]);
});

it('tells what runs tests from what only mentions them', async () => {
  const tree = treeOf({
    ...npm({ ci: 'npm run unit', unit: 'c8 mocha', loop: 'npm run loop' }),
    Makefile: 'cover:\n\t@go test .',
  });
  const run = [
    ...[
      'npm t',
      'npm run ci',
      'pnpm --filter web test:unit',
      'yarn workspace web test',
      'npx vitest@4 run',
      'node --test',
    ],
    ...['coverage run -m unittest', 'uv run pytest', 'python runtests.py', 'python manage.py test'],
    ...['cargo +stable nextest run', 'make cover', './mvnw -B package', './gradlew :app:check', 'bundle exec rake'],
    ...['sh ci/run-tests.sh', 'scripts/test', 'ctest --test-dir build', 'mix test', 'hatch test', 'pdm run test'],
  ];
  const others = [
    ...[
      'npm run loop',
      'npm run build:test',
      'yarn eslint test',
      'npm i -g jest',
      'node test/check-size.js',
      'node smoke-test.js',
    ],
    ...[
      'mypy tests',
      'pytest --collect-only',
      'pip install pytest',
      'cargo build -p test-utils',
      'cargo clippy --tests',
    ],
    ...["go test -run='^$' ./...", 'mvn test-compile', 'mvn package -DskipTests', './gradlew build -x test'],
  ];
  const answers = await Promise.all([...run, ...others].map((command) => runsTests(command, tree)));
  expect([...run, ...others].filter((_, nth) => answers[nth])).toEqual(run);
});

it('a makefile that calls itself is read once for each of its commands', async () => {
  const tree = treeOf({ Makefile: `%.o:\n${'abcdef'.replace(/./g, '\t$(MAKE) $&\n')}` });
  const read = vi.spyOn(tree, 'read');
  expect(await runsTests('make', tree)).toBe(false);
  expect(read).toHaveBeenCalledTimes(7);
});

it('a benchmark is neither a check nor the product, and a folder named `context` is', async () => {
  const jobs =
    job('test', 'run: npm test', 'run: npm run bench', 'run: npm run test:context') +
    job('benchmark', 'run: node b.js');
  expect((await first({ ...npm({ test: 'x' }), ...workflow(jobs) })).gate).toEqual([
    'npm test',
    'npm run test:context',
  ]);
  const sizes = { 'go.mod': 1, 'benchmarks/a.go': 9, 'context/a.go': 3, 'a.go': 2 };
  expect(await mainSources(treeOf(sizes), (path) => sizes[path], 2)).toEqual(['context/a.go', 'a.go']);
});

it.each([
  ['django', [], 'python manage.py test'],
  ['django', ['./manage.py migrate', './manage.py test --parallel'], './manage.py test --parallel'],
  ['pytest-django', [], 'pytest shop/tests.py'],
])('a site that requires %s, with %j in its CI, is tested by %s', async (requirement, commands, test) => {
  const files = { 'manage.py': '', 'shop/tests.py': '', 'requirements.txt': requirement, ...steps(...commands) };
  expect((await first(files)).gate).toEqual([VENV + test]);
});

it.each([
  ['{ run: npm test, working-directory: web }', 'cd web && npm test'],
  ['run: cd web && npm test', 'cd web && npm test'],
  ['run: cd web && npm ci && npm test', 'cd web && npm run test'],
])('a front end beside a server is set up and tested where the CI has `%s`', async (step, test) => {
  const files = { 'go.mod': '', 'web/package.json': npm({ test: 'x' })['package.json'], 'web/package-lock.json': '' };
  expect(await first({ ...files, ...workflow(job('ci', 'run: go test ./...', step)) })).toMatchObject({
    setup: ['go mod download', 'cd web && npm ci'],
    gate: ['go test ./...', test],
  });
});

it('a package in a folder is installed by itself only if it has a lock file', async () => {
  const files = {
    ...npm({ test: 'x' }),
    'apps/a/package.json': '{}',
    ...steps('npm test', 'cd apps/a && npm run e2e'),
  };
  const root = 'npm install --no-package-lock';
  expect((await first(files)).setup).toEqual([root]);
  expect((await first({ ...files, 'apps/a/package-lock.json': '' })).setup).toEqual([root, 'cd apps/a && npm ci']);
});

it.each([[{}], [steps('go test ./...')]])("Go's modules inside another are tested too: %#", async (ci) => {
  const folders = ['', 'v2/', 'contrib/redis/', 'examples/hello/', 'internal/testdata/a/', 'e2e/'];
  const tested = Object.fromEntries(folders.flatMap((at) => ['go.mod', 'a_test.go'].map((name) => [at + name, ''])));
  expect((await first({ ...tested, 'untested/go.mod': '', ...ci })).required).toEqual(
    ['', 'cd v2 && ', 'cd contrib/redis && '].map((entering) => `${entering}go test ./...`),
  );
});

it('a check that is taken in one folder is listed as not taken in another', async () => {
  const files = { 'go.mod': '', 'e2e/go.mod': '', ...steps('go test ./...', 'cd e2e && go test ./...') };
  expect(await checksNotTaken(treeOf(files), ['go test ./...'])).toEqual(['cd e2e && go test ./...']);
});

it('a folder of end-to-end tests is not set up', async () => {
  const files = { 'go.mod': '', 'e2e/Cargo.toml': '', ...steps('go test ./...', 'cd e2e && cargo test') };
  expect(await first(files)).toMatchObject({ setup: ['go mod download'], gate: ['go test ./...'] });
});

it('no check is taken twice, and nothing that installs or only sounds like a check is taken', async () => {
  const others = [
    'npx nx-cloud start-ci-run',
    'npm  add ./a.tgz',
    'npm exec playwright install',
    'yarn playwright install',
    'yarn install:all',
    'yarn version:bump',
  ];
  const files = {
    ...npm({ lint: 'x', test: 'x' }),
    'yarn.lock': '',
    ...steps(...others, 'yarn lint', 'yarn ci:spell'),
  };
  expect((await first(files)).gate).toEqual(['yarn lint', 'yarn ci:spell', 'yarn run test']);
});

it('Maven is not taken where it skips the tests', async () => {
  const files = { 'pom.xml': '', ...steps('mvn verify -Dmaven.test.skip -pl !test-data', 'mvn -B verify -Dgpg.skip') };
  expect((await first(files)).gate).toEqual(['mvn -B verify -Dgpg.skip']);
});

it('CMake goes before a makefile, with the options that the CI always has on', async () => {
  const options = ['UTILS', 'VALGRIND', 'LOCALES'].map((name) => `option(${name} "" OFF)\n`).join('');
  const script = 'run: "if true; then cmake -DUTILS=ON -DLOCALES=ON; else cmake -DUTILS=ON -DLOCALES=OFF; fi"';
  const files = {
    'CMakeLists.txt': `${options}enable_testing()`,
    Makefile: 'test:',
    ...workflow(job('linux', script)),
  };
  expect(await first(files)).toMatchObject({
    setup: ['cmake -S . -B build -DUTILS=ON'],
    gate: ['cmake --build build', expect.stringContaining('ctest')],
  });
});

it.each([
  [{ lint: 'eslint --fix .', 'lint:check': 'eslint .' }, 'npm run lint:check'],
  [{ lint: 'eslint . --fix && prettier -w src' }, `${LOCAL}eslint . && prettier --check src`],
  [{ lint: 'npm run format && tsc', format: 'biome check --write' }, `${LOCAL}biome check && tsc`],
])('a linter is taken in its checking form: %o', async (scripts, command) => {
  expect((await first(npm(scripts))).gate).toEqual([command]);
});

it('a repository with nothing to run has no proposal', async () => {
  expect(await proposalsFor(treeOf({ ...npm({ test: 'echo no test specified' }), '.gitlab-ci.yml': '{' }))).toEqual([]);
});

it("the files to break are the product's largest", async () => {
  const sizes = { 'go.mod': 9, 'a.go': 1, 'b.go': 3, 'c.go': 2, 'b_test.go': 9, 'vendor/x.go': 9, 'site.js': 9 };
  expect(await mainSources(treeOf(sizes), (path) => sizes[path], 2)).toEqual(['b.go', 'c.go']);
});

it('a Java package named `example` is the product, and a folder of examples is not', async () => {
  const source = 'src/main/java/com/example/Shop.java';
  const files = { 'pom.xml': '', [source]: '', [`examples/${source}`]: '' };
  expect(await mainSources(treeOf(files), () => 1, 2)).toEqual([source]);
});

it.each([
  [{ '.nvmrc': 'v22.3.0\r\n' }, 'v22.9.1', null],
  [{ '.nvmrc': '22' }, 'v20.19.0', '.nvmrc asks for Node 22, and this host has 20.19.0.'],
  [{ 'go.mod': 'go 1.24.1' }, 'go1.23.4', 'go.mod asks for Go >=1.24.1, and this host has 1.23.4.'],
  [{ '.tool-versions': 'java temurin-21.0.2' }, 'openjdk version "21.0.5"', null],
  [
    { 'pyproject.toml': 'requires-python = ">=3.12"' },
    null,
    'pyproject.toml asks for Python >=3.12, and this host has none that runs.',
  ],
])('the pin in %o is held against %s', async (files, printed, problem) => {
  expect((await pinsOf(treeOf(files))).map((pin) => pinProblem(pin, printed))).toEqual([problem]);
});

it('nothing that ships is taken for a check, whatever its job is called', async () => {
  const jobs = [
    job('test', 'run: npm test', 'run: npx tsc', 'run: npx chromatic', 'run: npm run semantic-release'),
    job('npm-publish', 'run: npm run one'),
    `${job('last', 'run: npm run two')}    if: github.ref == 'refs/heads/main'\n`,
  ];
  const { gate } = await first({ ...npm({ test: 'x' }), ...workflow(jobs.join('')) });
  expect(gate).toEqual(['npm test', 'npx tsc']);
});

it.each([
  ['npm run lint -- --fix', 'npm run lint'],
  ['next lint --fix && tsc', 'next lint && tsc'],
  ['biome check --write --unsafe .', 'biome check .'],
  ['ruff check --fix --unsafe-fixes', 'ruff check'],
])('`%s` only reports', (mending, checking) => {
  expect(checkingForm(mending)).toBe(checking);
});

it.each([
  ['sh: 1: pnpm: not found', '`pnpm` is not installed'],
  ['ci/test.sh: line 3: uv: command not found', '`uv` is not installed'],
  ['make[1]: cmake: No such file or directory', '`cmake` is not installed'],
  ['/usr/bin/env: ‘python’: No such file or directory', '`python` is not installed'],
  ['npm error code E401', 'a server refused the request'],
  [`ProxyError: 403 Forbidden\n${refusals.host('a.test:80')}`, 'the sandbox refused a connection to a.test:80'],
  ['    store_test.go:9: user: not found', undefined],
  ['sh: 1: ./scripts/test: not found', undefined],
])('the cause of "%s" is %s', (tail, cause) => {
  expect(causeOf({ name: 'x', tail } as Failure)?.text).toBe(cause);
});

it.each([
  [PYTHON, '{ uses: astral-sh/ruff-action@v3 }', `${VENV}ruff check .`],
  [PYTHON, '{ uses: astral-sh/ruff-action@v3, with: { args: format, src: lib } }', `${VENV}ruff format --check lib`],
  [PYTHON, '{ uses: psf/black@stable }', `${VENV}black --check --diff .`],
  [
    { 'go.mod': '' },
    '{ uses: golangci/golangci-lint-action@v6, with: { args: -v, working-directory: ./ } }',
    'golangci-lint run -v',
  ],
  [
    { 'Cargo.toml': '' },
    '{ uses: actions-rs/cargo@v1, with: { command: fmt, args: --all } }',
    'cargo fmt --check --all',
  ],
  [{ 'Cargo.toml': '' }, '{ uses: actions-rs/cargo@v1, with: { command: fmt, toolchain: nightly } }', 'cargo test'],
  [{ 'Cargo.toml': '' }, '{ uses: actions-rs/cargo@v1, with: { command: check, toolchain: stable } }', 'cargo check'],
  [{ 'go.mod': '' }, '{ uses: golangci/golangci-lint-action@v6, if: failure() }', 'go vet ./...'],
  [{ 'go.mod': '' }, '{ uses: golangci/golangci-lint-action@v6, if: matrix.lint }', 'golangci-lint run'],
])('an action that only runs a tool is read as its command: %#', async (files, step, command) => {
  expect((await first({ ...files, ...workflow(job('lint', step)) })).gate[0]).toBe(command);
});

it("a Python linter gets the CI's version", async () => {
  const steps = [
    "{ uses: psf/black@stable, with: { version: '~= 24.0' } }",
    '{ uses: astral-sh/ruff-action@v3, with: { version: 0.3.0, args: --version } }',
    'run: pip install ruff==0.4.1 mypy==1.0 pytest-flake8==1.1',
    'run: ruff check',
  ];
  const { setup, gate } = await first({ ...PYTHON, ...workflow(job('lint', ...steps)) });
  expect(gate.filter((command) => command.includes('ruff'))).toEqual([`${VENV}ruff check`]);
  expect(setup[1]).toBe(".venv/bin/pip install 'black~=24.0' 'ruff==0.4.1'");
});

it("the CI's checks that the gate lacks are listed, and its other lines are not", async () => {
  const lines = [
    'pip install nox ruff',
    'echo lint',
    'ruff --version',
    'ruff check .',
    'nox -s lint',
    'shellcheck *.sh',
    'pytest -v',
    'mypy src | tee log',
  ];
  const files = { ...PYTHON, ...workflow(job('ci', ...lines.map((line) => `run: ${line}`))) };
  const { gate } = await first(files);
  expect(await checksNotTaken(treeOf(files), gate)).toEqual(['nox -s lint', 'shellcheck *.sh', 'mypy src | tee log']);
});
