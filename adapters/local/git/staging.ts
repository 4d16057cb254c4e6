// Brings the factory's index from the commit that a turn began on to the files that it left. The files decide what the
// tree holds. The guest's index only tells what was meant, where the files cannot.
import { lstat } from 'node:fs/promises';
import { join } from 'node:path';
import { ATTRIBUTES } from './attributes.ts';
import { GITLINK } from './run.ts';
import { declaredIn } from './submodules.ts';
import type { Entry, WorkTree } from './work-tree.ts';

/** An entry that ends in a slash covers what lies below it. */
export function within(entries: string[]): (path: string) => boolean {
  const known = new Set(entries);
  return (path) =>
    known.has(path) || [...path.matchAll(/\//g)].some(({ index }) => known.has(path.slice(0, index + 1)));
}

export interface Intent {
  /** The guest's index, if it has one. */
  staged: Entry[] | null;
  products: string[];
  claimed: string[];
}

/** Gives the submodules that were staged at another commit. They are left as they were. */
export async function stage(files: WorkTree, start: string, intent: Intent): Promise<Entry[]> {
  const [before, modified] = await Promise.all([files.store.filesByPath(start), files.modified()]);
  const tracked = [...before.values()];
  const staged = intent.staged ?? tracked;
  const differing = staged.filter(
    ({ path, id, mode }) => before.get(path)?.id !== id || before.get(path)?.mode !== mode,
  );
  const links = differing.filter(({ mode }) => mode === GITLINK);
  const moved = links.filter(({ path }) => before.get(path)?.mode === GITLINK);
  const submodules = await declared(files, links, moved);

  // A file that is staged and has not changed was stored anew, as by `git add --renormalize`.
  const newRules = [...modified, ...differing.map(({ path }) => path)].some((path) => ATTRIBUTES.test(path));
  const claimed = new Set(intent.claimed);
  const meant = differing
    .filter(({ path, mode }) => mode !== GITLINK && (!before.has(path) || newRules || claimed.has(path)))
    .map(({ path }) => path);
  const kept = await files.onlyFiles([...new Set([...modified, ...meant])]);
  const present = new Set(kept);
  const changed = new Set(modified);
  // Git would not read these again while their entries are there.
  const stale = meant.filter((path) => before.has(path) && !changed.has(path));
  const gone = modified.filter((path) => !present.has(path));
  await files.update(['--force-remove'], [...gone, ...stale, ...(await unstaged(files, tracked, staged))]);
  await files.update(['--add', '--replace'], kept);
  await files.put(submodules);
  await files.update(['--add', '--replace'], await newFiles(files, intent));
  return moved;
}

/** `git add` takes any folder with its own `.git` for a submodule. Only one that `.gitmodules` names is meant as one. */
async function declared(files: WorkTree, links: Entry[], moved: Entry[]): Promise<Entry[]> {
  const file = join(files.dir, '.gitmodules');
  if (links.length === moved.length || !(await lstat(file).catch(() => null))?.isFile()) return [];
  const paths = (await declaredIn(files.store, ['--file', file])).map(({ path }) => path);
  return links.filter((link) => paths.includes(link.path) && !moved.includes(link));
}

/** What `git rm --cached` took out and will not come back by itself: an ignored file, or a submodule. */
async function unstaged(files: WorkTree, tracked: readonly Entry[], staged: readonly Entry[]): Promise<string[]> {
  const left = new Set(staged.map(({ path }) => path));
  const removed = tracked.filter(({ path }) => !left.has(path));
  if (removed.length === 0) return [];
  const ignored = new Set(await files.list('--cached', '--ignored', '--exclude-standard'));
  return removed.filter(({ path, mode }) => mode === GITLINK || ignored.has(path)).map(({ path }) => path);
}

/** Git lists a folder with its own `.git` as one entry, unless the index has a file in it. So it is given one. */
async function newFiles(files: WorkTree, { products, claimed }: Intent): Promise<string[]> {
  const [isProduct, named] = [within(products), new Set(claimed)];
  const isWanted = (path: string): boolean =>
    !isProduct(path) || named.has(path) || (path.endsWith('/') && claimed.some((file) => file.startsWith(path)));
  const placeholders = new Set<string>();
  for (;;) {
    const others = (await files.list('--others', '--exclude-standard')).filter(isWanted);
    const paths = others
      .flatMap((path) => (path.endsWith('/') ? `${path}.jidoka-placeholder` : []))
      .filter((path) => !placeholders.has(path));
    if (paths.length === 0) {
      await files.update(['--force-remove'], [...placeholders]);
      return others.filter((path) => !path.endsWith('/'));
    }
    const id = (await files.git(['hash-object', '--stdin'], '')).trim();
    await files.put(paths.map((path) => ({ mode: '100644', id, path })));
    for (const path of paths) placeholders.add(path);
  }
}

/** Those of `claimed` that are there, and that git ignores. */
export async function ignoredAmong(files: WorkTree, claimed: string[], tree: string): Promise<string[]> {
  const [tracked, byPath] = [await files.store.listFiles(tree), await files.store.filesByPath(tree)];
  const absent = claimed.filter(
    (named) => !byPath.has(named) && !tracked.some(({ path }) => path.startsWith(`${named}/`)),
  );
  if (absent.length === 0) return [];
  const isIgnored = within(await files.list('--others', '--ignored', '--exclude-standard', '--directory'));
  const found: string[] = [];
  for (const path of absent) {
    if ((isIgnored(path) || isIgnored(`${path}/`)) && (await lstat(join(files.dir, path)).catch(() => null)))
      found.push(path);
  }
  return found;
}
