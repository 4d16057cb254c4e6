import { type Data, dataIn, valueAt } from '../gate/part.ts';
import type { Tree } from '../gate/tree.ts';
import { shellWord } from '../text/commands.ts';
import { checkingForm, type Detector, isOwnScript } from './build.ts';
import { LINTERS, mergedEnvironments } from './environments.ts';
import { flake8Form } from './flake8.ts';
import { dependencyGroup } from './tox.ts';

const MANIFESTS = ['pyproject.toml', 'setup.py', 'setup.cfg', 'requirements.txt'];
const CHECKS = new RegExp(String.raw`^(python3? -m )?(pytest|unittest|coverage run|${LINTERS})\b`);
const PINNED_LINTERS = new RegExp(String.raw`(?<=\binstall .*(?<![\w-]))(${LINTERS})[=~]=\d[\w.*]*`, 'g');
const DJANGO_TESTS = /^(python3? |\.\/)manage\.py test\b/;
const FOR_TESTS = /^(tests?|testing|dev)$/;
const PDM_GROUPS = ['tool', 'pdm', 'dev-dependencies'];
/** Not an option, nor with a substitution that only PDM or Hatch can make. */
const REQUIREMENT = /^\w[^{]*$/;

const packageOf = (requirement: string): string => requirement.replace(/ *[=~<>!].*/, '');
const REQUIREMENTS =
  /^((test|dev)s?[-_]requirements|requirements([-_/](tests?|testing|dev))?|tests?\/requirements)\.txt$/;
const IN_VENV = '. .venv/bin/activate && ';

export const python: Detector = async (tree, ci) => {
  const manifest = MANIFESTS.find((file) => tree.paths.includes(file));
  if (!manifest || !tree.paths.some((path) => path.endsWith('.py'))) return null;
  const project = dataIn('toml', await tree.read('pyproject.toml')) ?? {};
  const tools = ci.commands.flatMap(
    ({ command }) => /^\w+(?<!unittest)/.exec(CHECKS.exec(command)?.[2] ?? '')?.[0] ?? [],
  );
  const { forTests, forLinters, variables } = await mergedEnvironments(tree, ci.text);
  // Another version of a formatter wants another layout than the CI does.
  const pins = (ci.text.match(PINNED_LINTERS) ?? []).filter((pin) => tools.includes(packageOf(pin)));
  // pip refuses two versions of one package.
  const linters = new Map([...forLinters, ...pins].map((pin) => [packageOf(pin), pin]));
  const { setup, prefix, runner } = await environmentOf(tree, project, [...forTests, ...tools], [...linters.values()]);
  const tests = tree.paths.filter((path) => /(^|\/)(test[^/]*|[^/]*_test)\.py$/.test(path));
  // pytest does not find a `tests.py` by itself.
  const named = runner === 'pytest' && tests.every((path) => /(^|\/)tests?\.py$/.test(path)) ? tests : [];
  const test = (await testsWithDjango(tree)) ? ['python manage.py test'] : [runner, ...named.map(shellWord)];
  const given = variables.map(([name, value]) => `${name}=${shellWord(value)}`);
  const usual = prefix + [...(given.length > 0 ? ['env', ...given] : []), ...test].join(' ');
  const outsideVenv = await flake8Form(tree);
  return {
    manifest,
    setup,
    lint: [],
    test: tests.length > 0 ? [usual] : [],
    sources: /(?<!(^|\/)(setup|conf|noxfile|manage))\.py$/,
    adopt(command) {
      const bare = command.replace(/^(uv|poetry|pdm) run( --[\w-]+)* /, '');
      // Without tests it may be a stray file among another language's, and get no set-up.
      if (isOwnScript(bare)) return tests.length > 0 ? prefix + bare : null;
      return CHECKS.test(bare) || DJANGO_TESTS.test(bare) ? prefix + outsideVenv(checkingForm(bare)) : null;
    },
  };
};

/** pytest cannot run a Django site's tests without its plug-in. */
async function testsWithDjango({ paths, read }: Tree): Promise<boolean> {
  const lists = paths.filter((path) => MANIFESTS.includes(path) || REQUIREMENTS.test(path));
  return paths.includes('manage.py') && !/pytest[-_]django/i.test((await Promise.all(lists.map(read))).join());
}

const forHatchTests = (settings: unknown): unknown[] =>
  ['default', 'test', 'tests', 'hatch-test'].flatMap((name) =>
    ['dependencies', 'extra-dependencies'].map((key) => valueAt(settings, 'envs', name, key)),
  );

async function environmentOf(tree: Tree, project: Data, tools: string[], forLinters: string[]) {
  const has = (file: string): boolean => tree.paths.includes(file);
  const forTests = (...keys: string[]): string[] =>
    Object.keys(Object(valueAt(project, ...keys))).filter((name) => FOR_TESTS.test(name));
  const [extras, groups] = [forTests('project', 'optional-dependencies'), forTests('dependency-groups')];

  if (has('uv.lock')) {
    const more = [...extras.map((name) => `--extra ${name}`), ...groups.map((name) => `--group ${name}`)];
    const prefix = 'uv run --no-sync ';
    const runner = /^name = "pytest"/m.test(await tree.read('uv.lock')) ? 'pytest' : 'python -m unittest';
    return { setup: [['uv sync --frozen', ...more].join(' ')], prefix, runner };
  }
  if (has('poetry.lock')) return { setup: ['poetry install'], prefix: 'poetry run ', runner: 'pytest' };

  const hatch = dataIn('toml', await tree.read('hatch.toml')) ?? {};
  const grouped = [
    // Beside a group for the tests, what `dev` includes is for other jobs, such as the manual.
    ...groups.map((name) =>
      name === 'dev' && groups.length > 1
        ? valueAt(project, 'dependency-groups', name)
        : dependencyGroup(project, name),
    ),
    ...forTests(...PDM_GROUPS).map((name) => valueAt(project, ...PDM_GROUPS, name)),
    ...[hatch, valueAt(project, 'tool', 'hatch')].flatMap(forHatchTests),
  ].flat();
  const installable = has('setup.py') || project.project || project['build-system'];
  const wanted = [
    ...(installable ? [`-e ${shellWord(extras.length > 0 ? `.[${extras.join()}]` : '.')}`] : []),
    ...tree.paths.filter((path) => REQUIREMENTS.test(path)).map((path) => `-r ${path}`),
    ...[...grouped, ...tools, 'pytest'].flatMap((name) =>
      typeof name === 'string' && REQUIREMENT.test(name) ? shellWord(name) : [],
    ),
  ];
  // tox keeps these apart, so their pins may differ. The later ones win.
  const installs = [forLinters.map(shellWord), wanted].filter(({ length }) => length > 0);
  const setup = [
    'python3 -m venv .venv',
    ...installs.map((each) => `.venv/bin/pip install ${[...new Set(each)].join(' ')}`),
  ];
  return { setup, prefix: IN_VENV, runner: 'pytest' };
}
