import { lstatSync, realpathSync, rmSync, type Stats } from 'node:fs';
import { realpath, rename, utimes } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { attempt } from '../../attempts.ts';
import { removeFolder, removeLargeFolder, sha256 } from '../disk/files.ts';
import { LFS_FILTER } from './lfs.ts';
import { fields, GITLINK, terminated } from './run.ts';
import type { Store } from './store.ts';

/** What `--stage` shows. That flag would list every file. */
const ENTRY = '--format=%(objectmode) %(objectname) %(stage)%x09%(path)';

/** The clock that stamps files runs a little behind. */
const CLOCK_LAG = 20;
const MANY_FILES = 200;

/** What each index was last read from, and how it lay on disk then. One that is unchanged need not be read again. */
const lastRead = new LRUCache<string, string>({ max: 1000 });

export interface Entry {
  mode: string;
  id: string;
  path: string;
}

/** The entries that `ls-files --stage` lists. */
export const entriesOf = (listed: string[]): Entry[] =>
  listed.map((line) => {
    const [, mode = '', id = '', path = ''] = /^(\d+) (\w+) \d\t(.*)$/s.exec(line) ?? [];
    return { mode, id, path };
  });

/** Files that are driven from the store, with an index that lies outside them. Only plumbing commands touch them. */
export class WorkTree {
  constructor(
    readonly store: Store,
    readonly dir: string,
    readonly index: string,
  ) {}

  async git(args: string[], input?: string): Promise<string> {
    const env = { GIT_WORK_TREE: this.dir, GIT_INDEX_FILE: this.index };
    return (await this.store.run(args, { cwd: this.dir, env, settings: LFS_FILTER, input })).stdout;
  }

  async list(...flags: string[]): Promise<string[]> {
    return fields(await this.git(['ls-files', '-z', ...flags]));
  }

  async entries(): Promise<Entry[]> {
    return entriesOf(await this.list('--stage'));
  }

  async put(entries: Entry[]): Promise<void> {
    const input = terminated(entries.map(({ mode, id, path }) => `${mode} ${id}\t${path}`));
    if (input) await this.git(['update-index', '-z', '--index-info'], input);
  }

  async update(flags: string[], paths: string[]): Promise<void> {
    if (paths.length > 0) await this.git(['update-index', ...flags, '-z', '--stdin'], terminated(paths));
  }

  /** Entries that are the same keep their times, so that unchanged files need not be read. */
  async read(commit: string, ...flags: string[]): Promise<void> {
    rmSync(`${this.index}.lock`, { force: true });
    if (flags.length === 0 && lastRead.get(this.index) === this.stampWith(commit)) return;
    const args = ['read-tree', '--reset', ...flags, commit];
    await this.git(args).catch(async () => {
      // The index may be damaged. It stays until a new one is whole, since without it the files count as no checkout.
      const anew = new WorkTree(this.store, this.dir, `${this.index}.new`);
      for (const file of [anew.index, `${anew.index}.lock`]) rmSync(file, { force: true });
      await anew.git(args);
      await rename(anew.index, this.index);
    });
    lastRead.set(this.index, this.stampWith(commit));
  }

  private stampWith(commit: string): string {
    const stats = statsOf(this.index);
    return [commit, stats?.ino, stats?.size, stats?.ctimeMs].join();
  }

  /** The files that differ from the index. */
  async modified(): Promise<string[]> {
    const listed = entriesOf(await this.list('--modified', ENTRY)).filter(({ mode }) => mode !== GITLINK);
    const untouched = await this.asCheckedOut(listed);
    return listed.map(({ path }) => path).filter((path) => !untouched.has(path));
  }

  /**
   * Git reads a file again if it was written in the same second as the index. It would then call one that is stored
   * against its attributes modified, and need a folder to write in for one in LFS. So that second is waited out.
   */
  async settle(usesLfs: boolean): Promise<void> {
    const paths = await this.list(usesLfs ? '--cached' : '--modified');
    let newest = 0;
    for (const path of paths) newest = Math.max(newest, lstatSync(join(this.dir, path)).mtimeMs);
    const wait = (Math.floor(newest / 1000) + 1) * 1000 + CLOCK_LAG - Date.now();
    if (wait > 0) await sleep(Math.min(wait, 1000 + CLOCK_LAG));
    if (paths.length > 0) await utimes(this.index, new Date(), new Date());
  }

  /** Those that are a file or a link, and are not reached through a link. */
  async onlyFiles(paths: string[]): Promise<string[]> {
    const root = await realpath(this.dir);
    const folders = [...new Set(paths.map((path) => dirname(join(root, path))))];
    const unlinked = new Set(folders.filter((folder) => attempt(() => realpathSync.native(folder)) === folder));
    return paths.filter((path) => {
      const stats = statsOf(join(root, path));
      return (stats?.isFile() || stats?.isSymbolicLink()) && unlinked.has(dirname(join(root, path)));
    });
  }

  /** Git calls a file modified that was stored against its attributes, though it is just as git would write it again. */
  private async asCheckedOut(entries: Entry[]): Promise<Set<string>> {
    const same = new Set<string>();
    const paths = entries.map(({ path }) => path);
    if (paths.length === 0) return same;
    const copies = `${this.index}.copies`;
    try {
      await this.git(['checkout-index', '--force', `--prefix=${copies}/`, '-z', '--stdin'], terminated(paths));
      for (const path of paths) if (await alike(join(this.dir, path), join(copies, path))) same.add(path);
      return same;
    } finally {
      await (paths.length > MANY_FILES ? removeLargeFolder : removeFolder)(copies);
    }
  }
}

/** Thousands of synchronous looks take less time than handing them to the thread pool. */
const statsOf = (file: string): Stats | undefined => attempt(() => lstatSync(file, { throwIfNoEntry: false }));

async function alike(...files: [string, string]): Promise<boolean> {
  const [one, other] = files.map(statsOf);
  if (!one?.isFile() || !other?.isFile() || one.size !== other.size || (one.mode ^ other.mode) & 0o100) return false;
  return (await sha256(files[0])) === (await sha256(files[1]));
}
