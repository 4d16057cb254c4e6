// Listing, hashing and removing files, also in folders that resist it.
import { createHash, randomUUID } from 'node:crypto';
import { createReadStream, existsSync, lstatSync, readdirSync } from 'node:fs';
import { readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { execa } from 'execa';

/** None where there is no such folder. */
export const namesIn = (folder: string): string[] => (existsSync(`${folder}/`) ? readdirSync(folder) : []);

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

/** Nothing waits for this, so it leaves the CPU to the steps. */
export function removeInBackground(dir: string): void {
  execa('nice', ['rm', '-rf', dir], { reject: false })
    .then(() => removeFolder(dir))
    .catch(() => {});
}

/** Moves it into `bin` and deletes it in the background, with any that an earlier process left there. */
export async function discardFolder(dir: string, bin: string): Promise<void> {
  if (!lstatSync(dir, { throwIfNoEntry: false })) return;
  await rename(dir, join(bin, `discarded-${randomUUID()}`));
  for (const name of await readdir(bin)) if (name.startsWith('discarded-')) removeInBackground(join(bin, name));
}

export async function sha256(file: string): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(file), hash);
  return hash.digest('hex');
}
