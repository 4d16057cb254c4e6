import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { PackageCache } from '../../adapters/local/packages/cache.ts';
import { createPackages } from '../../adapters/local/packages/packages.ts';
import { folder, PATIENTLY } from '../agents/turn.ts';
import { writeFiles } from '../support/repository.ts';
import { mirrorOf } from './bases.ts';

const STORE = 'home/.npm/_cacache';
const FAILURE = { name: 'npm ci', tail: '' };
const mirror = mirrorOf(
  Object.fromEntries(['one', 'two', 'three'].map((base) => [base, { 'package-lock.json': base }])),
);

function project(cacheDir = folder(), confined = true) {
  const sandbox = confined ? { allowDownloads() {} } : undefined;
  const packages = createPackages({ mirror, sandbox, cacheDir, settings: () => [], secrets: () => [] });
  /** Gives what the set-up found in its copy of the cache. */
  async function setUp(
    files = {},
    {
      base = 'one',
      trusted = true,
      tmp = folder(),
      signal = new AbortController().signal,
      act = async () => null,
    } = {},
  ) {
    let found: Record<string, string>;
    await packages.withCache({ tmp, base, trusted, signal }, async () => {
      const store = join(tmp, STORE);
      const names = existsSync(store) ? readdirSync(store) : [];
      found = Object.fromEntries(names.map((name) => [name, readFileSync(join(store, name), 'utf8').slice(0, 20)]));
      writeFiles(store, files);
      return act();
    });
    return found;
  }
  return { packages, cacheDir, setUp, held: () => setUp({}, { trusted: false }) };
}

it('only a trusted set-up that succeeds adds to the cache', async () => {
  const { setUp, held } = project();
  await setUp({ a: 'good' });
  await setUp({ a: 'poisoned', b: 'poisoned' }, { trusted: false });
  await setUp({ c: 'half' }, { base: 'two', act: async () => FAILURE });

  expect(await held()).toEqual({ a: 'good' });
});

it("keeps what the base's gate downloads, and nothing else of its home", async () => {
  const { packages, setUp, held, cacheDir } = project();
  const tmp = folder({ stale: '' });
  await setUp({ a: 'a' }, { tmp });
  expect(readdirSync(tmp)).toEqual(['home']);
  writeFiles(tmp, { [`${STORE}/lazy`]: 'lazy', 'home/.npmrc': '', 'home/.cache/jest/a': '' });
  symlinkSync(folder({ 'repository/private': '' }), join(tmp, 'home/.m2'));
  await packages.keep({ tmp, base: 'one' });

  expect(await held()).toEqual({ a: 'a', lazy: 'lazy' });
  expect(readdirSync(join(cacheDir, 'current'))).toEqual(['.npm', 'contents.json']);
  expect(readdirSync(cacheDir)).toHaveLength(2);
});

it("keeps none of the base's own modules that Maven has installed", async () => {
  const { packages, cacheDir } = project();
  const tmp = folder({
    'home/.m2/repository/junit/4/_remote.repositories': 'junit-4.jar>central=\n',
    'home/.m2/repository/junit/4/junit-4.pom.lastUpdated': '',
    'home/.m2/repository/shop/maven-metadata-local.xml': '',
    'home/.m2/repository/shop/1/_remote.repositories': 'shop-1.jar>=\n',
    'home/.m2/repository/shop/1/shop-1.jar': '',
  });
  await packages.keep({ tmp, base: 'one' });

  const kept = readdirSync(join(cacheDir, 'current/.m2/repository'), { recursive: true });
  expect(kept.sort()).toEqual(['junit', 'junit/4', 'junit/4/_remote.repositories', 'shop']);
});

it("lends what Go has compiled, with its tests' results expired", async () => {
  const { packages, setUp } = project();
  await packages.keep({ tmp: folder({ 'home/.cache/go-build/00/a': 'compiled' }), base: 'one' });
  const [tmp, stored] = [folder(), BigInt(Date.now()) * 1_000_000n];
  await setUp({}, { tmp, trusted: false });
  const read = (name: string) => readFileSync(join(tmp, 'home/.cache/go-build', name), 'utf8');

  expect(read('00/a')).toBe('compiled');
  expect(read('testexpire.txt')).toMatch(/^\d{19}\n$/);
  expect(BigInt(read('testexpire.txt'))).toBeGreaterThanOrEqual(stored);
});

