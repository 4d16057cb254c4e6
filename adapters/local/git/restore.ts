import { rm } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { removeFolder } from '../disk/files.ts';
import { terminated } from './run.ts';
import type { Store } from './store.ts';
import { type Entry, WorkTree } from './work-tree.ts';

const LINK = '120000';

type Chosen = (path: string) => boolean;

/**
 * In a checkout that has just been reset to `from`, makes the chosen paths as `to` has them, and removes those that it
 * lacks. Where one is a link, what it leads to is chosen too. The index is left alone, so the next reset undoes all of it.
 */
export async function restoreFrom(
  files: WorkTree,
  { from, to }: { from: string; to: string },
  chosen: Chosen,
): Promise<void> {
  const { store } = files;
  const [atTo, atFrom, untracked] = await Promise.all([
    store.listFiles(to),
    store.listFiles(from),
    files.list('--others', '--directory'),
  ]);
  const covers = await withLinked(store, atTo, chosen);
  const [wanted, present] = [atTo.filter(({ path }) => covers(path)), atFrom.filter(({ path }) => covers(path))];
  const lacking = (entries: readonly Entry[], among: readonly Entry[]): string[] => {
    const known = new Map(among.map((entry) => [entry.path, entry]));
    const differs = ({ path, id, mode }: Entry): boolean =>
      known.get(path)?.id !== id || known.get(path)?.mode !== mode;
    return entries.filter(differs).map(({ path }) => path);
  };
  const strays = untracked.map((path) => path.replace(/\/$/, '')).filter(covers);
  for (const path of [...lacking(present, wanted), ...strays]) await removeFolder(join(files.dir, path));

  const missing = lacking(wanted, present);
  if (missing.length === 0) return;
  const source = new WorkTree(store, files.dir, `${files.index}.restoring`);
  try {
    await source.read(to);
    await source.git(['checkout-index', '--force', '-z', '--stdin'], terminated(missing));
  } finally {
    await rm(source.index, { force: true });
  }
}

async function withLinked(store: Store, entries: readonly Entry[], chosen: Chosen): Promise<Chosen> {
  const targets: string[] = [];
  const covers = (path: string): boolean => chosen(path) || targets.some((to) => `${path}/`.startsWith(`${to}/`));
  const links = new Set(entries.filter(({ mode }) => mode === LINK));
  for (;;) {
    const link = [...links].find(({ path }) => covers(path));
    if (!link) return covers;
    links.delete(link);
    const { stdout: target } = await store.recall(['cat-file', 'blob', link.id]);
    if (!posix.isAbsolute(target)) targets.push(posix.join(posix.dirname(link.path), target).replace(/\/$/, ''));
  }
}
