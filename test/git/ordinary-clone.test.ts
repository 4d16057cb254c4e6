import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { type Files, git, Repository, scratch, writeFiles } from '../support/repository.ts';
import { addAttributes, checkedOut, hostOf, mirrorOf } from './checked-out.ts';

describe('names in a checkout', () => {
  it("the base branch is at the step's base, and tags follow the remote", async () => {
    const { repo, mirror, checkout, tip, inside, commit } = await checkedOut({}, ({ origin }) => {
      git(origin, 'tag', '-a', '-m', 'Release', 'v1', 'main');
      for (const name of ['moved', 'deleted']) git(origin, 'tag', name, 'main');
    });
    expect(inside('describe')).toBe('v1');
    writeFiles(checkout.dir, { 'new.txt': 'x' });
    const head = await commit();
    const later = repo.push({ 'later.txt': 'x' });
    git(repo.origin, 'tag', '-d', 'deleted');
    for (const name of ['moved', 'deleted/again']) git(repo.origin, 'tag', '-f', name, later);
    await mirror.fetchBase();
    await checkout.reset(head, tip);

    expect(inside('tag').split('\n')).toEqual(['deleted/again', 'moved', 'v1']);
    const named = inside('rev-parse', 'moved', 'main', 'origin/main', 'origin/HEAD').split('\n');
    expect(named).toEqual([later, tip, tip, tip]);
    expect([inside('diff', '--name-only', 'main'), inside('merge-base', 'HEAD', 'origin')]).toEqual(['new.txt', tip]);
    expect(inside('describe', '--tags')).toMatch(/^v1-1-g/);
    expect(() => inside('push', 'origin', 'HEAD:main')).toThrow('only/jidoka/pushes');
  });

  it.each(['work', 'work/next'])('a host that was only given the work finds a base called %s', async (base) => {
    const repo = new Repository(scratch(), {}, base);
    const [tip, head] = [repo.tip(), repo.push({ 'a.txt': 'x' })];
    git(repo.origin, 'tag', 'v1', tip);
    const mirror = mirrorOf({ url: repo.origin });
    await mirror.ensureCommit(head, `refs/heads/${base}`);
    const checkout = mirror.checkout(join(scratch(), 'work'));
    await checkout.reset(head, tip);
    expect(git(checkout.dir, 'rev-parse', 'HEAD', base, 'v1').split('\n')).toEqual([head, tip, tip]);
  });

  it("a shallow remote gives the history that it has, takes an agent's commit, and may be deepened", async () => {
    const dir = scratch();
    const repo = new Repository(dir);
    repo.push({ 'second.txt': 'x' });
    git(dir, 'clone', '--depth=1', `file://${repo.origin}`, 'shallow');
    const url = join(dir, 'shallow');
    const { mirror, checkout, tip, inside, commit } = await hostOf({ url });
    inside('commit', '--allow-empty', '-m', "The agent's own");
    const head = await commit();
    expect(await mirror.push(head, 'refs/jidoka/work', null)).toBe(true);
    await checkout.reset(head, tip);
    expect(inside('rev-list', '--count', 'HEAD')).toBe('3');

    repo.push({ 'third.txt': 'x' });
    git(url, 'pull', '--unshallow');
    await mirror.fetchBase();
    await checkout.reset(head, tip);
    expect(inside('rev-list', '--count', 'HEAD')).toBe('4');
  });
});

