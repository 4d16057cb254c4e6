// The `.git` folder in a checkout. It is there for agents and for the repository's own commands, which may do anything
// to it. The factory writes it anew for each step, and reads nothing from it but new commits and the names in its index.

import { copyFileSync, existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { lstat, realpath, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { FETCH, fields } from './run.ts';
import type { Store } from './store.ts';
import { type Entry, entriesOf } from './work-tree.ts';

export interface Identity {
  name: string;
  email: string;
}

/** What a reset put into a checkout. It holds no credential. */
export interface Guest {
  commit: string;
  base: string;
  /** The name that `base` goes by. A submodule has none. */
  branch: string | null;
  origin: string;
  identity: Identity;
  lfs: boolean;
}

/** A turn waits for this, and a dozen small writes take less time than handing them to the thread pool. */
export function writeGuest(store: Store, dir: string, guest: Guest, from: { index: string; tags: string }): void {
  const { commit, base, branch } = guest;
  const gitDir = join(dir, '.git');
  const own = `refs/heads/${/^work(\/|$)/i.test(branch ?? '') ? 'card' : 'work'}`;
  const files = {
    HEAD: `ref: ${own}\n`,
    [own]: `${commit}\n`,
    'packed-refs': from.tags,
    'info/exclude': '',
    ...(branch && {
      [`refs/heads/${branch}`]: `${base}\n`,
      [`refs/remotes/origin/${branch}`]: `${base}\n`,
      'refs/remotes/origin/HEAD': `ref: refs/remotes/origin/${branch}\n`,
    }),
  };
  mkdirSync(join(gitDir, 'objects/info'), { recursive: true });
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(gitDir, path)), { recursive: true });
    writeFileSync(join(gitDir, path), text);
  }
  writeTrusted(store, gitDir, guest);
  copyFileSync(from.index, join(gitDir, 'index'));
}

/** Keeps set-up's products out of an agent's `git status` and `git add`. */
export async function hideFromGuest(dir: string, paths: string[]): Promise<void> {
  const info = await unlinked(dir, '.git/info');
  if (!info) return;
  const patterns = paths.map((path) => `/${path.replace(/[\\*?[ ]/g, '\\$&')}\n`);
  rmSync(join(info, 'exclude'), { recursive: true, force: true });
  writeFileSync(join(info, 'exclude'), patterns.join(''));
}

export interface GuestState {
  /** The commit that it is at, brought into the store. */
  head: string | null;
  /** Its index, which shows what was added or removed on purpose. */
  staged: Entry[] | null;
}

/** Both are null when the repository is no longer one that we made. */
export async function readGuest(store: Store, dir: string, guest: Guest, known: string): Promise<GuestState> {
  const inside = await unlinked(dir, '.git/objects/info');
  if (!inside) return { head: null, staged: null };
  const gitDir = dirname(dirname(inside));
  // These could make git run a program or read another repository.
  const steering = [
    'config',
    'config.worktree',
    'commondir',
    'shallow',
    'objects/info/alternates',
    'objects/info/http-alternates',
  ];
  await Promise.all(steering.map((name) => rm(join(gitDir, name), { recursive: true, force: true })));
  writeTrusted(store, gitDir, guest);
  const [head, staged] = await Promise.all([takeHead(store, gitDir, known), stagedIn(store, gitDir)]);
  return { head, staged };
}

async function takeHead(store: Store, gitDir: string, known: string): Promise<string | null> {
  const asked = await store.run(['rev-parse', '--quiet', '--verify', 'HEAD^{commit}'], {
    env: { GIT_DIR: gitDir },
    accept: [1, 128],
  });
  const head = asked.stdout.trim();
  if (asked.code !== 0 || head === known) return head || null;
  const fetch = [...FETCH, '--', gitDir, head];
  const { code } = await store.run(fetch, { settings: { 'fetch.fsckObjects': 'true' }, accept: [1, 128] });
  return code === 0 ? head : null;
}

async function stagedIn(store: Store, gitDir: string): Promise<Entry[] | null> {
  if (!(await lstat(join(gitDir, 'index')).catch(() => null))?.isFile()) return null;
  const { code, stdout } = await store.run(['ls-files', '-z', '--stage'], { env: { GIT_DIR: gitDir }, accept: [128] });
  return code === 0 ? entriesOf(fields(stdout)) : null;
}

/** The whole path, or null when it is missing or a link leads to it. */
async function unlinked(dir: string, path: string): Promise<string | null> {
  const whole = join(await realpath(dir), path);
  return (await realpath(whole).catch(() => null)) === whole ? whole : null;
}

function writeTrusted(store: Store, gitDir: string, { branch, origin, identity, lfs }: Guest): void {
  const sections = {
    core: { repositoryformatversion: '0', bare: 'false' },
    commit: { gpgSign: 'false' },
    gc: { auto: '0' },
    user: { name: identity.name, email: identity.email },
    // Tools read the address. Only the factory pushes.
    'remote "origin"': { url: origin, pushurl: '/only/jidoka/pushes', fetch: '+refs/heads/*:refs/remotes/origin/*' },
    ...(branch && { [`branch ${JSON.stringify(branch)}`]: { remote: 'origin', merge: `refs/heads/${branch}` } }),
    ...(lfs && { 'filter "lfs"': { process: 'git-lfs filter-process', required: 'true' } }),
  };
  const lines = Object.entries(sections).flatMap(([name, values]) => [
    `[${name}]\n`,
    ...Object.entries(values).map(([key, value]) => `\t${key} = ${JSON.stringify(value)}\n`),
  ]);
  writeFileSync(join(gitDir, 'config'), lines.join(''));
  writeFileSync(join(gitDir, 'objects/info/alternates'), `${join(store.gitDir, 'objects')}\n`);
  if (existsSync(store.shallowFile)) copyFileSync(store.shallowFile, join(gitDir, 'shallow'));
}
