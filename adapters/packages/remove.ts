import { rm } from 'node:fs/promises';
import { execa } from 'execa';

/** Deletes a folder, with the read-only ones that Go leaves in it. */
export async function removeTree(path: string): Promise<void> {
  const remove = (): Promise<void> => rm(path, { recursive: true, force: true });
  await remove().catch(() => execa('chmod', ['-R', 'u+rwX', path], { reject: false }).then(remove));
}
