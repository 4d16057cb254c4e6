// The commands that most likely prepare and check a repository. Only a run can tell which are right.

import { taskRun } from '../gate/task-runners.ts';
import { isTest } from '../gate/test-files.ts';
import type { Tree } from '../gate/tree.ts';
import { isOwnScript } from './build.ts';
import { type Ci, type CiCommand, ciOf } from './ci.ts';
import { from, NO_SOURCE, type Placed, placedBuilds, treeBelow, usualChecks, usualTests } from './layout.ts';
import { doTheSame, lints, runsTests } from './test-commands.ts';

export interface Proposal {
  setup: string[];
  gate: string[];
  /** Those of `gate` that are never left out: the tests, and all that the team or its agent chose. */
  required: string[];
  /** Where it was read, such as `.github/workflows/ci.yml`. */
  source: string;
}

const MOST_COMMANDS = 8;
/** A dotfile, a lone test, or one with a role in its name, as in `parse.bench.ts`. */
const BY_NAME = /(^|\/)test\.\w+$|\.[^/]*\.\w+$/;
const ANY_SOURCE = /\.([cm]?[jt]sx?|py|go|rs|java|kt|c|cc|cpp|rb|ex|php|cs|swift)$/;

const unique = (items: string[]): string[] => [...new Set(items)];

const manifestOf = ({ folder, manifest }: Placed): string => (folder ? `${folder}/${manifest}` : manifest);

type Checks = Omit<Proposal, 'setup'>;

/** A command of the CI, as the gate would run it. A script of the repository's own belongs to no build. */
interface Adopted {
  command: string;
  written: CiCommand;
  build?: Placed;
  runsTests: boolean;
}

/** With the tools of the build in its folder on its path, as in the CI. */
const ownScriptIn = (folder: string, command: string, builds: Placed[]): string =>
  builds.map((build) => build.folder === folder && build.adopt(command)).find(Boolean) || command;

async function adoptedFrom(tree: Tree, ci: Ci, builds: Placed[]): Promise<Adopted[]> {
  const adopted: Adopted[] = [];
  for (const written of ci.commands) {
    const { command, folder } = written;
    const isOwn = isOwnScript(command);
    const around = isOwn ? [] : builds.filter((each) => !each.folder || `${folder}/`.startsWith(`${each.folder}/`));
    const build = around.sort((a, b) => b.folder.length - a.folder.length).find((each) => each.adopt(command));
    const taken = isOwn ? ownScriptIn(folder, command, builds) : build?.adopt(command);
    if (!taken) continue;
    const tests = await runsTests(command, treeBelow(tree, folder));
    adopted.push({ command: from(folder, taken), written, build, runsTests: tests });
  }
  return adopted;
}

type Line = Pick<CiCommand, 'command' | 'folder'>;

const linesBeside = (ci: Ci, known: Adopted[]): Line[] =>
  [...ci.commands, ...ci.others].filter(
    ({ command, folder }) => !known.some(({ written }) => command === written.command && folder === written.folder),
  );

/** Whether the CI also runs tests in a way that the gate cannot, so that `known` may be only a few. */
async function hasOtherTests(tree: Tree, ci: Ci, known: Adopted[]): Promise<boolean> {
  for (const { command, folder } of linesBeside(ci, known))
    if (await runsTests(command, treeBelow(tree, folder))) return true;
  return false;
}

/** The CI's checks, with the usual tests where those checks may not run them all. */
async function fromCi(tree: Tree, ci: Ci, builds: Placed[], adopted: Adopted[]): Promise<Checks> {
  const commandsOf = (entries: Adopted[]): string[] => unique(entries.map(({ command }) => command));
  // Tests come first in the count, and keep their place in the order.
  const first = commandsOf([...adopted.filter((entry) => entry.runsTests), ...adopted]).slice(0, MOST_COMMANDS);
  const kept = adopted.filter(({ command }) => first.includes(command));
  const tests = kept.filter((entry) => entry.runsTests);

  const isTested = (build: Placed): boolean => tests.some((entry) => (entry.build ?? build) === build);
  const untested = builds.filter((build) => build.test.length > 0 && !isTested(build));
  const inDoubt = (await hasOtherTests(tree, ci, tests)) ? builds.filter(isTested).flatMap(usualTests) : [];
  const isNew = (usual: string): boolean => !first.some((command) => doTheSame(command, usual));
  const more = [...untested.flatMap(usualChecks), ...inDoubt].filter(isNew);
  return {
    gate: kept.length > 0 ? unique([...commandsOf(kept), ...more]) : [],
    required: [...commandsOf(tests), ...untested.flatMap(usualTests)],
    source: unique([...adopted.map(({ written }) => written.file), ...untested.map(manifestOf)]).join(', '),
  };
}

