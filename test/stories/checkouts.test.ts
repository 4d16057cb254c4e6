import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { identify } from '../../adapters/local/shell/process-table.ts';
import { git, writeFiles } from '../support/repository.ts';
import { Story, story } from '../support/story.ts';

const GATE = 'setup gate,teardown gate';
const RED = [GATE, GATE, GATE].join();

it("set-up runs for each gate, and for the agents once and again for a lock file, and only the turns' own changes are committed", async () => {
  const s = new Story({
    files: { '.gitignore': 'ignored.txt\n', 'src/package-lock.json': '1' },
    gate: 'test -f deps/installed && test ! -e ignored.txt && test ! -e left.txt && touch left.txt && { ! test -f src/a.txt || test -f src/repaired.txt; }',
  });
  const noted = (what: string) =>
    `echo "${what} $(basename $PWD) $COMPOSE_PROJECT_NAME $JIDOKA_PORT_BASE" >> ${s.dir}/commands.log`;
  s.options.project = {
    setup: [`${noted('setup')}; mkdir -p deps; touch deps/installed; echo touched >> README.md`],
    teardown: [noted('teardown')],
  };
  let stray = 0;
  s.agent.script = {
    readiness: (play) => play.write({ 'src/by-reader.txt': 'x' }) && { ready: true },
    implement(play) {
      stray = spawn('sleep', ['600'], { env: play.request.env, detached: true, stdio: 'ignore' }).pid ?? 0;
      writeFiles(play.request.cwd, { 'ignored.txt': 'x', 'src/committed.txt': 'x' });
      play.git('add', '-A');
      play.git('commit', '-m', "The agent's own commit");
      return play.write({ 'src/a.txt': 'x' });
    },
    repair: (play) => play.write(play.nth === 1 ? { 'src/package-lock.json': '2' } : { 'src/repaired.txt': 'x' }),
  };
  await s.up();
  await s.merges(await s.add('Needs set-up'));

  const changed = git(s.repo.origin, 'show', '--name-only', '--format=').split('\n');
  expect(changed).toEqual(['src/a.txt', 'src/committed.txt', 'src/package-lock.json', 'src/repaired.txt']);
  expect(identify(stray)).toBeNull();
  const runs = s.lines('commands.log').map((line) => line.split(' '));
  expect(runs.map(([what, where]) => `${what} ${where}`).join()).toBe(
    // The first two gates are red, and each runs again and then on the base.
    ['setup work', RED, RED, 'teardown work,setup work', GATE, 'teardown work'].join(),
  );
  for (const column of [2, 3]) expect(new Set(runs.map((run) => run[column])).size).toBe(2);
});

it('the first gate has what set-up built from the change, and a move or a mention of ENOSPC stops nothing', async () => {
  const filesIn = (folder: string, text: string | null) =>
    Object.fromEntries(Array.from({ length: 25 }, (_, n) => [`src/${folder}/${n}.txt`, text]));
  const s = await story({
    files: filesIn('old', 'x'),
    project: { setup: ['cp src/shared.txt built.txt'] },
    gate: 'grep two built.txt && { test -f src/repaired.txt || ! echo "not ok: reports ENOSPC: No space left on device"; }',
    script: {
      draft: (play) => play.contract({ acceptance: [{ text: 'Moved.', check: 'test -d src/new' }] }),
      implement: (play) => play.write({ ...filesIn('old', null), ...filesIn('new', 'y'), 'src/shared.txt': 'two' }),
      repair: (play) => play.write({ 'src/repaired.txt': 'x' }),
    },
  });
  await s.merges(await s.add('Move'));
  expect(s.roles()).toEqual(['draft', 'readiness', 'implement', 'repair', 'review']);
});

it('a full host keeps the checkout of a turn whose work is not pushed yet', async () => {
  const s = new Story({ config: { host: { worktrees: 1 } }, project: { retry: { attempts: 1, backoff: '1h' } } });
  s.agent.script.implement = (play) => {
    if (play.title === 'a') writeFiles(s.repo.origin, { 'refs/jidoka': 'In the way of every push.' });
    return play.write({ [play.ownFile]: 'x' });
  };
  await s.up();
  const a = await s.add('a');
  const park = await s.parks(a, 'failed');
  writeFiles(s.repo.origin, { 'refs/jidoka': null });
  await s.merges(await s.add('b'));
  await s.control(a, 'retry');
  await s.merges(a, park);
  expect(s.agent.turns('implement', a)).toHaveLength(1);
});

it("the repository's Stop hooks are part of the gate, and no loop guard lets one off, and only a block or exit 2 is red", async () => {
  const hook = (command: string) => ({ hooks: [{ type: 'command', command }] });
  const Stop = [
    hook('exit 1'),
    hook(
      `grep -q '"stop_hook_active":true' && exit 0; git diff --quiet main && exit 0; test -f "$CLAUDE_PROJECT_DIR/src/1.txt" || { echo FIRST >&2; exit 2; }`,
    ),
    hook(`git diff --quiet main || test -f src/2.txt || echo '{"decision":"block","reason":"SECOND"}'`),
  ];
  const s = await story({
    files: { '.claude/settings.json': JSON.stringify({ hooks: { Stop } }) },
    script: { repair: (play) => play.write({ [`src/${play.nth}.txt`]: 'x' }) },
  });
  await s.merges(await s.add('Hooked'));
  expect(s.agent.turns('repair').map(({ prompt }) => /^(FIRST|SECOND)$/m.exec(prompt)?.[0])).toEqual([
    'FIRST',
    'SECOND',
  ]);
});

it("a merge into a person's checkout waits for work that is in its way, and leaves all other work alone", async () => {
  const s = new Story({ script: { implement: (play) => play.write({ 'src/shared.txt': 'card\n' }) } });
  s.options.project = { repo: s.repo.clone };
  writeFiles(s.repo.clone, { 'src/shared.txt': 'mine\n', 'README.md': 'Draft.\n' });
  await s.up();
  const key = await s.add('In the way');
  const park = await s.parks(key, 'base_dirty');
  const read = (path: string) => readFileSync(`${s.repo.clone}/${path}`, 'utf8');
  expect(read('src/shared.txt')).toBe('mine\n');
  git(s.repo.clone, 'checkout', 'src/shared.txt');
  await s.merges(key, park);
  expect([read('src/shared.txt'), read('README.md')]).toEqual(['card\n', 'Draft.\n']);
});

it('a repository that is missing, empty, or has no gate parks with the cause before any turn', async () => {
  const s = new Story();
  git(s.dir, 'init', '--bare', 'empty.git');
  const { shop } = s.config().projects;
  const troubles = {
    missing: [{ repo: 'nowhere.git' }, /Could not read the repository.*nowhere.git/s],
    empty: [{ repo: 'empty.git' }, /has no commits/],
    branch: [{ base: 'master' }, /no branch master.*main/],
    ungated: [{ gate: undefined }, /no gate/],
  } as const;
  const projects = Object.entries(troubles).map(([name, [changes]]) => [
    name,
    { ...shop, ...changes, tracker: { kind: 'files', dir: name } },
  ]);
  s.options.config = { projects: Object.fromEntries(projects) };
  await s.up();
  for (const [project, [, message]] of Object.entries(troubles)) {
    const { key } = await s.client.add({ title: project, project });
    expect((await s.parks(key, 'failed')).text).toMatch(message);
  }
  expect(s.roles()).toEqual([]);
});
