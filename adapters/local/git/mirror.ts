import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { mkdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { messageOf, PermanentError } from '../../../domain/faults.ts';
import { hashOf } from '../../../domain/hash.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { Remote } from '../../../domain/ports/code-host.ts';
import type { Mirror } from '../../../domain/ports/git.ts';
import { NOTES_REF } from '../../../domain/receipts/receipt.ts';
import { GitCheckout } from './checkout.ts';
import { Repairs } from './damage.ts';
import { type Output, throughLauncher } from './execute.ts';
import type { Identity } from './guest-repository.ts';
import { commitsBeyond, historyOf } from './history.ts';
import { lfsFolder, uploadLfs } from './lfs.ts';
import { mergeIn, overlay, writeBlob } from './merge.ts';
import { type Base, findBase, hasBranches, isCheckout, listRefs, pushRef, unbornBranch } from './remote.ts';
import { type Call, gitIn } from './run.ts';
import { Store } from './store.ts';
import { textsOf } from './texts.ts';

export interface MirrorOptions {
  /** Repositories with the same name share their objects. */
  name: string;
  remote(): Promise<Remote>;
  base?: string;
  identity: Identity;
  signing?: Signing | null;
}

export interface Signing {
  format: 'ssh' | 'openpgp';
  /** An SSH key's path, or a GPG key's id. */
  key: string;
}

const BORROWED = 'borrowed';

export const mirrorFolder = (dir: string, name: string): string => join(dir, `${hashOf(name, 16)}.git`);

/** A mirror's folder, and those of its submodules' mirrors. */
export function withSubmodules(gitDir: string): string[] {
  const file = join(gitDir, BORROWED);
  return [gitDir, ...(existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : [])];
}

/** Opens the mirrors that are kept in `dir`, one for each repository and each submodule. */
export function mirrorsIn(dir: string, env: Surroundings['env'], Kind = Store): (options: MirrorOptions) => Mirror {
  const git = gitIn(env, throughLauncher);
  const stores = new Map<string, Store>();
  const repairs = new Repairs();

  function storeFor(name: string, remote: () => Promise<Remote>): Store {
    const known = stores.get(name);
    const store = known && !known.isRemoved ? known : new Kind(git, mirrorFolder(dir, name), remote);
    store.remote = remote;
    stores.set(name, store);
    return store;
  }

  return ({ name, remote, base, identity, signing }) => {
    const store = storeFor(name, remote);
    const author = { GIT_AUTHOR_NAME: identity.name, GIT_AUTHOR_EMAIL: identity.email };
    const signature = { ...author, GIT_COMMITTER_NAME: identity.name, GIT_COMMITTER_EMAIL: identity.email };

    async function keptBase(): Promise<string | undefined> {
      const text = await readFile(join(store.gitDir, 'base-branch'), 'utf8').catch(() => '');
      return /^\P{Cc}+$/u.test(text) ? text : undefined;
    }

    /** In a person's checkout the default is whichever branch they are on, so the first one seen is kept. */
    async function baseOf(origin: Remote): Promise<Base> {
      if (base || !isCheckout(origin)) return findBase(git, origin, base);
      await store.ready();
      const file = join(store.gitDir, 'base-branch');
      const kept = await keptBase();
      const found = await findBase(git, origin, kept);
      if (!kept) await writeFileAtomic(file, found.branch).catch(() => {});
      return found;
    }

    /** As last fetched. Work that came from another host may be newer than that, and makes it unknown. */
    let latest: { branch: string; tip: string } | null = null;
    const knownBase = async (): Promise<{ branch: string; tip: string }> => latest ?? mirror.fetchBase();

    const borrowed = (): string[] => withSubmodules(store.gitDir);
    const borrow: typeof storeFor = (...submodule) => {
      const lender = storeFor(...submodule);
      if (!borrowed().includes(lender.gitDir)) appendFileSync(join(store.gitDir, BORROWED), `${lender.gitDir}\n`);
      return lender;
    };

    const mirror: Mirror = {
      borrowed: () => borrowed().flatMap((gitDir) => [gitDir, ...[lfsFolder(gitDir)].filter(existsSync)]),
      ...historyOf(store),
      gitDir: store.gitDir,
      readTexts: (blobs) => textsOf(store, blobs),
      checkout: (folder) =>
        new GitCheckout({ store, identity, storeFor: borrow, branch: async () => (await knownBase()).branch }, folder),

      async copy(commit, folder) {
        const env = { GIT_WORK_TREE: folder, GIT_INDEX_FILE: `${folder}~index` };
        await mkdir(folder, { recursive: true });
        await store.run(['read-tree', '--reset', '-u', commit], { cwd: folder, env });
        await rm(env.GIT_INDEX_FILE, { force: true });
      },

      async ensureCommit(commit, ref) {
        if (await store.ensure(commit, ref)) latest = null;
      },

      async fetchBase() {
        const { tags, ...found } = await baseOf(await remote());
        await store.ensure(found.tip, `refs/heads/${found.branch}`);
        await store.ensureTags(tags);
        latest = found;
        return found;
      },

      async repair(fault) {
        const own = async (): Promise<string[]> => {
          const { branch } = await findBase(git, await remote(), base ?? (await keptBase()));
          // Steps that are under way count on their cards' work being here.
          return [`refs/heads/${branch}`, 'refs/jidoka/work/*'];
        };
        const submodules = [...stores.values()].filter((other) => other !== store && borrowed().includes(other.gitDir));
        const told = await Promise.all([
          repairs.after(fault, store, own),
          ...submodules.map((other) => repairs.after(fault, other, async () => ['refs/heads/*'])),
        ]);
        return told.find(Boolean) ?? null;
      },

      async landings(tip, key) {
        const notes = key === null ? null : await mirror.fetchRef(NOTES_REF);
        return store.landings.on(tip, notes && key !== null ? { notes, key } : null);
      },

      async ensureBase() {
        const origin = await remote();
        if (await hasBranches(git, origin)) return;
        const tree = (await store.run(['mktree'], { input: '' })).stdout.trim();
        const branch = base ?? (await unbornBranch(git, origin));
        await mirror.push(await mirror.commit(tree, [], 'Begin'), `refs/heads/${branch}`, null);
      },

      async fetchRef(ref) {
        const commit = (await listRefs(git, await remote(), [ref])).get(ref) ?? null;
        if (commit) await store.ensure(commit, ref);
        return commit;
      },

      async push(commit, ref, expected) {
        await uploadLfs(store, commit, async () => (await knownBase()).tip);
        const pushed = await pushRef(git, store.gitDir, await remote(), { commit, ref, expected });
        if (pushed.kind === 'refused')
          throw new PermanentError(`The repository refused a push to ${ref}: ${pushed.text}`);
        if (pushed.kind === 'stale' && expected === undefined)
          throw new Error(`Another push to ${ref} was under way, so this one was refused. Try again.`);
        return pushed.kind === 'pushed';
      },

      listRefs: async (refs) => listRefs(git, await remote(), refs),
      isClone: async () => isCheckout(await remote()),

      async deleteRefs(tips) {
        if (tips.size === 0) return true;
        const origin = await remote();
        const leases = [...tips].map(([ref, commit]) => `--force-with-lease=${ref}:${commit}`);
        const args = ['push', '--no-verify', ...leases, '--delete', '--', origin.url, ...tips.keys()];
        return (await store.run(args, { remote: origin, accept: [1] })).code === 0;
      },

      commitsBeyond: (tip, known) => commitsBeyond(store, tip, known, identity),

      merge: async (ours, theirs) => mergeIn(store, [ours, theirs], (await knownBase()).tip),

      messagesSince: async (from, tip) =>
        (await store.recall(['rev-list', '--no-commit-header', '--format=%B', `${from}..${tip}`, '--'])).stdout,

      async commit(tree, parents, message, options) {
        const args = ['commit-tree', tree, ...parents.flatMap((parent) => ['-p', parent])];
        const call = { input: `${message.replaceAll('\0', '')}\n`, env: signature };
        const written =
          options?.signed && signing ? signedCommit(store, args, call, signing, env) : store.run(args, call);
        const commit = (await written).stdout.trim();
        store.holds(commit);
        return commit;
      },

      overlay: (commit, blobs, modesOf) => overlay(store, commit, blobs, '100755', modesOf),
      writeBlob: (text) => writeBlob(store, text),
    };
    return mirror;
  };
}

/** The signing program finds its agent and its keyring through the user's variables. */
function signedCommit(
  store: Store,
  args: string[],
  call: Partial<Call>,
  { format, key }: Signing,
  env: Surroundings['env'],
): Promise<Output> {
  const users = ['HOME', 'GNUPGHOME', 'SSH_AUTH_SOCK'].flatMap((name) => (env[name] ? [[name, env[name]]] : []));
  const signed = { ...call, env: { ...call.env, ...Object.fromEntries(users) }, settings: { 'gpg.format': format } };
  return store.run([...args, `--gpg-sign=${key}`], signed).catch((error) => {
    throw new PermanentError(
      `Could not sign a commit with ${key}. Check \`identity.signingKey\`, and that the key needs no passphrase.\n${messageOf(error)}`,
    );
  });
}
