// Git LFS. The `git-lfs` program only ever runs in the bare store, where it finds no `.lfsconfig`, and is given the
// base's. So a change cannot steer it.
import { existsSync, rmSync, statSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { PermanentError } from '../../../domain/faults.ts';
import type { Remote } from '../../../domain/ports/code-host.ts';
import type { Blob } from '../../../domain/ports/git.ts';
import { pathList } from '../../../domain/text/markdown.ts';
import { sha256 } from '../disk/files.ts';
import { attributesAt, onLfsPaths } from './attributes.ts';
import { historyOf } from './history.ts';
import { type Call, failure, fields, withoutPassword } from './run.ts';
import type { Store } from './store.ts';
import { remoteOf } from './submodules.ts';

export const LARGEST_POINTER = 1024;
export const POINTER =
  /^(\w+) blob \d+\nversion https:\/\/git-lfs\.github\.com\/spec\/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d+)/gm;
const UPLOADS_AT_ONCE = 1000;

/** The filter looks at a file of the given name in its own folder, so that folder is an empty one. */
const FILTER =
  'mkdir -p "$GIT_DIR/lfs/empty" && cd "$GIT_DIR/lfs/empty" && unset GIT_WORK_TREE GIT_INDEX_FILE && exec git-lfs filter-process';

/** The filter has no remote. What was not fetched stays a pointer. */
export const LFS_FILTER = {
  'filter.lfs.process': FILTER,
  'filter.lfs.required': 'true',
  'lfs.skipDownloadErrors': 'true',
};

/** Like a repository, it has an `objects` folder for checkouts to read. */
export const lfsFolder = (gitDir: string): string => join(gitDir, 'lfs');

const objectFile = ({ gitDir }: Store, oid: string): string =>
  join(lfsFolder(gitDir), 'objects', oid.slice(0, 2), oid.slice(2, 4), oid);

/** The file that holds what a blob points to. Null for any other blob, and for an object that is not here. */
export async function lfsObjectOf(store: Store, { id, size }: Blob): Promise<string | null> {
  if (size > LARGEST_POINTER || !existsSync(lfsFolder(store.gitDir))) return null;
  const oid = (await pointersAmong(store, [id])).get(id);
  return oid && existsSync(objectFile(store, oid)) ? objectFile(store, oid) : null;
}

/** Brings the LFS objects of `commit` into the store. False when it does not use LFS. */
export async function downloadLfs(store: Store, commit: string, base: string): Promise<boolean> {
  const files = await store.once(`lfs files ${commit}`, () => lfsFilesAt(store, commit));
  if (!files) return false;
  // It looks each time, since `jidoka clean` may have removed one.
  const missing = (): string[] => files.flatMap(({ oid, path }) => (existsSync(objectFile(store, oid)) ? [] : path));
  if (missing().length > 0) await store.together(`lfs ${commit} ${base}`, () => download(store, commit, base, missing));
  return true;
}

async function lfsFilesAt(store: Store, commit: string): Promise<{ path: string; oid: string }[] | null> {
  if (!(await attributesAt(store, commit))?.usesLfs) return null;
  await store.once('git-lfs', () => store.run(['lfs', 'version']));
  await mkdir(join(lfsFolder(store.gitDir), 'objects'), { recursive: true });
  const small = (await store.listFiles(commit)).filter(({ size }) => size > 0 && size <= LARGEST_POINTER);
  const files = await onLfsPaths(store, commit, small);
  const oids = await pointersAmong(
    store,
    files.map(({ id }) => id),
  );
  return files.map(({ id, path }) => ({ path, oid: oids.get(id) ?? '' })).filter(({ oid }) => oid);
}

async function download(store: Store, commit: string, base: string, missing: () => string[]): Promise<void> {
  const call = await transfer(store, base, 'download');
  const { code, stderr } = await store.run(['lfs', 'fetch', 'origin', commit], { ...call, accept: [1, 2] });
  // It also fails over a file that only looks like a pointer, on a path that is not in LFS.
  if (code === 0 || missing().length === 0) return;
  const cause = `Could not download ${pathList(missing())} from Git LFS: ${withoutPassword(stderr.trim())}`;
  if (!/does not exist|missing|not found|\[404\]/i.test(stderr)) throw new Error(cause);
  throw new PermanentError(`${cause}\nRun \`git lfs push --all origin\` in a clone that has the content.`);
}

