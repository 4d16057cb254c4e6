import { existsSync, renameSync } from 'node:fs';
import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { LRUCache } from 'lru-cache';
import PQueue from 'p-queue';
import { hashOf } from '../../../domain/hash.ts';
import type { Remote } from '../../../domain/ports/code-host.ts';
import type { Blob } from '../../../domain/ports/git.ts';
import { DAY } from '../../../domain/time.ts';
import { once } from '../../attempts.ts';
import type { Output } from './execute.ts';
import { Landings } from './landings.ts';
import { type Call, FETCH, failure, type Git } from './run.ts';

export const TAGS = 'refs/fetched/tags';
/** Git says these of its own files, also where its exit code could pass for an answer. */
const DAMAGED = /object file .* is empty|is corrupt|inflate:|Could not read [0-9a-f]{40}|packfile .* (cannot|does not)/;
/** What a store holds that is not git's own. */
const KEPT = ['lfs', 'attributes', 'borrowed', 'base-branch'];

const LISTED = /(\d+) \w+ (\w+) +(\S+)\t([^\0]*)\0/g;

export type StoredFile = Blob & { mode: string };

function moveIfThere(from: string, to: string): void {
  if (existsSync(from)) renameSync(from, to);
}

/** A bare repository that holds what was fetched from one remote. Only `pruning.ts` takes anything out of it. */
export class Store {
  readonly ready = once(async () => {
    await this.create();
    this.created = true;
  });
  private created = false;
  landings = new Landings((...call) => this.run(...call));
  /** Fetches take turns, since they lock the refs that they write. */
  private readonly fetching = new PQueue({ concurrency: 1 });
  private readonly answers = new LRUCache<string, Output>({
    maxSize: 8_000_000,
    sizeCalculation: ({ stdout }) => stdout.length + 200,
  });
  /** It holds two of any size, and 200,000 files in all. */
  private readonly listings = new LRUCache<string, StoredFile[]>({
    maxSize: 200_000,
    sizeCalculation: ({ length }) => Math.min(length + 10, 100_000),
  });
  private readonly byPath = new WeakMap<object, Map<string, StoredFile>>();
  /** Forgotten sooner than anything is pruned. */
  private readonly present = new LRUCache<string, true>({ max: 10_000, ttl: DAY });
  private readonly done = new LRUCache<string, Promise<unknown>>({ max: 1000 });
  private knownTags?: string;
  /** The LFS objects that the remote is known to have. */
  readonly uploaded = new LRUCache<string, true>({ max: 10_000 });

  constructor(
    readonly git: Git,
    readonly gitDir: string,
    /** A new configuration may bring a new credential. */
    public remote: () => Promise<Remote>,
  ) {}

  /** `jidoka clean` removes one that no project names. */
  get isRemoved(): boolean {
    return this.created && !existsSync(this.gitDir);
  }

  async run(args: string[], call: Partial<Call> = {}): Promise<Output> {
    await this.ready();
    return this.git(args, { cwd: this.gitDir, ...call, env: { GIT_DIR: this.gitDir, ...call.env } });
  }

  /** For a question about commits that are named by their hashes, whose answer never changes. */
  async recall(args: string[], call: Partial<Call> = {}): Promise<Output> {
    const key = JSON.stringify([args, call]);
    const answer = this.answers.get(key) ?? (await this.run(args, call));
    if (DAMAGED.test(answer.stderr)) throw failure(args, answer.stderr);
    this.answers.set(key, answer);
    return answer;
  }

  /** Does a job that need not be done again, unless it fails. */
  once<Result>(key: string, job: () => Promise<Result>): Promise<Result> {
    const result =
      this.done.get(key) ??
      job().catch((error) => {
        this.done.delete(key);
        throw error;
      });
    this.done.set(key, result);
    return result as Promise<Result>;
  }

  /** Does a job once for all who ask while it runs. */
  together<Result>(key: string, job: () => Promise<Result>): Promise<Result> {
    return this.once(key, () => job().finally(() => this.done.delete(key)));
  }

  async treeOf(commit: string): Promise<string> {
    return (await this.recall(['rev-parse', '--verify', `${commit}^{tree}`])).stdout.trim();
  }

  /** A card asks for the same few trees dozens of times, and one may have 50,000 files. */
  async listFiles(commit: string): Promise<readonly StoredFile[]> {
    const tree = await this.treeOf(commit);
    const list = async (): Promise<StoredFile[]> => {
      const args = ['ls-tree', '-r', '-z', '--long', tree];
      const { stdout, stderr } = await this.run(args);
      if (DAMAGED.test(stderr)) throw failure(args, stderr);
      const files = Array.from(stdout.matchAll(LISTED), ([, mode = '', id = '', size, path = '']) => ({
        path,
        id,
        mode,
        size: Number(size) || 0,
      }));
      this.listings.set(tree, files);
      return files;
    };
    return this.listings.get(tree) ?? this.together(`files ${tree}`, list);
  }

