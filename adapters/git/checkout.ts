import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { mkdir, readdir, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { digest } from '../../domain/digest.ts';
import type { Remote } from '../../domain/ports/code-host.ts';
import type { Checkout, Snapshot } from '../../domain/ports/git.ts';
import { removeFolder } from '../disk/remove-folder.ts';
import { hideFromGuest, type Identity, takeHead, writeGuest } from './guest-repository.ts';
import type { Store } from './store.ts';
import { remoteOf, submodulesOf } from './submodules.ts';
import { WorkTree } from './work-tree.ts';

export type { Identity };

const within = (entries: string[], path: string): boolean =>
  entries.some((entry) => path === entry || (entry.endsWith('/') && path.startsWith(entry)));

interface Reset {
  commit: string;
  base: string;
}

interface Nested {
  folder: string;
  pinned: string;
  checkout: GitCheckout;
}

export class GitCheckout implements Checkout {
  private readonly files: WorkTree;
  /** Where the last reset is noted. */
  private readonly record: string;

  constructor(
    private readonly store: Store,
    readonly dir: string,
    private readonly identity: Identity,
    private readonly storeFor: (name: string, remote: () => Promise<Remote>) => Store,
    private readonly index = `${dir}.index`,
  ) {
    this.files = new WorkTree(store, dir, index);
    this.record = `${index}.reset`;
  }

  exists(): boolean {
    return existsSync(this.index) && existsSync(this.dir);
  }

  async reset(commit: string, base: string): Promise<void> {
    const { store, dir, index, identity } = this;
    if (!this.exists() || !lstatSync(dir).isDirectory()) {
      await this.remove();
      await mkdir(dir, { recursive: true });
    }
    await this.files.read(commit, '-u');
    writeFileAtomic.sync(this.record, JSON.stringify({ commit, base }), { fsync: false });
    writeGuest(store, { dir, commit, index, identity });

    for (const { pinned, checkout } of await this.nested()) {
      await checkout.store.ensure(pinned, 'refs/heads/*').catch(() => checkout.store.ensure(pinned, pinned));
      await checkout.reset(pinned, pinned);
    }
  }

  async remove(): Promise<void> {
    // The index goes first: without it, what a kill leaves of the rest is no checkout.
    await rm(this.index, { force: true });
    const folder = dirname(this.index);
    const names = existsSync(folder) ? await readdir(folder) : [];
    const own = names.filter((name) => name.startsWith(basename(this.index))).map((name) => join(folder, name));
    await Promise.all([this.dir, ...own].map(removeFolder));
  }

  async modified(): Promise<string[]> {
    await this.files.read(this.lastReset().commit);
    const paths = await this.files.modified();
    for (const { folder, checkout } of await this.nested()) {
      if (checkout.exists()) paths.push(...(await checkout.modified()).map((path) => folder + path));
      else paths.push(folder.slice(0, -1));
    }
    return paths;
  }

  async untracked(): Promise<string[]> {
    const paths = await this.files.list('--others', '--directory');
    hideFromGuest(this.dir, paths);
    for (const { folder, checkout: nested } of await this.nested())
      paths.push(...(await nested.untracked()).map((path) => folder + path));
    return paths;
  }

  async clean(keep: string[], { ignoredToo }: { ignoredToo: boolean }): Promise<void> {
    const found = await this.files.list('--others', ...(ignoredToo ? ['--directory'] : ['--exclude-standard']));
    for (const path of found.filter((entry) => !within(keep, entry))) {
      if (!keep.some((kept) => within([path], kept))) await rm(join(this.dir, path), { recursive: true, force: true });
    }
    hideFromGuest(this.dir, keep);
    for (const { folder, checkout: nested } of await this.nested()) {
      const inside = keep.filter((path) => path.startsWith(folder)).map((path) => path.slice(folder.length));
      await nested.clean(inside, { ignoredToo });
    }
  }

  async snapshot(start: string, products: string[], claimed: string[]): Promise<Snapshot> {
    const head = await takeHead(this.store, this.dir, start);
    const kept =
      head === start ||
      (head !== null &&
        (await this.store.run(['merge-base', '--is-ancestor', start, head], { accept: [1] })).code === 0);
    const parent = kept && head ? head : start;
    await this.files.read(parent);

    const [modified, others] = await Promise.all([
      this.files.modified(),
      this.files.list('--others', '--exclude-standard'),
    ]);
    // An entry that ends in a slash is a repository of its own.
    const added = others.filter((path) => !path.endsWith('/') && (!within(products, path) || claimed.includes(path)));
    const remaining: string[] = [];
    for (const path of modified) if (await this.files.isFile(path)) remaining.push(path);

    await this.files.update(
      ['--force-remove'],
      modified.filter((path) => !remaining.includes(path)),
    );
    await this.files.update(['--add', '--replace'], [...remaining, ...added]);
    return { tree: (await this.files.git(['write-tree'])).trim(), parent, rewritten: !kept };
  }

  /** The checkouts of the submodules that `base` declares. */
  private async submodules({ commit, base }: Reset): Promise<Nested[]> {
    const found: Nested[] = [];
    for (const { path, url, commit: pinned } of await submodulesOf(this.store, commit, base)) {
      const remote = async (): Promise<Remote> => remoteOf(url, await this.store.remote());
      const store = this.storeFor((await remote()).url, remote);
      const index = `${this.index}-${digest(path, 8)}`;
      const checkout = new GitCheckout(store, join(this.dir, path), this.identity, this.storeFor, index);
      found.push({ folder: `${path}/`, pinned, checkout });
    }
    return found;
  }

  private async nested(): Promise<Nested[]> {
    return existsSync(this.record) ? this.submodules(this.lastReset()) : [];
  }

  private lastReset(): Reset {
    return JSON.parse(readFileSync(this.record, 'utf8'));
  }
}
