import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { createGitCodeHost } from '../../adapters/local/git/code-host.ts';
import { remoteOf } from '../../adapters/local/git/submodules.ts';
import { PermanentError } from '../../domain/faults.ts';
import { codeHostContract, proposeChange } from '../../testing/code-host.ts';
import { git, Repository, scratch, writeFiles } from '../support/repository.ts';
import { addAttributes, checkedOut } from './checked-out.ts';

const env = { PATH: process.env.PATH };
const driver = (url: string) => ({
  baseBranch: 'main',
  connect: () => createGitCodeHost({ kind: 'git' }, { dir: '.', env }, url),
});

codeHostContract('git', async () => driver(new Repository(scratch()).origin));

it('a push that the remote refuses is blocked with its words', async () => {
  const repo = new Repository(scratch());
  const { host, request } = await proposeChange(driver(repo.origin));
  writeFiles(repo.origin, { 'hooks/pre-receive': '#!/bin/sh\necho Frozen until Monday\nexit 1\n' });
  chmodSync(join(repo.origin, 'hooks/pre-receive'), 0o755);
  expect(await host.merge(request)).toMatchObject({
    reason: 'merge_blocked',
    text: expect.stringContaining('Frozen until Monday'),
  });
});

it.each([
  'fatal: Gitea: Internal Server Error',
  'GitLab: Internal API unreachable',
  'GitLab: API is not accessible',
  null,
])('a push that fails at the server is tried again, and parks nothing: %s', async (said) => {
  const { repo, mirror, tip } = await checkedOut();
  const obstacle = said ? 'hooks/pre-receive' : 'refs/heads/card.lock';
  writeFiles(repo.origin, { [obstacle]: `#!/bin/sh\necho ${said}\nexit 1\n` });
  chmodSync(join(repo.origin, obstacle), 0o755);
  const fault = await mirror.push(tip, 'refs/heads/card', null).catch((error) => error);
  expect(fault.message).toContain(said ?? 'File exists');
  expect(fault).not.toBeInstanceOf(PermanentError);
  writeFiles(repo.origin, { [obstacle]: null });
  expect(await mirror.push(tip, 'refs/heads/card', null)).toBe(true);
});

