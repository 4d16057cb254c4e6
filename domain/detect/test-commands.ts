// Whether a command runs tests. One that only builds or lints them, as `ruff check tests` does, must not pass for that.
import { parse as parsePath } from 'pathe';
import { makeRun } from '../gate/make.ts';
import { scriptCallIn, scriptsIn } from '../gate/package-scripts.ts';
import { dataIn } from '../gate/part.ts';
import { commandsIn, commandsWithin, programOf } from '../gate/shell.ts';
import { taskRun } from '../gate/task-runners.ts';
import type { Tree } from '../gate/tree.ts';

const RUNNER = /^(pytest|unittest|tox|nox|jest|vitest|mocha|ava|tap|tape|uvu|borp|ctest|rspec|gotestsum)$/;
const NO_RUN =
  / (--version|--no-run|--collect-only|--co|--listTests|-DskipTests|-Dmaven\.test\.skip|-x test|-run[= ]\^\$)( |=true|$)/;
const INSTALLS = /\b(pip[x3]?|uv|uv tool|poetry|conda|cargo|brew) (b?install|add)\b/;
const LINTS =
  /(?<![\w/.$-])([\w-]*lint|(type-?|static|shell|spell)?check|(go)?fmt|format|vet|clippy|tsc|prettier|biome|ruff|mypy|flake8|black|isort|pyright|rubocop|pre-commit)(?![\w/.=-])/;
const LINT_SCRIPT = /^((ba)?sh )?[\w.-]*(\/[\w.-]+)*\/(lint|check)(\.sh)?$/;
const PREPARES = /^(#|echo |name=)|\b(install|add|i|get|curl|wget|git|pip check)\b|--version/;
const TEST_TASK = /(^|[:_-])((unit|run)?tests?|specs?)($|[:_-])/;
const OTHER_TASK = /lint|type|format|fmt|prettier|style|build|compile|size|dts|tsd|doc|spell|smoke|install|setup|deps/;
/** An option whose value is the name of a package or a folder. */
const NAMES_A_PART = /^(-p|--package|-F|--filter|-w|--workspace|workspace|-C|--dir|--prefix|-pl|--projects)$/;
/** These change how tests are run or reported, and leave none out. */
const KEEPS_ALL =
  /^(run|clean|-[vqB]+|-race|-cover.*|--(verbose|quiet|cov.*|locked|all|all-features|workspace|batch-mode|no-.*(progress|daemon|fast)))$/;

const isTestTask = (name = ''): boolean => TEST_TASK.test(name) && !OTHER_TASK.test(name);

const operandsOf = (args: string[]): string[] =>
  args.filter((word, at) => !/^([-+]|(run|workspace)$)/.test(word) && !NAMES_A_PART.test(args[at - 1] ?? ''));

function isTestRun([first = '', ...args]: string[]): boolean {
  const [program, operands] = [programOf(first), operandsOf(args)];
  const [task = ''] = operands;
  if (/(^|[ /])manage\.py test\b/.test([first, ...operands].join(' '))) return true;
  if (/^mvnw?$/.test(program)) return operands.some((phase) => /^(test|package|verify|install)$/.test(phase));
  if (/^gradlew?$/.test(program)) return operands.some((name) => /(^|:)(test|check|build|\w+Test)$/.test(name));
  if (/^(g?make|just|task|turbo|nx|lerna)$/.test(program)) return operands.some(isTestTask);
  if (program === 'rake') return !task || operands.some(isTestTask);
  if (/^(npm|pnpm|yarn|bun|deno|go|cargo|mix|playwright|hatch|pdm)$/.test(program))
    return isTestTask(task) || /^(t|nextest)$/.test(task);
  if (/^(python[\d.]*|node|(ba)?sh)$/.test(program))
    return args.includes('--test') || RUNNER.test(task) || isTestTask(parsePath(task).name);
  return RUNNER.test(program) || (first.includes('/') && isTestTask(parsePath(program).name));
}

/** The scripts of the manifest, or the recipes of make, just or task, that a command runs. */
async function scriptsRunBy(words: string[], tree: Tree): Promise<string[]> {
  if (programOf(words[0]) === 'make') return makeRun(await tree.read('Makefile'), operandsOf(words.slice(1))).recipes;
  const tasks = await taskRun(words, tree, ['']);
  if (tasks) return tasks.scripts.map(({ script }) => script);
  const names = scriptCallIn(words)?.names ?? [];
  if (names.length === 0) return [];
  return Object.values(scriptsIn(dataIn('json', await tree.read('package.json')) ?? {}, names));
}

/** `tree` has its root at the folder that the script runs in. */
export async function runsTests(script: string, tree: Tree, seen = new Set<string>()): Promise<boolean> {
  if (seen.has(script)) return false;
  seen.add(script);
  const commands = commandsIn(script).filter((words) => ![NO_RUN, INSTALLS].some((sign) => sign.test(words.join(' '))));
  for (const words of commands.flatMap((command) => [command, ...commandsWithin(command)])) {
    if (isTestRun(words)) return true;
    for (const inner of await scriptsRunBy(words, tree)) if (await runsTests(inner, tree, seen)) return true;
  }
  return false;
}

/** By its words alone, so it may be wrong. */
export const lints = (line: string): boolean => (LINTS.test(line) && !PREPARES.test(line)) || LINT_SCRIPT.test(line);

export function doTheSame(one: string, other: string): boolean {
  const essence = (command: string): string =>
    `${command
      .replace(/\bpython3? -m /, '')
      .split(' ')
      .filter((word) => !KEEPS_ALL.test(word))}`;
  return essence(one) === essence(other);
}
