import type { Dirent } from 'node:fs';
import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';

const entriesOf = (folder: string): Promise<Dirent[]> => readdir(folder, { withFileTypes: true }).catch(() => []);

/** Takes out of a copy of a home's downloads what was not downloaded. */
export async function prune(root: string): Promise<void> {
  await pruneMaven(join(root, '.m2/repository'));
  // These lead to the user's own toolchains, which may go away.
  const toolchains = join(root, '.rustup/toolchains');
  for (const entry of await entriesOf(toolchains)) if (entry.isSymbolicLink()) await rm(join(toolchains, entry.name));
}

/**
 * `mvn install` puts the base's own modules here, where a later gate could take one for a module that its card has
 * removed. Maven lists such a file with no repository's name. It also remembers the downloads that failed.
 */
async function pruneMaven(folder: string): Promise<void> {
  for (const entry of await entriesOf(folder)) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) await pruneMaven(path);
    else if (/\.lastUpdated$|^maven-metadata-local\.xml$/.test(entry.name)) await rm(path);
    else if (entry.isFile() && entry.name === '_remote.repositories' && />=$/m.test(await readFile(path, 'utf8'))) {
      return rm(folder, { recursive: true });
    }
  }
}
