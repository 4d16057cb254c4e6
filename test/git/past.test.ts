import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { pastMirror } from '../../adapters/local/git/past.ts';
import { lacks } from '../support/programs.ts';
import { git, Repository, scratch } from '../support/repository.ts';
import { addSubmodule, hostOf, pushWithLfs } from './checked-out.ts';

const LONG = Array.from({ length: 500 }, (_, line) => `line ${line}\n`).join('');

it.skipIf(lacks('git-lfs'))(
  'a mirror of the past has its tags, submodules and LFS files, and no later object',
  async () => {
    const [repo, library] = [new Repository(scratch()), new Repository(scratch())];
    addSubmodule(repo, library);
    const past = pushWithLfs(repo, { 'a.dat': 'then\n', 'long.txt': LONG });
    git(repo.clone, 'tag', 'v1');
    // In a pack, the old file is stored as a change to the new one.
    repo.push({ 'a.dat': 'LATER\n', 'long.txt': `${LONG}LATER\n` }, 'LATER');
    git(repo.clone, 'tag', 'v2');
    git(repo.clone, 'push', '-q', '--tags');
    library.push({ 'new.txt': 'LATER\n' }, 'LATER');
    const remote = { url: repo.origin };
    const { mirror: present, dir } = await hostOf(remote);
    git(present.gitDir, 'repack', '-adfq');

    const options = {
      name: 'shop',
      remote: async () => remote,
      identity: { name: 'Jidoka', email: 'jidoka@localhost' },
    };
    const order = { dir: join(dir, 'past'), present, start: async () => past };
    const mirror = await pastMirror(order, options, { PATH: process.env.PATH });
    const checkout = mirror.checkout(join(dir, 'then'));
    await checkout.reset(past, past);

    expect(await mirror.fetchBase()).toEqual({ branch: 'main', tip: past });
    expect([git(checkout.dir, 'tag'), readFileSync(join(checkout.dir, 'a.dat'), 'utf8')]).toEqual(['v1', 'then\n']);
    for (const folder of ['.', 'vendor/lib']) {
      const objects = git(join(checkout.dir, folder), 'cat-file', '--batch-all-objects', '--batch');
      expect([objects.includes('A sample.'), objects.includes('LATER')], folder).toEqual([true, false]);
    }
    expect(mirror.borrowed().filter((folder) => !folder.startsWith(order.dir))).toEqual([]);
    await expect(mirror.push(past, 'refs/heads/other')).rejects.toThrow('pushes nothing');
  },
);
