import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, it, onTestFinished } from 'vitest';
import which from 'which';
import { idleLfsFiles } from '../../adapters/local/git/pruning.ts';
import { gitIn } from '../../adapters/local/git/run.ts';
import type { Remote } from '../../domain/ports/code-host.ts';
import { cellIn, launch } from '../../domain/ports/sandbox.ts';
import { findGitea } from '../gitea/program.ts';
import { GiteaRepository } from '../gitea/repository.ts';
import { GiteaServer } from '../gitea/server.ts';
import { Site, serve } from '../sandbox/site.ts';
import { lacks } from '../support/programs.ts';
import { git, Repository, scratch, writeFiles } from '../support/repository.ts';
import {
  addAttributes,
  addSubmodule,
  checkedOut,
  hostOf,
  LFS_ATTRIBUTES,
  mirrorOf,
  pushWithLfs,
} from './checked-out.ts';

const BIG = 'content\n'.repeat(1000);
const POINTER = /^version https:\/\/git-lfs/;
const gitea = await findGitea();

async function onAnotherHost(remote: Remote, head: string, base: string) {
  const mirror = mirrorOf(remote);
  await mirror.ensureCommit(head, 'refs/jidoka/work');
  const checkout = mirror.checkout(join(scratch(), 'gate'));
  await checkout.reset(head, base);
  return (path: string) => readFileSync(join(checkout.dir, path), 'utf8');
}

