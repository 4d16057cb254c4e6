// The builds of a repository, each with its folder.
import { dirname } from 'pathe';
import { isLockFile } from '../evidence/dependencies.ts';
import { isTest } from '../gate/test-files.ts';
import type { Tree } from '../gate/tree.ts';
import type { Build } from './build.ts';
import { buildsOf } from './builds.ts';
import type { Ci } from './ci.ts';

/** Below `src/main`, such a folder is a package like any other, as in `com/example`. */
export const NO_SOURCE =
  /(^|\/)(?<!src\/main\/.*)(\.[^/]+|docs?|website|public|examples?|samples?|bench\w*|fuzz\w*|vendor|third_party|scripts?|tools|dist|node_modules)\//;

/** Its folder is empty at the root. */
export type Placed = Build & { folder: string };

export const from = (folder: string, command: string): string => (folder ? `cd ${folder} && ${command}` : command);
export const usualTests = ({ folder, test }: Placed): string[] => test.map((command) => from(folder, command));
export const usualChecks = ({ folder, lint, test }: Placed): string[] =>
  [...lint, ...test].map((command) => from(folder, command));

export function treeBelow(tree: Tree, folder: string): Tree {
  const prefix = folder && `${folder}/`;
  const paths = tree.paths.flatMap((path) => (path.startsWith(prefix) ? path.slice(prefix.length) : []));
  return { paths, read: (path) => tree.read(prefix + path) };
}

/** The folders of Go's modules that have tests and lie inside another, whose `go test ./...` leaves them out. */
function innerModules({ paths }: Tree, outer: Placed[]): string[] {
  const tests = paths.filter((path) => path.endsWith('_test.go'));
  const isInside = (path: string): boolean =>
    outer.some(({ manifest, folder }) => manifest === 'go.mod' && path.startsWith(folder && `${folder}/`));
  return paths
    .flatMap((path) => /^(\w[\w./-]*)\/go\.mod$/.exec(path)?.[1] ?? [])
    .filter((folder) => !folder.split('/').includes('testdata'))
    .filter((folder) => isInside(folder) && tests.some((test) => test.startsWith(`${folder}/`)));
}

/**
 * Those at the root, Go's inner modules, and those in folders that the CI works in, as with a `web` beside a server.
 * Where the root has no tests, also those of the folders just below it.
 */
export async function placedBuilds(tree: Tree, ci: Ci): Promise<Placed[]> {
  async function within(folders: string[]): Promise<Placed[]> {
    const place = async (folder: string): Promise<Placed[]> =>
      (await buildsOf(treeBelow(tree, folder), ci)).map((build) => ({ ...build, folder }));
    const sources = [...new Set(folders)].filter((folder) => !NO_SOURCE.test(`${folder}/`));
    return (await Promise.all(sources.map(place))).flat();
  }
  const root = await within(['']);
  const isTested = root.some(({ test }) => test.length > 0);
  const below = isTested ? [] : tree.paths.flatMap((path) => /^[\w.-]+(?=\/)/.exec(path)?.[0] ?? []);
  const near = [...root, ...(await within(below))];

  // A folder such as `e2e` holds none of the product, and its tests often need what only the CI has.
  const further = [...ci.commands.map(({ folder }) => folder), ...innerModules(tree, near)].filter(
    (folder) => !isTest(`${folder}/`) && !near.some((build) => build.folder === folder),
  );
  // A package of a workspace has no lock file, and is set up and tested with the rest.
  const standsAlone = ({ folder, manifest }: Placed): boolean =>
    manifest === 'go.mod' ||
    !near.some((build) => build.manifest === manifest) ||
    tree.paths.some((path) => dirname(path) === folder && isLockFile(path));
  return [...near, ...(await within(further)).filter(standsAlone)];
}
