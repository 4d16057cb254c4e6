import { constants, existsSync } from 'node:fs';
import { copyFile, mkdir, readFile, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { messageOf, PermanentError } from '../../domain/faults.ts';
import { serverVersionOf } from './program.ts';

export const DATABASE = 'temporal.db';

/**
 * Copies the database in `dir` unless the last server to open it had the version of `program`, and gives the copy's
 * folder. No server may be running on it.
 */
export async function prepareDatabase(
  dir: string,
  program: string,
  progress: (line: string) => void,
): Promise<string | null> {
  const version = await serverVersionOf(program);
  if (!version) {
    throw new PermanentError(`${program} did not print a Temporal version. Point TEMPORAL_CLI_PATH at \`temporal\`.`);
  }
  const versionFile = join(dir, 'version');
  const last = existsSync(versionFile) ? (await readFile(versionFile, 'utf8')).trim() : 'unknown';
  if (last === version) return null;

  const copy = existsSync(join(dir, DATABASE)) ? await copyDatabase(dir, last) : null;
  if (copy) progress(`Copied Temporal's database to ${copy}, before server ${version} opens it.`);
  await writeFileAtomic(versionFile, `${version}\n`);
  return copy;
}

async function copyDatabase(dir: string, version: string): Promise<string> {
  const copy = join(dir, 'backups', `${new Date().toISOString().replaceAll(':', '')}-server-${version}`);
  // A copy gets its name once it is whole, so that a kill cannot leave half of one.
  const partial = join(dir, 'backups', '.partial');
  const clear = (): Promise<void> => rm(partial, { recursive: true, force: true });
  try {
    await clear();
    await mkdir(partial, { recursive: true });
    // The latest writes are still in SQLite's log.
    for (const name of [DATABASE, `${DATABASE}-wal`].filter((file) => existsSync(join(dir, file))))
      await copyFile(join(dir, name), join(partial, name), constants.COPYFILE_FICLONE);
    await rename(partial, copy);
    return copy;
  } catch (error) {
    await clear().catch(() => {});
    throw new PermanentError(
      `A different version of Temporal needs to open ${join(dir, DATABASE)}, and it could not be copied first: ` +
        `${messageOf(error)}. It is unchanged. Make room for a copy, then run \`jidoka up\`.`,
    );
  }
}
