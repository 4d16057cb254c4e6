import { join } from 'node:path';
import { mirrorsIn } from '../../adapters/local/git/mirror.ts';
import type { Remote } from '../../domain/ports/code-host.ts';
import { type Files, git, Repository, scratch, writeFiles } from '../support/repository.ts';

const identity = { name: 'Jidoka', email: 'jidoka@localhost' };

export const mirrorOf = (remote: Remote, dir = scratch(), env = {}) =>
  mirrorsIn(join(dir, 'mirrors'), { PATH: process.env.PATH, ...env })({
    name: 'shop',
    remote: async () => remote,
    identity,
  });

/** A host's mirror of `remote`, and a checkout of its base. */
export async function hostOf(remote: Remote, dir = scratch(), env = {}) {
  const mirror = mirrorOf(remote, dir, env);
  const { tip } = await mirror.fetchBase();
  const checkout = mirror.checkout(join(dir, 'work'));
  await checkout.reset(tip, tip);
  const changes = async (products: string[] = [], claimed: string[] = []) => {
    const { tree } = await checkout.snapshot(tip, products, claimed);
    return (await mirror.changes(tip, tree)).map(({ status, path }) => `${status} ${path}`);
  };
  /** Commits the files as a turn's end does. */
  const commit = async () => {
    const { tree, parent } = await checkout.snapshot(tip, [], []);
    return mirror.commit(tree, [parent], 'Work');
  };
  const inside = (...args: string[]) => git(checkout.dir, ...args);
  return { dir, mirror, tip, checkout, changes, commit, inside, at: (path: string) => join(checkout.dir, path) };
}

export async function checkedOut(files: Files = {}, prepare?: (repo: Repository, dir: string) => void) {
  const dir = scratch();
  const repo = new Repository(dir, files);
  prepare?.(repo, dir);
  return { repo, ...(await hostOf({ url: repo.origin }, dir)) };
}

/** Adds attributes and leaves the files stored as they were. */
export function addAttributes({ clone }: Repository, text: string) {
  writeFiles(clone, { '.gitattributes': text });
  git(clone, 'add', '.gitattributes');
  git(clone, 'commit', '-m', 'Add attributes');
  git(clone, 'push', 'origin', 'main');
}

export function addSubmodule(repo: Repository, library: Repository) {
  git(repo.clone, '-c', 'protocol.file.allow=always', 'submodule', 'add', library.origin, 'vendor/lib');
  repo.push({ '.gitmodules': `[submodule "lib"]\n\tpath = vendor/lib\n\turl = ${library.origin}\n` });
}

export const LFS_ATTRIBUTES = '*.dat filter=lfs diff=lfs merge=lfs -text\n';

/** Commits `files` as a person who has LFS would. */
export function pushWithLfs(repo: Repository, files: Files) {
  git(repo.clone, 'lfs', 'install', '--local');
  git(repo.clone, 'remote', 'set-url', 'origin', `file://${repo.origin}`);
  return repo.push({ '.gitattributes': LFS_ATTRIBUTES, ...files });
}
