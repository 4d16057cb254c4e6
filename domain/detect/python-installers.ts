// How uv, Poetry or pip makes the virtual environment in which a Python project is checked.
import { type Data, dataIn, valueAt } from '../gate/part.ts';
import type { Tree } from '../gate/tree.ts';
import { shellWord } from '../text/commands.ts';
import type { Ci } from './ci.ts';
import { lints } from './test-commands.ts';
import { dependencyGroup } from './tox.ts';

interface VirtualEnvironment {
  setup: string[];
  /** What runs a command in it. */
  prefix: string;
  runner: string;
}

const FOR_TESTS = /^(tests?|testing|dev)$/;
const FOR_LINTERS = /^(lint(ing|ers)?|typ(e|es|ing)|type-?check|mypy|ruff|checks?|style|format)$/;
const EXTRAS = ['project', 'optional-dependencies'];
const PDM_GROUPS = ['tool', 'pdm', 'dev-dependencies'];
/** Not an option, nor with a substitution that only PDM or Hatch can make. */
const REQUIREMENT = /^\w[^{]*$/;
export const REQUIREMENTS =
  /^((test|dev)s?[-_]requirements|requirements([-_/](tests?|testing|dev))?|tests?\/requirements)\.txt$/;

export const POETRY: VirtualEnvironment = { setup: ['poetry install'], prefix: 'poetry run ', runner: 'pytest' };

const forHatchTests = (settings: unknown): unknown[] =>
  ['default', 'test', 'tests', 'hatch-test'].flatMap((name) =>
    ['dependencies', 'extra-dependencies'].map((key) => valueAt(settings, 'envs', name, key)),
  );

const namesIn = (project: Data, wanted: RegExp[], ...keys: string[]): string[] =>
  Object.keys(Object(valueAt(project, ...keys))).filter((name) => wanted.some((pattern) => pattern.test(name)));

export async function withUv({ read }: Tree, project: Data, ci: Ci): Promise<VirtualEnvironment> {
  const wanted = ci.commands.some(({ command }) => lints(command)) ? [FOR_TESTS, FOR_LINTERS] : [FOR_TESTS];
  const options = [
    ...namesIn(project, wanted, ...EXTRAS).map((name) => `--extra ${name}`),
    ...namesIn(project, wanted, 'dependency-groups').map((name) => `--group ${name}`),
  ];
  const runner = /^name = "pytest"/m.test(await read('uv.lock')) ? 'pytest' : 'python -m unittest';
  return { setup: [['uv sync --frozen', ...options].join(' ')], prefix: 'uv run --no-sync ', runner };
}

export async function withPip(
  tree: Tree,
  project: Data,
  tools: string[],
  forLinters: string[],
): Promise<VirtualEnvironment> {
  const forTests = (...keys: string[]): string[] => namesIn(project, [FOR_TESTS], ...keys);
  const [extras, groups] = [forTests(...EXTRAS), forTests('dependency-groups')];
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
  const installable = tree.paths.includes('setup.py') || project.project || project['build-system'];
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
  return { setup, prefix: '. .venv/bin/activate && ', runner: 'pytest' };
}