/** The files that `tree` changes against `base`, and holds as raw bytes on an LFS path. */
export async function rawInLfs(store: Store, base: string, tree: string): Promise<Blob[]> {
  if (!(await attributesAt(store, tree))?.usesLfs) return [];
  const history = historyOf(store);
  const changed = new Set((await history.changes(base, tree)).map(({ path }) => path));
  const written = (await store.listFiles(tree)).filter(({ path, size }) => size > 0 && changed.has(path));
  const files = await onLfsPaths(store, tree, written);
  const pointers = await pointersAmong(
    store,
    files.flatMap(({ id, size }) => (size <= LARGEST_POINTER ? id : [])),
  );
  const raw = files.filter(({ id }) => !pointers.has(id));
  // A conflict between two pointers has to stay in sight until it is resolved.
  const marked = raw.length > 0 ? await history.conflictMarkers(tree) : null;
  return raw.filter(({ path, size }) => size > LARGEST_POINTER || !marked?.has(path));
}

/** Uploads the objects that were made here and that `commit` names, so that no push names one that the remote lacks. */
export async function uploadLfs(store: Store, commit: string, base: () => Promise<string>): Promise<void> {
  if (!existsSync(lfsFolder(store.gitDir))) return;
  const small = ['--filter=object:type=blob', `--filter=blob:limit=${LARGEST_POINTER + 1}`];
  const unfetched = ['--objects', '--no-object-names', ...small, commit, '--not', '--glob=refs/fetched', '--'];
  const ids = (await store.run(['rev-list', ...unfetched])).stdout.split('\n').filter(Boolean);
  const oids = [...new Set((await pointersAmong(store, ids)).values())].filter(
    (oid) => !store.uploaded.has(oid) && existsSync(objectFile(store, oid)),
  );
  for (let from = 0; from < oids.length; from += UPLOADS_AT_ONCE) {
    const some = oids.slice(from, from + UPLOADS_AT_ONCE);
    const call = await transfer(store, await base(), 'upload');
    const args = ['lfs', 'push', '--object-id', 'origin', ...some];
    const { code, stderr } = await store.run(args, { ...call, accept: [1, 2] });
    if (code !== 0) throw failure(['push'], `Git LFS did not take the upload. ${stderr}`, call.remote);
    for (const oid of some) store.uploaded.set(oid, true);
  }
}

/** The object that each blob points to, for those that are pointers. A copy here that is cut off is deleted. */
async function pointersAmong(store: Store, ids: string[]): Promise<Map<string, string>> {
  if (ids.length === 0) return new Map();
  const { stdout } = await store.run(['cat-file', '--batch'], { input: `${ids.join('\n')}\n` });
  const pointers = [...stdout.matchAll(POINTER)];
  for (const [, , oid = '', size] of pointers) {
    const file = objectFile(store, oid);
    const kept = statSync(file, { throwIfNoEntry: false });
    // The pointer may be what is wrong, so the content decides.
    if (kept && kept.size !== Number(size) && (await sha256(file)) !== oid) rmSync(file, { force: true });
  }
  return new Map(pointers.map(([, id = '', oid = '']) => [id, oid]));
}

async function transfer(store: Store, base: string, way: 'download' | 'upload'): Promise<Partial<Call>> {
  const read = ['config', '--blob', `${base}:.lfsconfig`, '--no-includes', '--null', '--list'];
  const listed = fields((await store.recall(read, { accept: [1, 128] })).stdout);
  const own = new Map(listed.map((entry) => entry.split('\n') as [string, string]));
  const named = (way === 'upload' && own.get('lfs.pushurl')) || own.get('lfs.url') || own.get('remote.origin.lfsurl');
  const origin = await store.remote();
  const server = named ? remoteOf(named, origin, '.lfsconfig') : origin;
  const endpoint = named ? server.url.replace(/\/$/, '') : `${origin.url.replace(/(\.git)?\/?$/, '')}.git/info/lfs`;
  const settings = {
    'remote.origin.url': addressOf(origin),
    ...(named && { 'lfs.url': addressOf(server), 'lfs.pushurl': addressOf(server) }),
    'lfs.fetchInclude': own.get('lfs.fetchinclude') ?? '',
    'lfs.fetchExclude': own.get('lfs.fetchexclude') ?? '',
    'lfs.storage': 'lfs',
    'lfs.fetchRecentAlways': 'false',
    'lfs.locksVerify': 'false',
    // The answer brings a credential for each object, and some servers refuse a request that has two.
    ...(server.authorization && {
      [`http.${endpoint}/objects/batch.extraHeader`]: `Authorization: ${server.authorization}`,
    }),
  };
  return { remote: { url: server.url }, settings };
}

const addressOf = ({ url }: Remote): string => (isAbsolute(url) ? pathToFileURL(url).href : url);
