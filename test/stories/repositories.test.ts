import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { addSubmodule, pushWithLfs } from '../git/checked-out.ts';
import { lacks } from '../support/programs.ts';
import { git, Repository, scratch, writeFiles } from '../support/repository.ts';
import { SSHD, startSshd } from '../support/sshd.ts';
import { Story, until } from '../support/story.ts';

const receiptIn = (repository: string) =>
  until(
    'the receipt',
    () =>
      git(repository, 'for-each-ref', 'refs/notes/jidoka') && git(repository, 'notes', '--ref=jidoka', 'show', 'main'),
  );

describe.skipIf(lacks(SSHD))('over SSH', () => {
  it('a card merges with its receipt, once the server is known', async () => {
    const { dir, username, env } = await startSshd();
    const s = new Story({ env, gate: 'git describe --tags' });
    git(s.repo.origin, 'tag', 'v1', 'main');
    s.options.project = { repo: `${username}@forge:${s.repo.origin}` };
    const known_hosts = readFileSync(join(dir, 'known_hosts'), 'utf8');
    writeFiles(dir, { known_hosts: '' });
    await s.up();
    const key = await s.add('Over SSH');
    const park = await s.asks(key, 'park');
    expect(park.text).toContain('Connect to it once with `ssh`');

    writeFiles(dir, { known_hosts });
    await s.control(key, 'retry');
    expect((await s.merges(key, park)).mergedCommit).toBe(s.repo.tip());
    expect(await receiptIn(s.repo.origin)).toContain('payload');
  });
});

it("a card merges with its receipt in a person's shallow clone, whose base moves meanwhile", async () => {
  const s = new Story({ gate: 'git log --oneline main' });
  s.repo.push({ 'src/second.txt': 'x' });
  git(s.dir, 'clone', '--depth=1', `file://${s.repo.origin}`, 'shallow');
  const repo = join(s.dir, 'shallow');
  s.options.project = { repo };
  s.agent.script.implement = (play) => {
    git(repo, 'commit', '--allow-empty', '-m', 'Meanwhile');
    return play.write({ 'src/a.txt': 'x' });
  };
  await s.up();
  await s.merges(await s.add('Shallow'));
  expect(git(repo, 'log', '--format=%s').split('\n')).toEqual(['Shallow', 'Meanwhile', 'Change files']);
  expect(await receiptIn(repo)).toContain('payload');
});

it('what cannot land is named to the agent and then to the person, and what was added on purpose lands', async () => {
  const s = new Story({ files: { '.gitignore': '*.gen\n' } });
  addSubmodule(s.repo, new Repository(scratch()));
  s.agent.script.implement = (play) => {
    const claim = play.write({ 'src/a.txt': 'x', 'src/table.gen': 'x' });
    if (play.nth < 3) writeFiles(play.request.cwd, { 'vendor/lib/README.md': 'edited' });
    else play.git('add', '-f', 'src/table.gen');
    return claim;
  };
  await s.up();
  const key = await s.add('Two kinds');
  const park = await s.parks(key, 'disagreement');
  for (const text of [JSON.stringify(s.agent.turns('implement')[1].prompt), park.text])
    expect(text).toMatch(/submodule cannot land.*vendor\/lib\/README.md.*Git ignores `src\/table.gen`/s);
  await s.control(key, 'retry');
  await s.merges(key, park);
  expect(s.repo.landed('src/table.gen')).toBe('x');
});

it('an edit in a submodule is named once, though its turn ended in a question', async () => {
  const s = new Story();
  addSubmodule(s.repo, new Repository(scratch()));
  s.agent.script.implement = (play) =>
    play.nth > 1
      ? play.write({ 'src/a.txt': 'x' })
      : play.write({ 'vendor/lib/README.md': 'edited' }) && { status: 'needs_input', question: 'Which?' };
  await s.up();
  const key = await s.add('Asks first');
  const question = await s.asks(key, 'question');
  await s.answer(key, 'That one.');
  await s.merges(key, question);
  const told = s.agent.turns('implement').map(({ prompt }) => JSON.stringify(prompt).includes('vendor/lib/README.md'));
  expect(told).toEqual([false, false, true]);
});

describe.skipIf(lacks('git-lfs'))('with Git LFS', () => {
  const LARGE = 'a line of text\n'.repeat(150_000);

  it("a file above `guards.fileMb` lands in a person's clone, and the gate sees its content", async () => {
    const s = new Story({ gate: 'grep -q old src/old.dat && grep -q "a line" src/new.dat' });
    pushWithLfs(s.repo, { 'src/old.dat': 'old' });
    s.options.project = { repo: s.repo.clone, guards: { fileMb: 1 } };
    s.agent.script.implement = (play) => play.write({ 'src/new.dat': LARGE });
    await s.up();
    await s.merges(await s.add('Add data'));
    expect(git(s.repo.clone, 'show', 'main:src/new.dat')).toMatch(/^version https:\/\/git-lfs/);
    expect([
      readFileSync(join(s.repo.clone, 'src/new.dat'), 'utf8') === LARGE,
      git(s.repo.clone, 'status', '-s'),
    ]).toEqual([true, '']);
  });

  it('a secret deep in a text file is found before it is uploaded, and one that was there is let be', async () => {
    const token = (letter: string) => `ghp_${`${letter}1B2c3`.repeat(6)}\n`;
    const s = new Story({ project: { guards: { fileMb: 1 } } });
    pushWithLfs(s.repo, { 'src/a.dat': token('x') });
    s.agent.script.implement = (play) => play.write({ 'src/a.dat': token('x') + LARGE + token('y') });
    await s.up();
    const { text } = await s.parks(await s.add('Leak'), 'out_of_scope');
    expect(text.match(/src\/a.dat:\d+/g)).toEqual(['src/a.dat:150002']);
    expect(readdirSync(join(s.repo.origin, 'lfs/objects'))).toHaveLength(1);
  });
});
