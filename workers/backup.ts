// The embedded factory's whole state in one file: Temporal's database, the keys, the hosts' journals and the artifacts.
import { constants, existsSync } from 'node:fs';
import { copyFile, cp, mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import * as tar from 'tar';
import * as z from 'zod';
import { artifactFolder } from '../adapters/storage/folder.ts';
import type { LoadedConfig } from '../config/load.ts';
import { noteOwner } from '../config/state-folder.ts';
import { messageOf, PermanentError, UsageError } from '../domain/faults.ts';
import { refuseNewer } from '../domain/migrations/migrate.ts';
import { STATE_VERSION } from '../domain/migrations/versions.ts';
import { noteRestore } from './restored.ts';
import { copyDatabaseTo, DATABASE } from './temporal/database.ts';
import { runningServer, serverDir } from './temporal/embedded-record.ts';
import { lockFolder } from './temporal/lock.ts';

const MANIFEST = 'jidoka-backup.json';
const Manifest = z.object({ version: z.int(), madeAt: z.iso.datetime() });
export type Manifest = z.infer<typeof Manifest>;

/** In the state folder. It holds what each restore replaced. */
const REPLACED = 'replaced';
/** In the state folder. A restore leaves it as it is, since an older one may have been replaced after a leak. */
const API_TOKEN = 'api-token';
/** Paths in the state folder that are made again when needed, or belong to running processes. The database is copied apart. */
const LEFT_OUT = [
  new RegExp(`^(api-url|doctor|owner\\.json|${API_TOKEN}|${REPLACED})$`),
  /^host\/(releases\/)?(mirrors|worktrees|packages|services|bin|ports|processes|\.lock.*|desks\/[^/]+\/kept)$/,
  /^temporal\/(backups|ui|processes|\.lock.*|server\.(json|log)|temporal\.db.*)$/,
];

/** People's tokens and sign-ins, among the artifacts. A restore would bring back those that were revoked since. */
const CREDENTIALS = 'access';

/** The factory may be running. */
export async function backUp(config: LoadedConfig, file: string): Promise<Manifest> {
  const { stateDir } = config;
  if (!existsSync(join(serverDir(stateDir), DATABASE)))
    throw new UsageError(
      `${stateDir} has no embedded server's data. Back up another Temporal server with its own tools.`,
    );
  if (existsSync(file)) throw new UsageError(`${file} exists already. Name a new file.`);
  if (!existsSync(dirname(file))) throw new UsageError(`There is no folder ${dirname(file)}. Create it first.`);
  const manifest = { version: STATE_VERSION, madeAt: new Date().toISOString() };

  // Logs grow while they are read, which an archive cannot hold. So they are copied first.
  await inScratch(stateDir, async (copy) => {
    await mkdir(serverDir(join(copy, 'state')), { recursive: true });
    // First, so that every artifact that a workflow names is in the backup.
    await copyDatabaseTo(serverDir(stateDir), serverDir(join(copy, 'state')));
    const artifacts = artifactsOf(config);
    const isState = (path: string): boolean =>
      join(stateDir, path) !== artifacts && !LEFT_OUT.some((pattern) => pattern.test(path));
    await copyLive(stateDir, join(copy, 'state'), isState);
    if (artifacts) await copyLive(artifacts, join(copy, 'artifacts'), (path) => path !== CREDENTIALS);
    await writeFile(join(copy, MANIFEST), JSON.stringify(manifest));

    const partial = `${file}.partial`;
    try {
      await tar.create({ file: partial, cwd: copy, gzip: true, mode: 0o600, strict: true }, await readdir(copy));
      await rename(partial, file);
    } finally {
      await rm(partial, { force: true });
    }
  });
  return manifest;
}

/** Gives the folder that now holds the former state, if there was any. */
export async function restore(config: LoadedConfig, file: string): Promise<Manifest & { replaced: string | null }> {
  const { stateDir } = config;
  await refuseWhileRunning(stateDir);
  return inScratch(stateDir, async (copy) => {
    const manifest = await unpack(file, copy);
    const replaced = join(stateDir, REPLACED, new Date().toISOString().replaceAll(':', ''));
    const former = (await readdir(stateDir)).filter((name) => name !== REPLACED && name !== API_TOKEN);
    if (former.length > 0) await mkdir(replaced, { recursive: true });
    for (const name of former) await rename(join(stateDir, name), join(replaced, name));
    for (const name of await readdir(join(copy, 'state')))
      await rename(join(copy, 'state', name), join(stateDir, name));
    const [packed, artifacts] = [join(copy, 'artifacts'), artifactsOf(config) ?? join(stateDir, 'artifacts')];
    // A folder elsewhere has not been moved aside, and may have newer versions.
    if (existsSync(artifacts))
      await copyLive(artifacts, join(replaced, 'artifacts'), (path) => existsSync(join(packed, path)));
    if (existsSync(packed)) await cp(packed, artifacts, { recursive: true });
    noteOwner(config);
    await noteRestore(stateDir);
    return { ...manifest, replaced: existsSync(replaced) ? replaced : null };
  });
}

async function refuseWhileRunning(stateDir: string): Promise<void> {
  for (const dir of [serverDir(stateDir), join(stateDir, 'host')].filter(existsSync)) lockFolder(dir, 'Jidoka')();
  const server = await runningServer(stateDir);
  if (server)
    throw new PermanentError(`A Temporal server still runs on ${stateDir}, as process ${server.pid}. Stop it first.`);
}

async function unpack(file: string, dir: string): Promise<Manifest> {
  let manifest: Manifest;
  try {
    // In turn, so that nothing is still being written when a damaged file has been refused.
    tar.extract({ file, cwd: dir, sync: true, strict: true, preserveOwner: false });
    manifest = Manifest.parse(JSON.parse(await readFile(join(dir, MANIFEST), 'utf8').catch(() => '{}')));
  } catch (error) {
    const cause = error instanceof z.ZodError ? 'it is not from `jidoka backup`' : messageOf(error);
    throw new UsageError(`${file} cannot be restored: ${cause}. Nothing has changed.`);
  }
  refuseNewer(manifest.version, file);
  return manifest;
}

/** Null unless they are in a folder. */
function artifactsOf(config: LoadedConfig): string | null {
  const { artifacts, stateDir } = config;
  return artifacts.kind === 'folder' ? artifactFolder(artifacts.dir ?? join(stateDir, 'artifacts'), config) : null;
}

/** In the state folder, where no agent can read the keys and a rename needs no copy. */
async function inScratch<T>(stateDir: string, job: (dir: string) => Promise<T>): Promise<T> {
  await mkdir(join(stateDir, REPLACED), { recursive: true, mode: 0o700 });
  const dir = await mkdtemp(join(stateDir, REPLACED, '.partial-'));
  return job(dir).finally(() => rm(dir, { recursive: true, force: true }));
}

/** Passes over what a running factory deletes meanwhile. */
async function copyLive(from: string, to: string, wanted: (path: string) => boolean, path = ''): Promise<void> {
  const unlessGone = (error: NodeJS.ErrnoException): never[] | Promise<never> =>
    error.code === 'ENOENT' ? [] : Promise.reject(error);
  await mkdir(join(to, path), { recursive: true, mode: 0o700 });
  for (const entry of await readdir(join(from, path), { withFileTypes: true }).catch(unlessGone)) {
    const inner = join(path, entry.name);
    if (!wanted(inner)) continue;
    if (entry.isDirectory()) await copyLive(from, to, wanted, inner);
    else if (entry.isFile())
      await copyFile(join(from, inner), join(to, inner), constants.COPYFILE_FICLONE).catch(unlessGone);
  }
}
