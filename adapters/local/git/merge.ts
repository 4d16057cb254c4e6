import { attributesAt, onLfsPaths } from './attributes.ts';
import { historyOf } from './history.ts';
import { rawInLfs } from './lfs.ts';
import { fields } from './run.ts';
import type { Store } from './store.ts';

/** Merges under the attributes of the base, whose tip is `tip`. */
export async function mergeIn(
  store: Store,
  sides: [ours: string, theirs: string],
  tip: string,
): Promise<{ tree: string; conflicts: string[] }> {
  const base = await baseAmong(store, sides, tip);
  const attributes = await attributesAt(store, base);
  const args = ['merge-tree', '--write-tree', '-z', '--name-only', '--no-messages', ...sides];
  const { code, stdout, stderr } = await store.recall(args, { ...attributes?.workTree, accept: [1] });
  const [tree, ...listed] = fields(stdout);
  if (!tree) throw new Error(`git merge-tree failed: ${stderr.trim()}`);
  const change = sides.includes(base) && sides.find((side) => side !== base);
  const raw = attributes?.usesLfs && change ? await newlyInLfs(store, base, change, tree) : [];
  const conflicts = [...new Set([...listed, ...raw])];
  // Some conflicts, such as over a renamed folder, belong to no one file.
  return { tree, conflicts: code === 1 && conflicts.length === 0 ? ['.'] : conflicts };
}

/** The side that is on the base. Where neither is, as behind other cards in the queue, it is the base's tip. */
async function baseAmong(store: Store, sides: string[], tip: string): Promise<string> {
  if (sides.includes(tip)) return tip;
  for (const side of sides) if (await historyOf(store).isAncestor(side, tip)) return side;
  return tip;
}

/** What the change wrote before the base sent its path to LFS. The turn that resolves this stores it as a pointer. */
async function newlyInLfs(store: Store, base: string, change: string, tree: string): Promise<string[]> {
  const raw = await rawInLfs(store, base, tree);
  const known = new Set(await onLfsPaths(store, change, raw));
  return raw.filter((file) => !known.has(file)).map(({ path }) => path);
}
