// The commands that most likely prepare and check a repository. Only a run can tell which are right.
import type { Tree } from '../gate/definition.ts';
import { isTest } from '../gate/test-files.ts';
import { type Build, runsTests } from './build.ts';
import { buildsOf } from './builds.ts';
import { type Ci, ciOf } from './ci.ts';

export interface Proposal {
  setup: string[];
  gate: string[];
  /** Where it was read, such as `.github/workflows/ci.yml`. */
  source: string;
}

const MOST_COMMANDS = 8;
const OWN_SCRIPT =
  /^(make\b(?!.*\b(install|clean|setup|deps)\b)|((ba)?sh )?\.?\/?(scripts?|bin|ci|\.ci|tools)\/\S*(test|check|lint|ci))/;
const NO_SOURCE =
  /(^|\/)(\.[^/]+|docs?|examples?|samples?|context\w*|fuzz\w*|vendor|third_party|scripts?|tools|dist|node_modules)\//;
/** A dotfile, a lone test, or one with a role in its name, as in `parse.context.ts`. */
const BY_NAME = /(^|\/)test\.\w+$|\.[^/]*\.\w+$/;
const ANY_SOURCE = /\.([cm]?[jt]sx?|py|go|rs|java|kt|c|cc|cpp|rb|ex|php|cs|swift)$/;

type Placed = Build & { folder: string };

const from = (folder: string, command: string): string => (folder ? `cd ${folder} && ${command}` : command);
const unique = (items: string[]): string[] => [...new Set(items)];

/** Those at the root. Where that has no tests, also those of the folders below it, as with `web` and `api`. */
async function placedBuilds(tree: Tree, ci: Ci): Promise<Placed[]> {
  async function within(folder: string): Promise<Placed[]> {
    const prefix = folder && `${folder}/`;
    const paths = tree.paths.flatMap((path) => (path.startsWith(prefix) ? path.slice(prefix.length) : []));
    const builds = await buildsOf({ paths, read: (path) => tree.read(prefix + path) }, ci);
    return builds.map((build) => ({ ...build, folder }));
  }
  const root = await within('');
  if (root.some(({ test }) => test.length > 0)) return root;
  const folders = unique(
    tree.paths.flatMap((path) => (NO_SOURCE.test(path) ? [] : (/^[\w.-]+(?=\/)/.exec(path)?.[0] ?? []))),
  );
  return [...root, ...(await Promise.all(folders.map(within))).flat()];
}

/** The likeliest first: what the CI runs, then what the manifests imply, then a makefile's target. */
export async function proposalsFor(tree: Tree): Promise<Proposal[]> {
  const ci = await ciOf(tree);
  const builds = await placedBuilds(tree, ci);
  const own = ({ folder }: Placed, commands: string[]): string[] => commands.map((command) => from(folder, command));
  const usualOf = (build: Placed): string[] => own(build, [...build.lint, ...build.test]);

  const adopted = ci.commands.flatMap(({ command, folder, file }) => {
    const build = builds.find((each) => folder.startsWith(each.folder) && each.adopt(command));
    const taken = build?.adopt(command) ?? (OWN_SCRIPT.test(command) && command);
    return taken ? { build, file, command: from(folder, taken) } : [];
  });
  const isTested = (build: Placed): boolean =>
    adopted.some((entry) => (entry.build ?? build) === build && runsTests(entry.command));
  // Tests come first in the count, and keep their place in the order.
  const all = unique(adopted.map(({ command }) => command));
  const kept = [...all.filter(runsTests), ...all.filter((command) => !runsTests(command))].slice(0, MOST_COMMANDS);
  const missing = builds.filter((build) => !isTested(build) && build.test.length > 0).flatMap(usualOf);

  const used = builds.filter((build) => usualOf(build).length > 0 || adopted.some((entry) => entry.build === build));
  const setup = used.flatMap((build) => own(build, build.setup));
  const manifests = used.map(({ folder, manifest }) => (folder ? `${folder}/${manifest}` : manifest)).join(', ');
  const target = /^(check|test):/m.exec(await tree.read('Makefile'))?.[1];
  const proposals = [
    {
      gate: kept.length > 0 ? unique([...all.filter((command) => kept.includes(command)), ...missing]) : [],
      source: unique(adopted.map(({ file }) => file)).join(', '),
    },
    { gate: used.flatMap(usualOf), source: manifests },
    { gate: target ? [`make ${target}`] : [], source: 'Makefile' },
  ];
  return proposals
    .filter(
      ({ gate }, index) => gate.length > 0 && !proposals.slice(0, index).some((other) => `${other.gate}` === `${gate}`),
    )
    .map((proposal) => ({ setup, ...proposal }));
}

/** The largest files of the product itself, which any real gate has to cover. */
export async function mainSources(tree: Tree, sizeOf: (path: string) => number, count: number): Promise<string[]> {
  const builds = await placedBuilds(tree, { commands: [], text: '' });
  const isSource = (path: string): boolean =>
    builds.length > 0 ? builds.some(({ sources }) => sources.test(path)) : ANY_SOURCE.test(path);
  return tree.paths
    .filter((path) => isSource(path) && !isTest(path) && !NO_SOURCE.test(path) && !BY_NAME.test(path))
    .sort((a, b) => sizeOf(b) - sizeOf(a))
    .slice(0, count);
}
