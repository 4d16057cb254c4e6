// Writing files so that they appear whole or not at all, and removing folders that resist it.
import { createHash, randomUUID } from 'node:crypto';
import { createReadStream, existsSync, lstatSync, readdirSync } from 'node:fs';
import { link, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { execa } from 'execa';

/** None where there is no such folder. */
export const namesIn = (folder: string): string[] => (existsSync(`${folder}/`) ? readdirSync(folder) : []);

/** Writes a draft beside `path` for `use` to move. Its name is hidden and has a space, so it is no card or artifact. */
export async function withDraft<T>(
  path: string,
  content: string | Buffer,
  use: (draft: string) => Promise<T>,
  mode?: number,
): Promise<T> {
  const draft = join(dirname(path), `.jidoka-draft ${randomUUID()}.tmp`);
  try {
    await writeFile(draft, content, { flush: true, mode });
    return await use(draft);
  } finally {
    await rm(draft, { force: true });
  }
}

/** A link never replaces a file, so two processes that start together both use the first one's. */
export async function createUnlessTaken(path: string, content: string | Buffer, mode?: number): Promise<void> {
  await withDraft(path, content, (draft) => link(draft, path), mode).catch((error) => {
    if (error.code !== 'EEXIST') throw error;
  });
}

/** Some tools, such as Go, leave folders that their owner may not write. */
export async function removeFolder(dir: string): Promise<void> {
  const remove = (): Promise<void> => rm(dir, { recursive: true, force: true, maxRetries: 3 });
  await remove().catch(() => execa('chmod', ['-R', 'u+rwX', dir], { reject: false }).then(remove));
}

/** For installed packages. Node takes seconds over their many files, and every other use of the disk queues behind it. */
export async function removeLargeFolder(dir: string): Promise<void> {
  if (existsSync(dir)) await execa('rm', ['-rf', dir], { reject: false });
  await removeFolder(dir);
}

/** Moves it into `bin` and deletes it in the background, with any that an earlier process left there. */
export async function discardFolder(dir: string, bin: string): Promise<void> {
  if (!lstatSync(dir, { throwIfNoEntry: false })) return;
  await rename(dir, join(bin, `discarded-${randomUUID()}`));
  for (const name of await readdir(bin))
    if (name.startsWith('discarded-')) removeLargeFolder(join(bin, name)).catch(() => {});
}

export async function sha256(file: string): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(file), hash);
  return hash.digest('hex');
}
