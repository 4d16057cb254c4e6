// Takes out of a mirror what ended cards have left there. A host may be using the mirror meanwhile.
import { existsSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { LARGEST_POINTER, lfsFolder, POINTER } from './lfs.ts';
import type { Git } from './run.ts';

/** A mirror with fewer of both is not worth packing again. */
const WORTH = { count: 100, packs: 20 };

/** How many bytes lie in loose objects, or null when there is little to gain. */
export async function looseBytes(git: Git, gitDir: string): Promise<number | null> {
  const { stdout } = await git(['count-objects', '-v'], { cwd: gitDir, env: { GIT_DIR: gitDir } });
  const figure = (name: string): number => Number(new RegExp(`^${name}: (\\d+)`, 'm').exec(stdout)?.[1] ?? 0);
  return figure('count') < WORTH.count && figure('packs') < WORTH.packs ? null : figure('size') * 1024;
}

/** A card's commits have no ref here, so all that has come since `before` stays, with all that it leads to. */
export async function prune(git: Git, gitDir: string, before: number): Promise<void> {
  const [call, date] = [{ cwd: gitDir, env: { GIT_DIR: gitDir } }, new Date(before).toISOString()];
  await git(['repack', '-q', '-d', '-n', '--no-write-bitmap-index', '--cruft', `--cruft-expiration=${date}`], call);
  await git(['prune', `--expire=${date}`], call);
}

/** The LFS files that came before then, and that no fetched ref has named since. One that is needed again is downloaded again. */
export async function idleLfsFiles(
  git: Git,
  gitDir: string,
  before: number,
): Promise<{ path: string; bytes: number }[]> {
  const dir = join(lfsFolder(gitDir), 'objects');
  const old = [];
  for (const name of existsSync(dir) ? await readdir(dir, { recursive: true }) : []) {
    const stats = await stat(join(dir, name));
    if (stats.isFile() && stats.mtimeMs < before) old.push({ path: join(dir, name), bytes: stats.size });
  }
  if (old.length === 0) return [];

  const ask = async (args: string[], input?: string): Promise<string> =>
    (await git(args, { cwd: gitDir, env: { GIT_DIR: gitDir }, input })).stdout;
  const refs = ['--exclude=refs/fetched/tags/*', '--glob=refs/fetched'];
  // Those on the boundary were the tips then.
  const recent = await ask(['rev-list', '--boundary', `--since=${new Date(before).toISOString()}`, ...refs]);
  const small = ['--filter=object:type=blob', `--filter=blob:limit=${LARGEST_POINTER + 1}`, '--no-object-names'];
  const blobs = await ask(
    ['rev-list', '--objects', ...small, ...refs, '--stdin', '--no-walk'],
    recent.replaceAll('-', ''),
  );
  const named = new Set([...(await ask(['cat-file', '--batch'], blobs)).matchAll(POINTER)].map(([, , oid]) => oid));
  return old.filter(({ path }) => !named.has(basename(path)));
}
