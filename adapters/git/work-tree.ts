import { createHash } from 'node:crypto';
import { createReadStream, rmSync } from 'node:fs';
import { lstat, realpath, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { fields } from './run.ts';
import type { Store } from './store.ts';

export const GITLINK = '160000';
/** What `--stage` shows. That flag would list every file. */
const ENTRY = '--format=%(objectmode) %(objectname) %(stage)%x09%(path)';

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

export const lines = (paths: string[]): string => paths.map((path) => `${path}\0`).join('');

/** Files that are driven from the store, with an index that lies outside them. Only plumbing commands touch them. */
export class WorkTree {
  constructor(
    readonly store: Store,
    readonly dir: string,
    readonly index: string,
  ) {}

  async git(args: string[], input?: string): Promise<string> {
    const env = { GIT_WORK_TREE: this.dir, GIT_INDEX_FILE: this.index };
    return (await this.store.run(args, { cwd: this.dir, env, input })).stdout;
  }

  async list(...flags: string[]): Promise<string[]> {
    return fields(await this.git(['ls-files', '-z', ...flags]));
  }

  async update(flags: string[], paths: string[]): Promise<void> {
    if (paths.length > 0) await this.git(['update-index', ...flags, '-z', '--stdin'], lines(paths));
  }

  /** Entries that are the same keep their times, so that unchanged files need not be read. */
  async read(commit: string, ...flags: string[]): Promise<void> {
    rmSync(`${this.index}.lock`, { force: true });
    await this.git(['read-tree', '--reset', ...flags, commit]);
  }

  /** The files that differ from the index. */
  async modified(): Promise<string[]> {
    const listed = entriesOf(await this.list('--modified', ENTRY)).filter(({ mode }) => mode !== GITLINK);
    const untouched = await this.asCheckedOut(listed);
    return listed.map(({ path }) => path).filter((path) => !untouched.has(path));
  }

  /** A file or a link, and not one that is reached through a link. */
  async isFile(path: string): Promise<boolean> {
    const file = join(await realpath(this.dir), path);
    const stats = await lstat(file).catch(() => null);
    return Boolean(stats?.isFile() || stats?.isSymbolicLink()) && (await realpath(dirname(file))) === dirname(file);
  }

  /** Git calls a file modified that was stored against its attributes, though it is just as git would write it again. */
  private async asCheckedOut(entries: Entry[]): Promise<Set<string>> {
    const same = new Set<string>();
    const paths = entries.map(({ path }) => path);
    if (paths.length === 0) return same;
    const copies = `${this.index}.copies`;
    try {
      await this.git(['checkout-index', '--force', `--prefix=${copies}/`, '-z', '--stdin'], lines(paths));
      for (const path of paths) if (await alike(join(this.dir, path), join(copies, path))) same.add(path);
      return same;
    } finally {
      await rm(copies, { recursive: true, force: true });
    }
  }
}

async function alike(...files: [string, string]): Promise<boolean> {
  const [one, other] = await Promise.all(files.map((file) => lstat(file).catch(() => null)));
  if (!one?.isFile() || !other?.isFile() || one.size !== other.size || (one.mode ^ other.mode) & 0o100) return false;
  return (await sha256(files[0])) === (await sha256(files[1]));
}

async function sha256(file: string): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(file), hash);
  return hash.digest('hex');
}
