import { randomUUID } from 'node:crypto';
import { lstatSync } from 'node:fs';
import { readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';

/** Some tools, such as Go, leave folders that their owner may not write. */
export async function removeFolder(dir: string): Promise<void> {
  const remove = (): Promise<void> => rm(dir, { recursive: true, force: true, maxRetries: 3 });
  await remove().catch(() => execa('chmod', ['-R', 'u+rwX', dir], { reject: false }).then(remove));
}

/** Moves it into `bin` and deletes it in the background, with any that an earlier process left there. */
export async function discardFolder(dir: string, bin: string): Promise<void> {
  if (!lstatSync(dir, { throwIfNoEntry: false })) return;
  await rename(dir, join(bin, `discarded-${randomUUID()}`));
  for (const name of await readdir(bin))
    if (name.startsWith('discarded-')) removeFolder(join(bin, name)).catch(() => {});
}