describe('.gitattributes', () => {
  const lines = (first: string, last: string) => `${first}\n2\n3\n4\n5\n${last}\n`;

  it("the base's merge drivers hold, whichever side it is, and a card's own do not", async () => {
    const paths = ['docs/log.md', 'a.bin', 'a.lock', 'own.txt'];
    const all = (text: string): Files => Object.fromEntries(paths.map((path) => [path, text]));
    const { repo, mirror, checkout, commit } = await checkedOut({
      '.gitattributes': '*.bin binary\n*.lock -merge\n*.txt conflict-marker-size=20\n',
      'docs/.gitattributes': 'log.md merge=union\n',
      ...all(lines('1', '6')),
    });
    const card = { 'a.bin': lines('1', 'card'), 'a.lock': lines('1', 'card'), '.gitattributes': '* merge=union\n' };
    writeFiles(checkout.dir, { ...all(lines('card', '6')), ...card });
    const head = await commit();
    const base = repo.push(all(lines('base', '6')));
    repo.push({ '.gitattributes': '* merge=union\n' });
    await mirror.fetchBase();

    for (const [ours, theirs] of [
      [base, head],
      [head, base],
    ]) {
      const { tree, conflicts } = await mirror.merge(ours, theirs);
      expect(conflicts).toEqual(['a.bin', 'a.lock', 'own.txt']);
      expect(await mirror.readFile(tree, 'docs/log.md')).toMatch(/^(base\ncard|card\nbase)\n2/);
      expect([...(await mirror.conflictMarkers(tree)).keys()]).toEqual(['own.txt']);
    }
  });

  it('an untouched CRLF file is no change though the agent commits it, and a new one is normalised', async () => {
    const files = { 'crlf.bat': 'a\r\n', 'mixed.bat': 'a\r\nb\n' };
    const { mirror, checkout, inside, at, changes, commit } = await checkedOut(files, (repo) =>
      addAttributes(repo, '*.bat text eol=crlf\n'),
    );
    expect(inside('status', '--short')).toBe('');
    for (const path of Object.keys(files)) utimesSync(at(path), 1, 1);
    writeFiles(checkout.dir, { 'new.bat': 'new\r\n' });
    inside('add', '-A');
    inside('commit', '-m', 'All of it');
    expect(await changes()).toEqual(['added new.bat']);
    expect(await mirror.readFile(await commit(), 'new.bat')).toBe('new\n');
  });

  it('a card can normalise line ends on purpose', async () => {
    const { checkout, inside, changes } = await checkedOut({ 'a.txt': 'a\r\n' });
    writeFiles(checkout.dir, { '.gitattributes': '* text=auto\n' });
    inside('add', '--renormalize', '.');
    inside('add', '.gitattributes');
    expect(await changes()).toEqual(['added .gitattributes', 'modified a.txt']);
  });
});

describe('what lands', () => {
  it.each(['left', 'added', 'committed'])('a folder with its own .git that was %s lands as files', async (how) => {
    const { checkout, at, inside, changes } = await checkedOut({ '.gitignore': '*.log\n' });
    const app = { 'app/.gitignore': 'out\n', 'app/main.txt': 'x', 'app/out': 'x', 'app/a.log': 'x' };
    writeFiles(checkout.dir, { ...app, 'app/theme/a.css': 'x' });
    for (const folder of ['app/theme', 'app']) {
      git(at(folder), 'init');
      git(at(folder), 'commit', '--allow-empty', '-m', 'Generated');
    }
    if (how !== 'left') inside('add', '-A');
    if (how === 'committed') inside('commit', '-m', 'Add the app');
    expect(await changes()).toEqual(['added app/.gitignore', 'added app/main.txt', 'added app/theme/a.css']);
  });

  it('an ignored file lands when it was added on purpose, and is named when it was only claimed', async () => {
    const { checkout, inside, changes, tip } = await checkedOut({ 'old.gen': 'x' }, (repo) =>
      repo.push({ '.gitignore': '*.gen\ndist/\n' }),
    );
    writeFiles(checkout.dir, { 'meant.gen': 'x', 'src/claimed.gen': 'x', 'cache.gen': 'x', 'dist/deep/a.js': 'x' });
    inside('add', '-f', 'meant.gen');
    inside('rm', '--cached', 'old.gen', 'README.md');
    const claimed = ['meant.gen', 'src', 'src/claimed.gen', 'dist', 'dist/deep/a.js', 'dist/none', '../outside'];
    expect(await changes([], claimed)).toEqual(['added meant.gen', 'deleted old.gen']);
    expect((await checkout.snapshot(tip, [], claimed)).ignored).toEqual(['src/claimed.gen', 'dist', 'dist/deep/a.js']);
  });
});
