import { rm } from 'node:fs/promises';
import { execa } from 'execa';

/** Some tools, such as Go, leave folders that their owner may not write. */
export async function removeFolder(dir: string): Promise<void> {
  const remove = (): Promise<void> => rm(dir, { recursive: true, force: true, maxRetries: 3 });
  await remove().catch(() => execa('chmod', ['-R', 'u+rwX', dir], { reject: false }).then(remove));
}
