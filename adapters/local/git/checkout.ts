import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { cp, mkdir, readdir, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { hashOf } from '../../../domain/hash.ts';
import type { Remote } from '../../../domain/ports/code-host.ts';
import type { Checkout, Snapshot } from '../../../domain/ports/git.ts';
import { attempt } from '../../attempts.ts';
import { discardFolder, removeFolder } from '../disk/files.ts';
import { attributesAt, onLfsPaths } from './attributes.ts';
import { type Guest, hideFromGuest, type Identity, readGuest, writeGuest } from './guest-repository.ts';
import { historyOf, PATCH } from './history.ts';
import { downloadLfs, rawInLfs } from './lfs.ts';
import { restoreFrom } from './restore.ts';
import { GITLINK, publicAddress } from './run.ts';
import { ignoredAmong, stage, within } from './staging.ts';
import type { Store } from './store.ts';
import { ensurePinned, reachableRemoteOf, remoteOf, submodulesOf } from './submodules.ts';
import { type Entry, WorkTree } from './work-tree.ts';

export interface Source {
  store: Store;
  identity: Identity;
  /** The name of the base. A submodule has none. */
  branch(): Promise<string | null>;
  storeFor(name: string, remote: () => Promise<Remote>): Store;
}

interface Submodule {
  path: string;
  pinned: string;
  checkout: GitCheckout;
}

const below = (folder: string, paths: string[]): string[] =>
  paths.filter((path) => path.startsWith(`${folder}/`)).map((path) => path.slice(folder.length + 1));
const under = (folder: string, paths: string[]): string[] => paths.map((path) => `${folder}/${path}`);

export class GitCheckout implements Checkout {
  private readonly store: Store;
  private readonly files: WorkTree;
  /** Where the last reset is noted. */
  private readonly record: string;

  constructor(
    private readonly source: Source,
    readonly dir: string,
    private readonly index = `${dir}.index`,
  ) {
    this.store = source.store;
    this.files = new WorkTree(source.store, dir, index);
    this.record = `${index}.reset`;
  }

  exists(): boolean {
    return existsSync(this.index) && Boolean(lstatSync(this.dir, { throwIfNoEntry: false })?.isDirectory());
  }

  async reset(commit: string, base: string): Promise<void> {
    const { store, dir, index, files } = this;
    const [branch, remote, lfs] = await Promise.all([
      this.source.branch(),
      store.remote(),
      downloadLfs(store, commit, base),
    ]);
    // So that a file can be put back as the base has it.
    if (lfs) await downloadLfs(store, base, base);
    if (!this.exists()) {
      await this.remove();
      await mkdir(dir, { recursive: true });
    }
    await removeFolder(join(dir, '.git'));
    await files.read(commit, '-u');
    if (await attributesAt(store, commit)) await files.settle(lfs);
    const { identity } = this.source;
    const guest = { commit, base, branch, origin: publicAddress(remote.url), identity, lfs };
    writeFileAtomic.sync(this.record, JSON.stringify(guest), { fsync: false });
    writeGuest(store, dir, guest, { index, tags: await store.tags() });

    for (const { pinned, checkout } of await this.submodules()) {
      await ensurePinned(checkout.store, pinned);
      await checkout.reset(pinned, pinned);
    }
  }

  async restore(commit: string, chosen: (path: string) => boolean): Promise<void> {
    const last = this.lastReset();
    if (!last) throw new Error(`${this.dir} has not been reset.`);
    await restoreFrom(this.files, { from: last.commit, to: commit }, chosen);
  }

  async remove(): Promise<void> {
    // The index goes first: without it, what a kill leaves of the rest is no checkout.
    await rm(this.index, { force: true });
    const folder = dirname(this.index);
    const names = existsSync(folder) ? await readdir(folder) : [];
    const own = names.filter((name) => name.startsWith(basename(this.index))).map((name) => join(folder, name));
    await Promise.all(own.map(removeFolder));
    await discardFolder(this.dir, folder);
  }

  async modified(): Promise<string[]> {
    const last = this.lastReset();
    if (last) await this.files.read(last.commit);
    const paths = await this.files.modified();
    for (const { path, checkout } of await this.submodules())
      paths.push(...(checkout.exists() ? under(path, await checkout.modified()) : [path]));
    return paths;
  }

  async untracked(): Promise<string[]> {
    const paths = await this.files.list('--others', '--directory');
    await hideFromGuest(this.dir, paths);
    for (const { path, checkout } of await this.submodules())
      if (checkout.exists()) paths.push(...under(path, await checkout.untracked()));
    return paths;
  }

  async clean(keep: string[], { ignoredToo }: { ignoredToo: boolean }): Promise<void> {
    const found = await this.files.list('--others', ...(ignoredToo ? ['--directory'] : ['--exclude-standard']));
    const isKept = within(keep);
    for (const path of found.filter((entry) => !isKept(entry))) {
      if (!keep.some(within([path]))) await removeFolder(join(this.dir, path));
    }
    await hideFromGuest(this.dir, keep);
    for (const { path, checkout } of await this.submodules())
      if (checkout.exists()) await checkout.clean(below(path, keep), { ignoredToo });
  }

  async snapshot(start: string, products: string[], claimed: string[]): Promise<Snapshot> {
    const { store, files } = this;
    const history = historyOf(store);
    const { identity } = this.source;
    // A turn that began under 0.1.0 has no record.
    const guest = this.lastReset() ?? { commit: start, base: start, branch: null, origin: '', identity, lfs: false };
    const [{ head, staged }] = await Promise.all([readGuest(store, this.dir, guest, start), files.read(start)]);
    const moved = await stage(files, start, { staged, products, claimed });
    const edits = await this.submoduleEdits(moved, products);
    const tree = await this.writeTree(guest.base);

    const kept = head !== null && (await history.isAncestor(start, head));
    // An agent's commits may hold raw bytes, or pointers to objects that only its own repository has.
    const touchesLfs =
      kept && head !== start && (await onLfsPaths(store, tree, await history.newBlobs(start, head))).length > 0;
    const entries = await store.listFiles(tree);
    const named = claimed.filter(within(entries.flatMap(({ mode, path }) => (mode === GITLINK ? `${path}/` : []))));
    return {
      tree,
      parent: kept && !touchesLfs ? head : start,
      rewritten: !kept,
      inSubmodules: [...new Set([...edits, ...named])],
      ignored: await ignoredAmong(files, claimed, tree),
    };
  }

  /** It works on a copy of the index and stores no file's content, so it leaves no trace and may run beside an agent. */
  async diff(base: string, products: string[], limit: number): Promise<{ text: string; whole: boolean }> {
    const copy = new WorkTree(this.store, this.dir, `${this.index}.diff`);
    await rm(`${copy.index}.lock`, { force: true });
    // With its time, by which git tells the files that it has to read again.
    await cp(this.index, copy.index, { preserveTimestamps: true });
    const isProduct = within(products);
    const others = await copy.list('--others', '--exclude-standard');
    const added = others.filter((path) => !path.endsWith('/') && !isProduct(path));
    const id = added.length > 0 ? (await copy.git(['hash-object', '-w', '--stdin'], '')).trim() : '';
    await copy.put(added.map((path) => ({ mode: '100644', id, path })));
    const env = { GIT_WORK_TREE: this.dir, GIT_INDEX_FILE: copy.index };
    const args = ['diff-index', ...PATCH, '--ignore-submodules=all', base, '--'];
    const { stdout, whole } = await this.store.run(args, { cwd: this.dir, env, limit });
    return { text: stdout, whole };
  }

  /** A file that an earlier turn wrote may have come onto an LFS path since. */
  private async writeTree(base: string): Promise<string> {
    const { files } = this;
    const write = async (): Promise<string> => (await files.git(['write-tree'])).trim();
    const tree = await write();
    const raw = (await rawInLfs(this.store, base, tree)).map(({ path }) => path);
    if (raw.length === 0) return tree;
    await files.update(['--force-remove'], raw);
    await files.update(['--add'], raw);
    return write();
  }

  /** What was edited in the submodules. One that was `moved` to a commit of its own remote is staged there. */
  private async submoduleEdits(moved: Entry[], products: string[]): Promise<string[]> {
    const submodules = await this.submodules();
    if (submodules.length + moved.length === 0) return [];
    const links = new Set((await this.files.entries()).flatMap(({ mode, path }) => (mode === GITLINK ? path : [])));
    const edits: string[] = [];
    await this.files.put(moved.filter((link) => !submodules.some(({ path }) => path === link.path)));
    for (const { path, pinned, checkout } of submodules.filter((submodule) => links.has(submodule.path))) {
      if (!checkout.exists()) {
        edits.push(path);
        continue;
      }
      const own = below(path, products);
      let found = await checkout.editsSince(pinned, own);
      const link = moved.find((entry) => entry.path === path);
      if (link && (await ensurePinned(checkout.store, link.id).catch(() => false))) {
        await this.files.put([link]);
        await downloadLfs(checkout.store, link.id, pinned);
        found = found.filter(within(await checkout.editsSince(link.id, own)));
      } else if (link) edits.push(path);
      edits.push(...under(path, found));
    }
    return edits;
  }

  private async editsSince(commit: string, products: string[]): Promise<string[]> {
    const { files } = this;
    await files.read(commit);
    const [modified, others] = await Promise.all([files.modified(), files.list('--others', '--exclude-standard')]);
    const isProduct = within(products);
    return [...modified, ...others.filter((path) => !isProduct(path)), ...(await this.submoduleEdits([], products))];
  }

  /** Those of the last reset. */
  private async submodules(): Promise<Submodule[]> {
    const last = this.lastReset();
    const found: Submodule[] = [];
    for (const { path, url, commit } of last ? await submodulesOf(this.store, last.commit, last.base) : []) {
      const { url: name } = remoteOf(url, await this.store.remote());
      const store = this.source.storeFor(name, () => reachableRemoteOf(url, this.store));
      const source = { ...this.source, store, branch: async () => null };
      const checkout = new GitCheckout(source, join(this.dir, path), `${this.index}-${hashOf(path, 8)}`);
      found.push({ path, pinned: commit, checkout });
    }
    return found;
  }

  private lastReset(): Guest | null {
    return attempt(() => JSON.parse(readFileSync(this.record, 'utf8'))) ?? null;
  }
}
