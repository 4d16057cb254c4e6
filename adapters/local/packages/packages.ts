import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import PQueue from 'p-queue';
import { hashOf } from '../../../domain/hash.ts';
import type { Blob, Mirror } from '../../../domain/ports/git.ts';
import type { Packages } from '../../../domain/ports/host.ts';
import { removeLargeFolder } from '../disk/files.ts';
import { PackageCache } from './cache.ts';
import { leavingNoSecrets, removeCredentials } from './credentials.ts';
import type { MachineSettings } from './machine.ts';
import { type Needs, namedIn, packageFiles } from './repository.ts';
import { routesTo } from './routes.ts';

export interface RegistryGate {
  /** Programs that start from now on may download what a repository needs. */
  allowDownloads(needs: Needs): void;
}

export interface PackagesOptions {
  mirror: Pick<Mirror, 'listFiles' | 'readBlob'>;
  /** With no sandbox there is no cache either, as tools use the user's own. */
  sandbox: RegistryGate | undefined;
  cacheDir: string;
  settings(): MachineSettings[];
  /** The values that set-up alone is given. */
  secrets(): string[];
}

/** A card that began on an older base may still need a host that the newest has dropped. */
const IN_USE_FOR = 3_600_000;
const READS_AT_ONCE = 8;

export function createPackages({ mirror, sandbox, cacheDir, settings, secrets }: PackagesOptions): Packages {
  const cache = sandbox && new PackageCache(cacheDir);
  const downloads = new PQueue({ concurrency: 1 });
  const reads = new PQueue({ concurrency: READS_AT_ONCE });
  const files = new LRUCache<string, Needs, Blob>({
    max: 20_000,
    ignoreFetchAbort: true,
    fetchMethod: async (_key, _old, { context: { path, id } }) =>
      namedIn(path, await reads.add(() => mirror.readBlob(id))),
  });
  const bases = new LRUCache<string, { locks: string; needs: Needs }>({
    max: 100,
    ignoreFetchAbort: true,
    async fetchMethod(base) {
      const found = packageFiles(await mirror.listFiles(base));
      const needs = await Promise.all(
        found.map((file) => files.forceFetch(`${file.id} ${file.path}`, { context: file })),
      );
      return { locks: hashOf(found), needs: together(needs) };
    },
  });
  const inUse = new LRUCache<string, Needs>({ max: 100, ttl: IN_USE_FOR });

  return {
    async allowRegistries(base) {
      const { locks, needs } = await bases.forceFetch(base);
      sandbox?.allowDownloads(together([...inUse.set(locks, needs).values()]));
      return routesTo(needs.named, settings()).map(({ host, source }) => ({ host, source }));
    },

    async withCache({ tmp, base, trusted, signal }, setUp) {
      await removeLargeFolder(tmp);
      await mkdir(tmp, { recursive: true, mode: 0o700 });
      if (!cache) return setUp();
      const { locks } = await bases.forceFetch(base);
      const home = join(tmp, 'home');
      const run = async (anew: boolean): ReturnType<typeof setUp> => {
        if (!anew) await cache.copyTo(home);
        const failure = await setUp().finally(() => removeCredentials(tmp, secrets()));
        if (trusted && !failure) await cache.store(home, locks, anew);
        return failure;
      };
      if (!trusted || (await cache.has(locks))) return run(false);

      // The signal only ends the wait: a set-up that has begun is stopped by its caller, and has to be waited for.
      const waiting = new AbortController();
      const giveUp = (): void => waiting.abort(signal.reason);
      signal.throwIfAborted();
      signal.addEventListener('abort', giveUp);
      const first = await downloads.add(
        async () => {
          signal.removeEventListener('abort', giveUp);
          return (await cache.has(locks)) ? null : { failure: await run(await cache.overgrown()) };
        },
        { signal: waiting.signal },
      );
      return first ? first.failure : run(false);
    },

    leavingNoSecrets: (dir, setUp) => leavingNoSecrets(dir, secrets(), setUp),

    async keep({ tmp, base }) {
      await cache?.store(join(tmp, 'home'), (await bases.forceFetch(base)).locks);
    },
  };
}

/** Where several files name a host, the first is its source. */
function together(all: Needs[]): Needs {
  const named = new Map<string, Needs['named'][number]>();
  for (const one of all.flatMap((needs) => needs.named)) if (!named.has(one.url.host)) named.set(one.url.host, one);
  return { named: [...named.values()], variables: [...new Set(all.flatMap(({ variables }) => variables))] };
}