describe('a checkout', () => {
  it('shows every kind of change, under any name', async () => {
    const { checkout, changes, at, dir } = await checkedOut({
      file: 'x',
      'folder/a': 'x',
      'linked/a': 'x',
      'run.sh': 'x',
    });
    writeFiles(checkout.dir, { file: null, folder: null, linked: null });
    writeFiles(checkout.dir, {
      'file/now-a-folder': 'x',
      folder: 'x',
      'tab\tand "日本"\n*': 'x',
      '-n': 'x',
      'README.md': null,
    });
    writeFiles(dir, { 'outside/a': 'private' });
    symlinkSync(join(dir, 'outside'), at('linked'));
    chmodSync(at('run.sh'), 0o755);
    mkdirSync(at('nested'));
    git(at('nested'), 'init');
    expect((await changes()).sort()).toEqual([
      'added -n',
      'added file/now-a-folder',
      'added folder',
      'added linked',
      'added tab\tand "日本"\n*',
      'deleted README.md',
      'deleted file',
      'deleted folder/a',
      'deleted linked/a',
      'modified run.sh',
    ]);
  });

  it("leaves out set-up's products unless they are claimed, and keeps them through a clean", async () => {
    const { checkout, changes, at, tip } = await checkedOut({ '.gitignore': 'cache\n' });
    writeFiles(checkout.dir, { 'deps/a': 'x', 'generated.lock': 'x' });
    const products = await checkout.untracked();
    writeFiles(checkout.dir, { cache: 'x', 'scratch/b': 'x' });
    expect(await changes(products, ['generated.lock'])).toEqual(['added generated.lock', 'added scratch/b']);
    await checkout.reset(tip, tip);
    await checkout.clean(products, { ignoredToo: false });
    expect(['deps/a', 'cache', 'scratch/b'].map((path) => existsSync(at(path)))).toEqual([true, true, false]);
    await checkout.clean(products, { ignoredToo: true });
    expect(['deps/a', 'cache'].map((path) => existsSync(at(path)))).toEqual([true, false]);
  });

  it('lists as modified only what was changed, and no file that is stored against its attributes', async () => {
    const files = { 'crlf.bat': 'a\r\n', 'mixed.bat': 'a\r\nb\n', 'run.sh': 'x', same: 'x', edited: 'x', gone: 'x' };
    const { checkout, mirror, at } = await checkedOut(files, (repo) => addAttributes(repo, '*.bat text eol=crlf\n'));
    for (const path of ['crlf.bat', 'mixed.bat']) utimesSync(at(path), 1, 1);
    writeFiles(checkout.dir, { same: 'x', edited: 'y', gone: null, untracked: 'x' });
    chmodSync(at('run.sh'), 0o755);
    expect(await mirror.checkout(checkout.dir).modified()).toEqual(['edited', 'gone', 'run.sh']);
  });

  it('compares with its last reset, also after a snapshot or with a damaged index', async () => {
    const { checkout, changes } = await checkedOut({ edited: 'x' });
    writeFiles(checkout.dir, { edited: 'y' });
    expect([await changes(), await checkout.modified()]).toEqual([['modified edited'], ['edited']]);
    writeFileSync(`${checkout.dir}.index`, 'junk');
    expect(await checkout.modified()).toEqual(['edited']);
  });

  it('is removed whole, read-only folders too', async () => {
    const { checkout, at, tip, dir } = await checkedOut();
    writeFiles(checkout.dir, { 'cache/module/a': 'x' });
    chmodSync(at('cache/module'), 0o555);
    await checkout.remove();
    expect(checkout.exists()).toBe(false);
    await expect
      .poll(() => readdirSync(dir).filter((name) => /^(work|discarded)/.test(name)), { timeout: 30_000 })
      .toEqual([]);
    await checkout.reset(tip, tip);
    expect([await checkout.untracked(), await checkout.modified()]).toEqual([[], []]);
  });

  it('is a working repository for an agent, and outlives the loss of that repository', async () => {
    const { checkout, at, tip } = await checkedOut();
    expect([git(checkout.dir, 'status', '--short'), git(checkout.dir, 'rev-parse', 'HEAD')]).toEqual(['', tip]);
    rmSync(at('.git'), { recursive: true });
    expect(await checkout.snapshot(tip, [], [])).toMatchObject({ parent: tip, rewritten: true });
    await checkout.reset(tip, tip);
    expect(git(checkout.dir, 'rev-parse', 'HEAD')).toBe(tip);
  });

  it('has its submodules, which are no part of a change', async () => {
    const { at, changes, checkout, tip } = await checkedOut({}, (repo, dir) => {
      const library = new Repository(join(dir, 'library'), { 'lib.txt': 'library' });
      git(repo.clone, '-c', 'protocol.file.allow=always', 'submodule', 'add', library.origin, 'vendor/lib');
      repo.push({ '.gitmodules': '[submodule "lib"]\n\tpath = vendor/lib\n\turl = ../library/origin.git\n' });
    });
    writeFiles(checkout.dir, { 'vendor/lib/lib.txt': 'edited', 'vendor/lib/new.txt': 'x' });
    expect(await changes()).toEqual([]);
    await checkout.reset(tip, tip);
    await checkout.clean([], { ignoredToo: true });
    expect([readFileSync(at('vendor/lib/lib.txt'), 'utf8'), existsSync(at('vendor/lib/new.txt'))]).toEqual([
      'library',
      false,
    ]);
    expect(git(checkout.dir, 'status', '--short')).toBe('');
  });
});

it("a submodule gets its parent's credential only on the same server", () => {
  const parent = { url: 'https://git.example.com/acme/shop.git', authorization: 'Basic abc' };
  expect(remoteOf('../lib.git', parent)).toEqual({
    url: 'https://git.example.com/acme/lib.git',
    authorization: 'Basic abc',
  });
  expect(remoteOf('https://other.example.com/lib.git', parent).authorization).toBeUndefined();
  expect(remoteOf('../lib.git', { url: 'git@example.com:acme/shop.git' }).url).toBe('git@example.com:acme/lib.git');
  for (const url of ['/home/ana/private', 'file:///home/ana/private', 'ext::sh -c id'])
    expect(() => remoteOf(url, parent)).toThrow('.gitmodules');
});

it('a push with a lease moves a ref only from where it was seen', async () => {
  const { mirror, tip } = await checkedOut();
  const next = await mirror.commit(await mirror.treeOf(tip), [tip], 'Next');
  expect(await mirror.push(tip, 'refs/heads/card', null)).toBe(true);
  expect(await mirror.push(next, 'refs/heads/card', null)).toBe(false);
  expect(await mirror.push(next, 'refs/heads/card', tip)).toBe(true);
  expect(await mirror.deleteRefs(new Map([['refs/heads/card', tip]]))).toBe(false);
  expect(await mirror.deleteRefs(await mirror.listRefs(['refs/heads/card', 'refs/heads/none']))).toBe(true);
  expect(await mirror.fetchRef('refs/heads/card')).toBeNull();
});