it('the first set-up downloads while the others wait, and one that waits can be stopped', async () => {
  const { setUp } = project();
  let finish: (failure: null) => void;
  const first = setUp({ a: 'a' }, { act: () => new Promise((resolve) => (finish = resolve)) });
  await expect.poll(() => finish, PATIENTLY).toBeDefined();
  const stop = new AbortController();
  const [second, stopped] = [setUp(), setUp({}, { signal: stop.signal })];
  expect(await setUp({}, { trusted: false })).toEqual({});
  stop.abort(new Error('stopped'));
  await expect(stopped).rejects.toThrow('stopped');
  finish(null);

  expect([await first, await second]).toEqual([{}, { a: 'a' }]);
});

it('a copy is whole while another process replaces the cache', async () => {
  const [host, names] = [project(), Array.from({ length: 200 }, (_, n) => `file-${n}`)];
  const all = (text: string) => Object.fromEntries(names.map((name) => [name, text]));
  await host.setUp(all('one'));
  let writing = true;
  const doctor = (async () => {
    for (const base of ['two', 'three']) await project(host.cacheDir).setUp(all(base), { base });
    writing = false;
  })();

  while (writing) expect(['one', 'two', 'three'].map(all)).toContainEqual(await host.held());
  await doctor;
  expect(await host.held()).toEqual(all('three'));
});

it('does not look empty to a reader whose version goes away', async () => {
  const dir = folder({ 'version-new/contents.json': '{ "locks": ["a"] }', 'version-old/other': '' });
  // A pipe holds the reader up until the link has moved, and then gives it nothing.
  const pipe = join(dir, 'version-old/contents.json');
  execFileSync('mkfifo', [pipe]);
  symlinkSync('version-old', join(dir, 'current'));
  const reading = new PackageCache(dir).has('a');
  const held = await open(pipe, 'w');
  rmSync(join(dir, 'current'));
  symlinkSync('version-new', join(dir, 'current'));
  await held.close();

  expect(await reading).toBe(true);
});

it('stops storing a file that every run adds, and still stores a real download', async () => {
  const { setUp, held } = project();
  await setUp({ a: 'x'.repeat(1_000_000) });
  for (const run of [1, 2, 3, 4, 5]) await setUp({ [run]: '' });
  await setUp({ b: 'x'.repeat(1_000_000) });

  expect(Object.keys(await held())).toEqual(['1', '2', '3', '4', 'a', 'b']);
});

it('begins anew once old packages have made it much larger', async () => {
  const { setUp, held } = project();
  await setUp({ a: 'a' });
  expect(await setUp({ large: 'x'.repeat(110_000_000) }, { base: 'two' })).toEqual({ a: 'a' });

  expect(await setUp({ c: 'c' }, { base: 'three' })).toEqual({});
  expect(await held()).toEqual({ c: 'c' });
});

it("follows no link out of set-up's home when it takes credentials away", async () => {
  const [tmp, outside] = [folder(), folder({ 'credentials.toml': 'token', npmrc: '_authToken=token' })];
  const act = async () => {
    mkdirSync(join(tmp, 'home'), { recursive: true });
    symlinkSync(outside, join(tmp, 'home/.cargo'));
    symlinkSync(join(outside, 'npmrc'), join(tmp, 'home/.npmrc'));
    writeFileSync(join(tmp, 'home/.git-credentials'), 'https://a:b@example.com');
    return FAILURE;
  };
  await project().setUp({}, { tmp, act });

  expect(readdirSync(outside).map((name) => readFileSync(join(outside, name), 'utf8'))).toEqual([
    'token',
    '_authToken=token',
  ]);
  expect(existsSync(join(tmp, 'home/.git-credentials'))).toBe(false);
});

it('with no sandbox it only empties the temporary folder', async () => {
  const { setUp, cacheDir } = project(folder(), false);

  expect(await setUp({ a: 'a' }, { tmp: folder({ [`${STORE}/stale`]: '' }) })).toEqual({});
  expect(readdirSync(cacheDir)).toEqual([]);
});
