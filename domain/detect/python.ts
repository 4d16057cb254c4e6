import { dataIn } from '../gate/part.ts';
import type { Tree } from '../gate/tree.ts';
import { shellWord } from '../text/commands.ts';
import { checkingForm, type Detector, isOwnScript } from './build.ts';
import { LINTERS, mergedEnvironments } from './environments.ts';
import { flake8Form } from './flake8.ts';
import { POETRY, REQUIREMENTS, withPip, withUv } from './python-installers.ts';

const MANIFESTS = ['pyproject.toml', 'setup.py', 'setup.cfg', 'requirements.txt'];
const CHECKS = new RegExp(String.raw`^(python3? -m )?(pytest|unittest|coverage run|${LINTERS})\b`);
const PINNED_LINTERS = new RegExp(String.raw`(?<=\binstall .*(?<![\w-]))(${LINTERS})[=~]=\d[\w.*]*`, 'g');
const DJANGO_TESTS = /^(python3? |\.\/)manage\.py test\b/;

const packageOf = (requirement: string): string => requirement.replace(/ *[=~<>!].*/, '');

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
  const { setup, prefix, runner } = tree.paths.includes('uv.lock')
    ? await withUv(tree, project, ci)
    : tree.paths.includes('poetry.lock')
      ? POETRY
      : await withPip(tree, project, [...forTests, ...tools], [...linters.values()]);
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
