// A project's downloads. Each version of the cache is a folder that never changes, and the link `current` names one,
// so that several processes can use it at once. A checkout only ever gets a copy.
import { type Dirent, existsSync, realpathSync } from 'node:fs';
import {
  mkdir,
  mkdtemp,
  readdir,
  readFile,
  readlink,
  realpath,
  rename,
  rm,
  stat,
  symlink,
  utimes,
  writeFile,
} from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { execa } from 'execa';
import { removeFolder } from '../disk/files.ts';

/** What Go has compiled, its standard library above all. Each entry is named by the content that it was made from. */
const GO_BUILDS = ['.cache/go-build', 'Library/Caches/go-build'];
/** Where tools keep downloads, below a home. None holds settings or logs. */
export const DOWNLOADS = [
  ...GO_BUILDS,
  ...['.npm/_cacache', '.npm/_prebuilds', '.local/share/pnpm/store', '.yarn/berry/cache', '.yarn/berry/metadata'],
  ...['.bun/install/cache', 'go/pkg/mod/cache/download', 'go/pkg/sumdb', '.m2/repository', '.m2/wrapper'],
  ...['.cargo/registry/cache', '.cargo/registry/index', '.cargo/git/db', '.gradle/caches/modules-2'],
  ...['.gradle/wrapper', '.bundle/cache', '.rustup/toolchains', '.local/share/pnpm/.tools'],
  ...['.cache', 'Library/Caches'].flatMap((caches) =>
    ['pnpm', 'yarn', 'node/corepack', 'node-gyp', 'pip', 'uv', 'pypoetry/cache', 'pypoetry/artifacts'].map((name) =>
      join(caches, name),
    ),
  ),
];
/** Both clone a file where the file system can. */
const COPY = process.platform === 'darwin' ? ['-cpRP'] : ['-pRP', '--reflink=auto'];
/** Some tools add a file with every run. After this many, it takes a tenth more to store the cache again. */
const MOST_TOP_UPS = 4;
const SPARE_KB = 100_000;
const ABANDONED_AFTER = 3_600_000;

interface Contents {
  /** The digests of the lock files whose packages it holds, the newest last. */
  locks: string[];
  /** How often it has been stored again since the newest of them came. */
  topUps: number;
  files: number;
  kb: number;
  /** Its size when it held the packages of one base alone. */
  firstKb: number;
}

export class PackageCache {
  constructor(private readonly dir: string) {}

  async has(locks: string): Promise<boolean> {
    return (await this.current())?.locks.includes(locks) ?? false;
  }

  /** Whether packages that the base no longer uses may be most of it. */
  async overgrown(): Promise<boolean> {
    const contents = await this.current();
    return contents !== null && contents.kb > 2 * contents.firstKb + SPARE_KB;
  }

  async copyTo(home: string): Promise<void> {
    const version = await this.current();
    if (!version) return;
    // The caches that were used longest ago are the first to be cleaned up.
    await utimes(this.dir, new Date(), new Date()).catch(() => {});
    const fault = await copyDownloads(version.dir, home).catch((error: Error) => error);
    if (existsSync(version.dir) && !fault) return expireGoTests(home);
    await removeFolder(home);
    if (existsSync(version.dir)) throw fault;
    // A newer version took its place meanwhile.
    await this.copyTo(home);
  }

  /** Makes the downloads in `home` the cache, if they add to it. `anew` says that `home` began with no copy. */
  async store(home: string, locks: string, anew = false): Promise<void> {
    const old = anew ? null : await this.current();
    const known = old?.locks.includes(locks) ? old : null;
    const { files, kb } = await measure(downloadsIn(home).map((name) => join(home, name)));
    if (known && (files <= known.files || (known.topUps >= MOST_TOP_UPS && kb < 1.1 * known.kb))) return;
    const held = known?.locks ?? [...(old?.locks ?? []), locks].slice(-50);
    const firstKb = old && held.length > 1 ? old.firstKb : kb;
    const contents: Contents = { locks: held, topUps: known ? known.topUps + 1 : 0, files, kb, firstKb };

    await mkdir(this.dir, { recursive: true, mode: 0o700 });
    const version = await mkdtemp(join(this.dir, 'version-'));
    try {
      await copyDownloads(home, version);
      await prune(version);
      await writeFile(join(version, 'contents.json'), JSON.stringify(contents));
      await symlink(basename(version), `${version}.link`);
    } catch (error) {
      await removeFolder(version);
      throw error;
    }
    const replaced = await this.current();
    await rename(`${version}.link`, join(this.dir, 'current'));
    await this.sweep(replaced && basename(replaced.dir));
  }

  private async current(): Promise<(Contents & { dir: string }) | null> {
    const named = (): Promise<string | null> => readlink(join(this.dir, 'current')).catch(() => null);
    const version = await named();
    if (!version) return null;
    try {
      const dir = await realpath(join(this.dir, version));
      return { ...JSON.parse(await readFile(join(dir, 'contents.json'), 'utf8')), dir };
    } catch {
      // A newer version may have taken its place meanwhile.
      return (await named()) === version ? null : this.current();
    }
  }

  /** A version loses its name before its files, which tells whoever was copying it. */
  private async sweep(replaced: string | null): Promise<void> {
    const kept = ['current', basename((await this.current())?.dir ?? '')];
    for (const name of await readdir(this.dir)) {
      const path = join(this.dir, name);
      const age = Date.now() - ((await stat(path).catch(() => null))?.mtimeMs ?? Date.now());
      if (kept.includes(name) || (name !== replaced && age < ABANDONED_AFTER)) continue;
      // Another process may be sweeping too.
      await rename(path, `${path}.old`).catch(() => {});
      await removeFolder(`${path}.old`);
    }
  }
}

/** A link on the way could lead to any folder of the host's. */
function downloadsIn(home: string): string[] {
  if (!existsSync(home)) return [];
  const root = join(realpathSync(dirname(home)), basename(home));
  return DOWNLOADS.filter(
    (name) => existsSync(join(root, name)) && realpathSync(join(root, name)) === join(root, name),
  );
}

async function copyDownloads(from: string, to: string): Promise<void> {
  for (const name of downloadsIn(from)) {
    await mkdir(dirname(join(to, name)), { recursive: true });
    await execa('cp', [...COPY, join(from, name), join(to, name)]);
  }
}

/** Go keeps the results of tests there too, and a gate has to run them. This is what `go clean -testcache` does. */
async function expireGoTests(home: string): Promise<void> {
  const now = Date.now();
  // With the second file Go does not throw out as unused what is only old.
  const times = { 'testexpire.txt': `${now}000000\n`, 'trim.txt': String(Math.floor(now / 1000)) };
  for (const folder of downloadsIn(home).filter((name) => GO_BUILDS.includes(name))) {
    for (const [name, time] of Object.entries(times)) {
      await rm(join(home, folder, name), { force: true });
      await writeFile(join(home, folder, name), time);
    }
  }
}

async function measure(folders: string[]): Promise<{ files: number; kb: number }> {
  const total = { files: 0, kb: 0 };
  if (folders.length === 0) return total;
  for await (const line of execa({ buffer: { stdout: false } })('du', ['-ak', ...folders])) {
    const [kb, path = ''] = line.split('\t');
    total.files++;
    if (folders.includes(path)) total.kb += Number(kb);
  }
  return total;
}

const entriesOf = (folder: string): Promise<Dirent[]> => readdir(folder, { withFileTypes: true }).catch(() => []);

/** Takes out of a copy of a home's downloads what was not downloaded. */
async function prune(root: string): Promise<void> {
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
