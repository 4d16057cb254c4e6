import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, it } from 'vitest';
import { checkConfig } from '../../config/load.ts';
import { sharedQueueName } from '../../workers/merge-queues.ts';
import { policyOf } from '../../workers/projects.ts';
import { scratch } from '../support/repository.ts';

const queueOf = (repo: string, base?: string, dir = '/factory') =>
  policyOf(checkConfig({ projects: { shop: { repo, base } } }, join(dir, 'temporal.config.ts'), {}).projects.shop)
    .landing;
const SHOP = 'https://git.example.com/acme/shop';

it.each([
  `${SHOP}.git`,
  `${SHOP}/`,
  `${SHOP}.git/`,
  'HTTPS://Git.Example.COM/acme/shop',
  'https://ana:p@ss@git.example.com:443/acme/shop',
  'http://git.example.com:80/acme//sh%6Fp',
  'ssh://git@git.example.com:22/acme/shop.git',
  'git+ssh://git.example.com/acme/shop',
  'git://git.example.com:9418/acme/shop',
  'git@GIT.example.com:acme/shop.git',
  'git.example.com:/acme/shop',
])('%s is the same repository', (repo) => expect(queueOf(repo)).toBe(queueOf(SHOP)));

it('another host, port, path or branch has another queue', () => {
  const others = ['https://example.com/acme/shop', 'https://git.example.com:8443/acme/shop', `${SHOP}s`, `${SHOP}/a`];
  const names = [...[SHOP, ...others].map((repo) => queueOf(repo, 'main')), queueOf(SHOP, 'next')];
  expect(new Set(names).size).toBe(names.length);
  expect(queueOf(SHOP, 'refs/heads/main')).toBe(names[0]);
});

it("GitHub's paths ignore case, and other servers' may not", () => {
  expect(queueOf('ssh://git@ssh.github.com:443/Acme/Shop.git')).toBe(queueOf('https://github.com/acme/shop'));
  expect(queueOf('git@git.example.com:Acme/Shop')).not.toBe(queueOf(SHOP));
});

it('a folder is known by where it really is', () => {
  const dir = scratch();
  for (const path of ['my shop/.git', 'my shop.git', 'bare.git']) mkdirSync(join(dir, path), { recursive: true });
  symlinkSync('my shop', join(dir, 'link'));
  const shop = join(dir, 'my shop');
  for (const repo of ['./my shop/', 'link', 'link/.git', pathToFileURL(shop).href])
    expect(queueOf(repo, 'main', dir), repo).toBe(queueOf(shop, 'main'));
  expect(queueOf('bare', 'main', dir)).toBe(queueOf('bare.git', 'main', dir));
  expect(queueOf(`${shop}.git`)).not.toBe(queueOf(shop));
});

it('a project that names no base shares the queue of the default branch, or of a named one when in doubt', async () => {
  const all = [{ repo: SHOP }, { repo: `${SHOP}.git`, base: 'next' }];
  expect(await sharedQueueName(all[0], all, async () => 'main')).toBe(queueOf(SHOP, 'main'));
  expect(await sharedQueueName(all[0], all, () => Promise.reject(new Error('down')))).toBe(queueOf(SHOP, 'next'));
});