describe.skipIf(lacks('git-lfs'))('Git LFS', () => {
  it("files have their content, a submodule's too, and are no change", async () => {
    const library = new Repository(scratch());
    pushWithLfs(library, { 'lib.dat': `library ${BIG}` });
    const lookalike = `version https://git-lfs.github.com/spec/v1\noid sha256:${'0'.repeat(64)}\nsize 5\n`;
    const { at, inside, checkout, changes } = await checkedOut({ 'pointer.txt': lookalike }, (repo) => {
      addSubmodule(repo, library);
      pushWithLfs(repo, { 'a.dat': BIG, 'empty.dat': '' });
    });
    const read = (path: string) => readFileSync(at(path), 'utf8');
    expect(['a.dat', 'vendor/lib/lib.dat', 'pointer.txt'].map(read)).toEqual([BIG, `library ${BIG}`, lookalike]);
    utimesSync(at('a.dat'), 1, 1);
    expect([inside('status', '--short'), await checkout.modified(), await changes()]).toEqual(['', [], []]);
  });

  it('cleaning takes only files that the base has not named lately, and one that is needed comes back', async () => {
    const {
      repo,
      mirror,
      checkout,
      tip: first,
      at,
    } = await checkedOut({}, (repo) => pushWithLfs(repo, { 'a.dat': BIG }));
    pushWithLfs(repo, { 'a.dat': `new ${BIG}` });
    const { tip } = await mirror.fetchBase();
    await checkout.reset(tip, tip);
    const idle = (before: number) => idleLfsFiles(gitIn(process.env), mirror.gitDir, before);
    const [old, ...others] = await idle(Date.now() + 60_000);
    expect([old.bytes, others]).toEqual([BIG.length, []]);
    utimesSync(old.path, 1, 1);
    expect(await idle(Date.now() - 600_000)).toEqual([]);

    rmSync(old.path);
    await checkout.reset(first, first);
    expect(readFileSync(at('a.dat'), 'utf8')).toBe(BIG);
  });

  it('raw bytes that the agent committed land as pointers, and those that the base has stay', async () => {
    const { repo, mirror, checkout, tip, inside, commit, changes } = await checkedOut({ 'raw.dat': BIG }, (repo) =>
      addAttributes(repo, LFS_ATTRIBUTES),
    );
    writeFiles(checkout.dir, { 'new.dat': `new ${BIG}` });
    const raw = ['-c', 'filter.lfs.process=', '-c', 'filter.lfs.required=false'];
    inside(...raw, 'add', 'new.dat');
    inside(...raw, 'commit', '-m', 'Raw bytes');
    expect(inside('cat-file', '-s', 'HEAD:new.dat')).toBe('8004');
    expect(await changes()).toEqual(['added new.dat']);
    const head = await commit();
    await mirror.push(head, 'refs/jidoka/work');

    expect(git(repo.origin, 'show', `${head}:new.dat`)).toMatch(POINTER);
    expect(git(repo.origin, 'rev-parse', `${head}~`)).toBe(tip);
    expect((await onAnotherHost({ url: repo.origin }, head, tip))('new.dat')).toBe(`new ${BIG}`);
  });

  it("a card's raw file becomes a pointer when the base sends its path to LFS meanwhile", async () => {
    const { repo, mirror, checkout, commit } = await checkedOut();
    writeFiles(checkout.dir, { 'a.dat': BIG });
    const head = await commit();
    repo.push({ '.gitattributes': LFS_ATTRIBUTES });
    const { tip } = await mirror.fetchBase();
    const { tree, conflicts } = await mirror.merge(head, tip);
    expect(conflicts).toEqual(['a.dat']);
    const merged = await mirror.commit(tree, [head, tip], 'Merge');
    await checkout.reset(merged, tip);
    expect(await mirror.readFile((await checkout.snapshot(merged, [], [])).tree, 'a.dat')).toMatch(POINTER);
  });

  it("a conflict over a file stays in sight until a side is taken, such as the base's", async () => {
    const { repo, mirror, checkout, commit, inside, at } = await checkedOut({}, (repo) =>
      pushWithLfs(repo, { 'a.dat': BIG }),
    );
    writeFiles(checkout.dir, { 'a.dat': 'card' });
    const head = await commit();
    repo.push({ 'a.dat': 'base' });
    const { tip } = await mirror.fetchBase();
    const merged = await mirror.commit((await mirror.merge(head, tip)).tree, [head, tip], 'Merge');
    await checkout.reset(merged, tip);
    const tree = async () => (await checkout.snapshot(merged, [], [])).tree;
    expect([...(await mirror.conflictMarkers(await tree())).keys()]).toEqual(['a.dat']);
    inside('checkout', 'main', '--', 'a.dat');
    expect([readFileSync(at('a.dat'), 'utf8'), await tree()]).toEqual(['base', await mirror.treeOf(tip)]);
  });

  it("a change's .lfsconfig and attributes steer nothing", async () => {
    const { repo, mirror, checkout, tip, commit, dir } = await checkedOut({}, (repo) =>
      pushWithLfs(repo, { 'a.dat': BIG }),
    );
    const heard: string[] = [];
    const url = `http://127.0.0.1:${await serve(undefined, (asked) => heard.push(asked))}`;
    const extension = `[lfs "extension.own"]\nclean = touch ${dir}/ran\nsmudge = touch ${dir}/ran\npriority = 0\n`;
    writeFiles(checkout.dir, {
      '.lfsconfig': `[lfs]\nurl = ${url}\npushurl = ${url}\nfetchexclude = *\n${extension}`,
      '.gitattributes': `${LFS_ATTRIBUTES}config filter=lfs\n*.md filter=own\n`,
      'a.dat': `changed ${BIG}`,
      config: BIG,
    });
    const head = await commit();
    await mirror.push(head, 'refs/jidoka/work');
    const read = await onAnotherHost({ url: repo.origin }, head, tip);
    expect([read('a.dat'), read('config'), heard, existsSync(join(dir, 'ran'))]).toEqual([
      `changed ${BIG}`,
      BIG,
      [],
      false,
    ]);
  });

  it("the base's .lfsconfig holds", async () => {
    const elsewhere = new Repository(scratch());
    const { at } = await checkedOut({}, (repo) => {
      const config = `[lfs]\nurl = file://${elsewhere.origin}\nfetchexclude = huge.dat\n`;
      pushWithLfs(repo, { '.lfsconfig': config, 'a.dat': BIG, 'huge.dat': `huge ${BIG}` });
    });
    expect(readFileSync(at('a.dat'), 'utf8')).toBe(BIG);
    expect(readFileSync(at('huge.dat'), 'utf8')).toMatch(POINTER);
  });

  it('an object that the remote lacks is named', async () => {
    const lost = checkedOut({}, (repo) => {
      pushWithLfs(repo, { 'a.dat': BIG });
      rmSync(join(repo.origin, 'lfs'), { recursive: true });
    });
    await expect(lost).rejects.toThrow(/`a.dat` from Git LFS.*git lfs push --all/s);
  });

  it('a host without git-lfs is told how to install it, and needs none for other repositories', async () => {
    const dir = scratch();
    mkdirSync(join(dir, 'bin'));
    for (const name of ['git', 'mkdir']) symlinkSync(which.sync(name), join(dir, 'bin', name));
    const repo = new Repository(dir, { '.gitattributes': `# ${LFS_ATTRIBUTES}` });
    const mirror = mirrorOf({ url: repo.origin }, dir, { PATH: join(dir, 'bin') });
    const checkout = mirror.checkout(join(dir, 'work'));
    const { tip } = await mirror.fetchBase();
    await checkout.reset(tip, tip);
    writeFiles(checkout.dir, { '.gitattributes': LFS_ATTRIBUTES, 'a.dat': BIG });
    await expect(checkout.snapshot(tip, [], [])).rejects.toThrow('apt-get install git-lfs');

    const later = repo.push({ '.gitattributes': LFS_ATTRIBUTES });
    await mirror.fetchBase();
    await expect(checkout.reset(later, later)).rejects.toThrow('apt-get install git-lfs');
  });

  it.skipIf(!gitea)(
    'objects go to a private repository on a real Gitea and come back, and no file holds the credential',
    async () => {
      const server = await GiteaServer.start(gitea ?? '');
      onTestFinished(() => server.stop());
      const hosted = await GiteaRepository.create(server, true);
      await hosted.api('PATCH ', { private: true });
      const remote = await hosted.codeHost().remote();
      const { mirror, checkout, commit, tip, dir, inside } = await hostOf(remote);
      writeFiles(checkout.dir, { '.gitattributes': LFS_ATTRIBUTES, 'a.dat': BIG });
      const head = await commit();
      await mirror.push(head, 'refs/jidoka/work');

      const withoutSuffix = { ...remote, url: remote.url.replace(/\.git$/, '') };
      expect((await onAnotherHost(withoutSuffix, head, tip))('a.dat')).toBe(BIG);
      expect(inside('remote', 'get-url', 'origin')).toBe(remote.url);
      const secrets = ['-e', server.factoryToken, '-e', remote.authorization ?? ''];
      expect((await execa('grep', ['-rlF', ...secrets, dir], { reject: false })).exitCode).toBe(1);
    },
  );

  it('git works in the sandbox, also where it may not write', async (context) => {
    const site = new Site();
    const repo = new Repository(scratch());
    pushWithLfs(repo, { 'a.dat': BIG });
    git(repo.origin, 'tag', 'v1', 'main');
    const mirror = mirrorOf({ url: repo.origin }, site.at('state'));
    const { tip } = await mirror.fetchBase();
    await mirror.checkout(site.cwd).reset(tip, tip);
    site.borrowed = mirror.borrowed;
    await site.confine(context);

    const look = 'git status --short && git diff main && git describe --tags';
    const cell = await cellIn(site.sandbox, { cwd: site.cwd, writes: false, env: site.env });
    const looked = await execa(...launch(cell, ['sh', '-c', look]), { cwd: site.cwd, env: cell.env, extendEnv: false });
    await cell.close();
    expect([looked.stdout, looked.stderr]).toEqual(['v1', '']);
    const edit = `echo more >> a.dat && git diff --name-only && git checkout -q a.dat && wc -c < a.dat && ${look}`;
    expect(await site.run(edit)).toMatchObject({ code: 0, stdout: 'a.dat\n8000\nv1\n' });
  });
});
