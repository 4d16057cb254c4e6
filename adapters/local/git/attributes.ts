import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { hashOf } from '../../../domain/hash.ts';
import { fields, terminated } from './run.ts';
import type { Store } from './store.ts';

/** A line of a `.gitattributes` that sends files to LFS. Git's `grep -E` reads it too. */
export const LFS_RULE = '^[^#]*[ \t]filter=lfs';

export const ATTRIBUTES = /(^|\/)\.gitattributes$/;

/** What the `.gitattributes` files of one commit say. */
export interface Attributes {
  /** Git reads attributes only from a work tree. This one holds those files and no others. */
  workTree: { cwd: string; env: Record<string, string> };
  usesLfs: boolean;
}

/** Null when the commit or tree has none. */
export const attributesAt = (store: Store, commit: string): Promise<Attributes | null> =>
  store.once(`attributes ${commit}`, () => layOut(store, commit));

async function layOut(store: Store, commit: string): Promise<Attributes | null> {
  const files = (await store.listFiles(commit)).filter(
    ({ path, mode }) => ATTRIBUTES.test(path) && mode.startsWith('100') && !path.split('/').includes('..'),
  );
  if (files.length === 0) return null;
  const cwd = join(store.gitDir, 'attributes', hashOf(files, 16));
  return store.once(cwd, async () => {
    let usesLfs = false;
    for (const { path, id } of files) {
      const { stdout } = await store.recall(['cat-file', 'blob', id]);
      usesLfs ||= stdout.split('\n').some((line) => new RegExp(LFS_RULE).test(line));
      await mkdir(dirname(join(cwd, path)), { recursive: true });
      // A conflict is found later by its markers, so they keep their usual length.
      await writeFileAtomic(join(cwd, path), `${stdout}\n* !conflict-marker-size\n`, { fsync: false });
    }
    return { workTree: { cwd, env: { GIT_WORK_TREE: cwd } }, usesLfs };
  });
}

/** Those of `files` that lie on an LFS path of `commit`. */
export async function onLfsPaths<File extends { path: string }>(
  store: Store,
  commit: string,
  files: File[],
): Promise<File[]> {
  const attributes = await attributesAt(store, commit);
  if (!attributes?.usesLfs || files.length === 0) return [];
  const input = terminated(files.map(({ path }) => path));
  const { stdout } = await store.run(['check-attr', '-z', '--stdin', 'filter'], { ...attributes.workTree, input });
  const answers = fields(stdout);
  return files.filter((_, n) => answers[3 * n + 2] === 'lfs');
}
