import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isChangelog, withBothEntries } from '../../../domain/card/changelog.ts';
import type { Merge } from '../../../domain/ports/git.ts';
import { attributesAt, onLfsPaths } from './attributes.ts';
import { historyOf } from './history.ts';
import { rawInLfs } from './lfs.ts';
import { type Call, fields } from './run.ts';
import type { Store } from './store.ts';

type Sides = [ours: string, theirs: string];

const PLAIN_FILE = '100644';

/** Merges under the attributes of the base, whose tip is `tip`. */
export async function mergeIn(store: Store, sides: Sides, tip: string): Promise<Merge> {
  const base = await baseAmong(store, sides, tip);
  const attributes = await attributesAt(store, base);
  const call = { ...attributes?.workTree, accept: [1] };
  const merged = await mergeTree(store, sides, call);
  // The base's entries come first whichever way round the merge is, so that a card's gate and its landing see one tree.
  const settled = await settleChangelogs(store, sides, call, merged, sides[1] === base ? 'theirs' : 'ours');
  const change = sides.includes(base) && sides.find((side) => side !== base);
  const raw = attributes?.usesLfs && change ? await newlyInLfs(store, base, change, settled.tree) : [];
  return { ...settled, conflicts: [...new Set([...settled.conflicts, ...raw])] };
}

interface Attempt extends Omit<Merge, 'settled'> {
  /** The conflicts that are over more than the lines of a plain file, such as its name or its mode. */
  structural: string[];
}

async function mergeTree(store: Store, sides: Sides, call: Partial<Call>): Promise<Attempt> {
  const { code, stdout, stderr } = await store.recall(['merge-tree', '--write-tree', '-z', ...sides], call);
  const [tree, ...listed] = fields(stdout);
  if (!tree) throw new Error(`git merge-tree failed: ${stderr.trim()}`);
  const end = listed.includes('') ? listed.indexOf('') : listed.length;
  const stages = listed.slice(0, end).map((entry) => ({ entry, path: entry.slice(entry.indexOf('\t') + 1) }));
  const conflicts = [...new Set(stages.map(({ path }) => path))];
  const structural = stages.flatMap(({ entry, path }) => (entry.startsWith(PLAIN_FILE) ? [] : path));
  // Each message is the count of its paths, the paths, its kind and its text.
  for (let at = end + 1; at < listed.length; at += Number(listed[at]) + 3) {
    const paths = listed.slice(at + 1, at + 1 + Number(listed[at]));
    const kind = listed[at + 1 + paths.length] ?? '';
    if (kind.startsWith('CONFLICT') && kind !== 'CONFLICT (contents)') structural.push(...paths);
  }
  // Some conflicts, such as over a renamed folder, belong to no one file.
  return { tree, conflicts: code === 1 && conflicts.length === 0 ? ['.'] : conflicts, structural };
}

async function settleChangelogs(
  store: Store,
  sides: Sides,
  call: Partial<Call>,
  { tree, conflicts, structural }: Attempt,
  first: 'ours' | 'theirs',
): Promise<Merge> {
  const candidates = conflicts.filter((path) => isChangelog(path) && !structural.includes(path));
  if (candidates.length === 0) return { tree, conflicts, settled: [] };
  // Only this style shows what was there before, and leaves each side's lines together.
  const marked = await mergeTree(store, sides, { ...call, settings: { 'merge.conflictStyle': 'diff3' } });
  const blobs: Record<string, string> = {};
  for (const path of candidates) {
    const text = await historyOf(store).readFile(marked.tree, path);
    const both = text && withBothEntries(text, { ours: sides[0], theirs: sides[1] }, first);
    if (both) blobs[path] = await writeBlob(store, both);
  }
  const left = conflicts.filter((path) => !Object.hasOwn(blobs, path));
  if (left.length === conflicts.length) return { tree, conflicts, settled: [] };
  const elsewhere = left.length === 0 && structural.length > 0 ? ['.'] : [];
  return {
    tree: await overlay(store, tree, blobs, PLAIN_FILE),
    conflicts: [...left, ...elsewhere],
    settled: Object.keys(blobs),
  };
}

export const writeBlob = async (store: Store, input: string): Promise<string> =>
  (await store.run(['hash-object', '-w', '--stdin'], { input })).stdout.trim();

/** The tree with these blobs in place of its own. Null deletes a path. `mode` is for those that `modesOf` lacks. */
export async function overlay(
  store: Store,
  tree: string,
  blobs: Record<string, string | null>,
  mode: string,
  modesOf?: string,
): Promise<string> {
  const listed = modesOf ? await store.listFiles(modesOf) : [];
  const modes = new Map(listed.map((file) => [file.path, file.mode]));
  const env = { GIT_INDEX_FILE: join(store.gitDir, `index-${randomUUID()}`) };
  const entries = Object.entries(blobs).map(
    ([path, id]) => `${id ? `${modes.get(path) ?? mode} ${id}` : `0 ${'0'.repeat(tree.length)}`}\t${path}\0`,
  );
  try {
    await store.run(['read-tree', tree], { env });
    await store.run(['update-index', '-z', '--index-info'], { env, input: entries.join('') });
    return (await store.run(['write-tree'], { env })).stdout.trim();
  } finally {
    await rm(env.GIT_INDEX_FILE, { force: true });
  }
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
