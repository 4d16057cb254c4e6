import { constants, createReadStream, existsSync } from 'node:fs';
import { copyFile, mkdir, readFile, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import writeFileAtomic from 'write-file-atomic';
import { messageOf, PermanentError } from '../../domain/faults.ts';
import { serverVersionOf } from './program.ts';

export const DATABASE = 'temporal.db';
export const VERSION_FILE = 'version';
/** SQLite's log, which holds the latest writes. */
const LOG = `${DATABASE}-wal`;
const LOG_HEADER = 32;
const COPY_ATTEMPTS = 10;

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
  const versionFile = join(dir, VERSION_FILE);
  const last = existsSync(versionFile) ? (await readFile(versionFile, 'utf8')).trim() : 'unknown';
  if (last === version) return null;

  const copy = existsSync(join(dir, DATABASE)) ? await keepCopy(dir, last) : null;
  if (copy) progress(`Copied Temporal's database to ${copy}, before server ${version} opens it.`);
  await writeFileAtomic(versionFile, `${version}\n`);
  return copy;
}

async function keepCopy(dir: string, version: string): Promise<string> {
  const copy = join(dir, 'backups', `${new Date().toISOString().replaceAll(':', '')}-server-${version}`);
  // A copy gets its name once it is whole, so that a kill cannot leave half of one.
  const partial = join(dir, 'backups', '.partial');
  const clear = (): Promise<void> => rm(partial, { recursive: true, force: true });
  try {
    await clear();
    await mkdir(partial, { recursive: true });
    await copyDatabaseTo(dir, partial);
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

/**
 * A server may be writing meanwhile. It moves pages to the database only from the log, so a copy of the database and then
 * of the log is whole unless the log began again in between, which changes the log's header.
 */
export async function copyDatabaseTo(dir: string, target: string): Promise<void> {
  const logHeader = async (): Promise<string> =>
    existsSync(join(dir, LOG))
      ? (await buffer(createReadStream(join(dir, LOG), { end: LOG_HEADER - 1 }))).toString('hex')
      : '';
  for (let attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
    const before = await logHeader();
    await rm(join(target, LOG), { force: true });
    for (const name of [DATABASE, LOG].filter((file) => existsSync(join(dir, file))))
      await copyFile(join(dir, name), join(target, name), constants.COPYFILE_FICLONE);
    if ((await logHeader()) === before) return;
  }
  throw new PermanentError(
    "Temporal's database changes faster than it can be copied. Run `jidoka pause`, and try again.",
  );
}