/** Where `make`, `just` or `task` finds the task of this name. */
async function fileWithTask(tree: Tree, program: string, name: string): Promise<string | undefined> {
  if (program === 'make')
    return new RegExp(`^${name}:`, 'm').test(await tree.read('Makefile')) ? 'Makefile' : undefined;
  const run = await taskRun([program, name], tree, ['']);
  return run?.scripts.length ? run.files.find((path) => tree.paths.includes(path)) : undefined;
}

/** `check` runs the tests in some repositories, and only the linters in others. */
async function fromTasks(tree: Tree, builds: Placed[]): Promise<Checks> {
  const gate: string[] = [];
  const files: string[] = [];
  for (const program of ['make', 'just', 'task'])
    for (const name of ['check', 'test']) {
      const file = await fileWithTask(tree, program, name);
      if (!file) continue;
      const command = ownScriptIn('', `${program} ${name}`, builds);
      gate.push(command);
      files.push(file);
      if (await runsTests(command, tree)) return { gate, required: [command], source: unique(files).join(', ') };
    }
  return { gate, required: [], source: unique(files).join(', ') };
}

const withTests = ({ gate, source }: Checks, required: string[]): Checks => ({
  gate: [...gate, ...required],
  required,
  source,
});

/** It is worth a try where `earlier` fails, but not if it would pass by leaving the tests out. */
const isFallbackFor = (earlier: Checks, { gate, required }: Checks): boolean =>
  `${earlier.gate}` !== `${gate}` && (required.length > 0 || earlier.required.length === 0);

/** The likeliest first: what the CI runs, then what the manifests imply, then the repository's own tasks. */
export async function proposalsFor(tree: Tree): Promise<Proposal[]> {
  const ci = await ciOf(tree);
  const builds = await placedBuilds(tree, ci);
  const adopted = await adoptedFrom(tree, ci, builds);
  const used = builds.filter(
    (build) => usualChecks(build).length > 0 || adopted.some((entry) => entry.build === build),
  );
  const setup = used.flatMap((build) => build.setup.map((command) => from(build.folder, command)));
  const manifests = used.map(manifestOf).join(', ');
  const tasks = await fromTasks(tree, builds);
  const usual = { gate: used.flatMap(usualChecks), required: used.flatMap(usualTests), source: manifests };
  // The repository's own way to test may need what only the CI has. The CI's linters are worth having all the same.
  const withUsualTests = adopted.filter((entry) => entry.build || !entry.runsTests);
  return [await fromCi(tree, ci, builds, adopted), await fromCi(tree, ci, builds, withUsualTests), usual, tasks]
    .filter(({ gate }) => gate.length > 0)
    .map((checks) => (checks.required.length > 0 ? checks : withTests(checks, tasks.required)))
    .filter((checks, index, all) => all.slice(0, index).every((earlier) => isFallbackFor(earlier, checks)))
    .map((checks) => ({ setup, ...checks }));
}

/** The CI's tests and linters that are not among `commands`, as the CI writes them. A person has to judge those. */
export async function checksNotTaken(tree: Tree, commands: string[]): Promise<string[]> {
  const ci = await ciOf(tree);
  const adopted = await adoptedFrom(tree, ci, await placedBuilds(tree, ci));
  const taken = adopted.filter(({ command }) => commands.some((each) => doTheSame(each, command)));
  const checks: string[] = [];
  for (const { command, folder } of linesBeside(ci, taken))
    if (lints(command) || (await runsTests(command, treeBelow(tree, folder)))) checks.push(from(folder, command));
  return unique(checks).filter((line) => !commands.some((each) => doTheSame(each, line)));
}

/** The largest files of the product itself, which any real gate has to cover. */
export async function mainSources(tree: Tree, sizeOf: (path: string) => number, count: number): Promise<string[]> {
  const builds = await placedBuilds(tree, { commands: [], others: [], text: '' });
  const isSource = (path: string): boolean =>
    builds.length > 0 ? builds.some(({ sources }) => sources.test(path)) : ANY_SOURCE.test(path);
  return tree.paths
    .filter((path) => isSource(path) && !isTest(path) && !NO_SOURCE.test(path) && !BY_NAME.test(path))
    .sort((a, b) => sizeOf(b) - sizeOf(a))
    .slice(0, count);
}