  async filesByPath(commit: string): Promise<ReadonlyMap<string, StoredFile>> {
    const files = await this.listFiles(commit);
    const byPath = this.byPath.get(files) ?? new Map(files.map((file) => [file.path, file]));
    this.byPath.set(files, byPath);
    return byPath;
  }

  async fileAt(commit: string, path: string): Promise<StoredFile | undefined> {
    return (await this.filesByPath(commit)).get(path);
  }

  /** It is there when the remote is a shallow clone, and names the commits where the history ends. */
  get shallowFile(): string {
    return join(this.gitDir, 'shallow');
  }

  /** Fetches `ref` unless `commit` is here, with all that it needs. True when it was not. */
  async ensure(commit: string, ref: string): Promise<boolean> {
    if (await this.has(commit)) return false;
    await this.fetching.add(async () => {
      if (await this.has(commit)) return;
      const local = ref.endsWith('*')
        ? 'refs/fetched/all/*'
        : `refs/fetched/${ref.startsWith('refs/jidoka/') ? 'work' : hashOf(ref, 16)}`;
      await this.fetch(`+${ref}:${local}`);
      if (!(await this.has(commit)))
        throw new Error(
          `The commit ${commit} is no longer at ${ref} in the repository. Check whether someone force-pushed or deleted that ref.`,
        );
    });
    return true;
  }

  /** The remote's tags as they were last fetched, in the form of `packed-refs`. */
  async tags(): Promise<string> {
    return this.knownTags ?? this.readTags();
  }

  /** Fetches the tags, unless they are here as `listed`. */
  async ensureTags(listed?: string): Promise<void> {
    if (listed === (await this.tags())) return;
    await this.fetching.add(async () => {
      if (listed === (await this.tags())) return;
      await this.fetch(`+refs/tags/*:${TAGS}/*`);
      this.knownTags = undefined;
      await this.readTags();
    });
  }

  private async readTags(): Promise<string> {
    const { stdout } = await this.run(['for-each-ref', '--format=%(objectname) refs/tags/%(refname:lstrip=3)', TAGS]);
    this.knownTags ??= stdout;
    return this.knownTags;
  }

  /** From a shallow remote it takes all the history that there is, which may have grown. */
  private async fetch(refspec: string): Promise<void> {
    const remote = await this.remote();
    const depth = ['--update-shallow', ...(existsSync(this.shallowFile) ? ['--unshallow'] : [])];
    await this.run([...FETCH, '--prune', ...depth, '--', remote.url, refspec], { remote });
  }

  /** Forgets what it knows of its folder. */
  forget(): void {
    for (const cache of [this.answers, this.listings, this.present, this.done]) cache.clear();
    this.knownTags = undefined;
    this.landings = new Landings((...call) => this.run(...call));
  }

  /** Replaces the repository with a new one that has these of the remote's refs. Until that is whole, nothing changes. */
  rebuild(refs: string[]): Promise<void> {
    return this.fetching.add(async () => {
      const [fresh, old] = [new Store(this.git, `${this.gitDir}.rebuilt`, this.remote), `${this.gitDir}.damaged`];
      await Promise.all([fresh.gitDir, old].map((dir) => rm(dir, { recursive: true, force: true })));
      for (const [n, ref] of refs.entries())
        await fresh.fetch(`+${ref}:refs/fetched/rebuilt-${n}${ref.endsWith('*') ? '/*' : ''}`);
      await fresh.ensureTags();
      for (const name of KEPT) moveIfThere(join(this.gitDir, name), join(fresh.gitDir, name));
      moveIfThere(this.gitDir, old);
      renameSync(fresh.gitDir, this.gitDir);
      this.forget();
      await rm(old, { recursive: true, force: true });
    });
  }

  /** Notes a commit that was made here. */
  holds(commit: string): void {
    this.present.set(commit, true);
  }

  private async has(commit: string): Promise<boolean> {
    if (this.present.has(commit)) return true;
    // A fetch that was killed, or is still running, can leave a commit without its files.
    const { code } = await this.run(['rev-list', '--quiet', '--objects', commit, '--not', '--all', '--'], {
      accept: [1, 128],
    });
    if (code === 0) this.holds(commit);
    return code === 0;
  }

  private async create(): Promise<void> {
    if (existsSync(this.gitDir)) {
      // Only one host uses this folder, so a lock here is a killed git's.
      const refs = (await readdir(join(this.gitDir, 'refs'), { recursive: true })).map((name) => join('refs', name));
      for (const name of ['packed-refs.lock', 'shallow.lock', ...refs])
        if (name.endsWith('.lock')) await rm(join(this.gitDir, name), { force: true });
      return;
    }
    const draft = `${this.gitDir}.new`;
    await rm(draft, { recursive: true, force: true });
    await mkdir(dirname(draft), { recursive: true });
    await this.git(['init', '--quiet', '--bare', '--template=', draft], { cwd: dirname(draft) });
    await rename(draft, this.gitDir);
  }
}
