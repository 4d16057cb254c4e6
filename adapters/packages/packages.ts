import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import PQueue from 'p-queue';
import { digest } from '../../domain/digest.ts';
import type { Mirror } from '../../domain/ports/git.ts';
import type { Packages, Registry } from '../../domain/ports/packages.ts';
import { PackageCache } from './cache.ts';
import { removeTree } from './remove.ts';

export interface PackagesOptions {
  mirror: Pick<Mirror, 'listFiles' | 'readBlob'>;
  /** The folder of the project's cache. With no sandbox there is none, as tools use the user's own. */
  cacheDir: string | null;
}

const LOCK_FILE =
  /(^|\/)([^/]+\.lock(b|file)?|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum|pom\.xml|requirements[^/]*\.txt)$/;

export function createPackages({ mirror, cacheDir }: PackagesOptions): Packages {
  const cache = cacheDir === null ? null : new PackageCache(cacheDir);
  const downloads = new PQueue({ concurrency: 1 });
  const bases = new LRUCache<string, { locks: string; registries: Registry[] }>({
    max: 50,
    async fetchMethod(base) {
      const files = (await mirror.listFiles(base)).filter(({ path }) => LOCK_FILE.test(path));
      const hosts = new Map<string, string>();
      for (const { path, id } of files) {
        const named = (await mirror.readBlob(id)).matchAll(/(?:resolved"?:?|url =) "https?:\/\/([\w.:-]+)/g);
        for (const [, host = ''] of named) hosts.set(host, path);
      }
      return { locks: digest(files), registries: [...hosts].map(([host, source]) => ({ host, source })) };
    },
  });

  return {
    allowRegistries: async (base) => (await bases.forceFetch(base)).registries,

    async withCache({ tmp, base, trusted, signal }, setUp) {
      await removeTree(tmp);
      await mkdir(tmp, { recursive: true, mode: 0o700 });
      if (!cache) return setUp();
      const { locks } = await bases.forceFetch(base);
      const home = join(tmp, 'home');
      const run = async (anew: boolean): ReturnType<typeof setUp> => {
        if (!anew) await cache.copyTo(home);
        const failure = await setUp();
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

    async keep({ tmp, base }) {
      await cache?.store(join(tmp, 'home'), (await bases.forceFetch(base)).locks);
    },
  };
}
