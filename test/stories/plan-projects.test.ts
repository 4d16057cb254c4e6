// Plans across repositories, and their steward. The workers are processes, and are killed.
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, it, onTestFinished } from 'vitest';
import { terminalOf } from '../overview/terminal.ts';
import { BRIEF, blueprint, memberOf, planned, requirement } from '../support/plans.ts';
import { ProcessFactory } from '../support/process-factory.ts';
import { git, Repository, writeFiles } from '../support/repository.ts';
import { Story, until } from '../support/story.ts';

const AGENT = fileURLToPath(new URL('./plan-agent.mjs', import.meta.url));
const CARDS = [planned('lib', [], { project: 'api', requirements: ['R2', 'R3'] }), planned('app', ['lib'])];
const REQUIREMENTS = [
  requirement('test -f src/app.txt && test ! -f api.txt'),
  requirement('test -f src/lib.txt && test -f api.txt', { id: 'R2' }),
  requirement(null, { id: 'R3' }),
];

async function twoProjects(own: (agent: object) => object, theirs: object, config = {}) {
  const s = new Story();
  const library = new Repository(join(s.dir, 'api'), { 'api.txt': 'the library\n', 'src/old.txt': '\n' });
  const agent = { kind: 'command' as const, command: [process.execPath, AGENT, s.dir] };
  const shared = { agent, timeouts: { host: '3s' }, retry: { backoff: '100ms' } };
  const api = {
    ...shared,
    repo: library.origin,
    gate: ['test -f api.txt'],
    sandbox: 'off',
    tracker: { kind: 'files', dir: 'api-cards' },
  };
  s.options.project = { ...shared, planIn: ['api'], ...own(agent) };
  s.options.config = {
    ...config,
    artifacts: { kind: 'folder', dir: 'shared' },
    projects: { api: { ...api, ...theirs } as never },
  };
  const answers = {
    plan: blueprint(CARDS, REQUIREMENTS),
    judge: { grades: [{ requirement: 'R3', verdict: 'met', evidence: 'It is there.' }] },
    steward: { report: 'It has drifted from D1: `jidoka-projects/api/src/lib.txt:1`.' },
  };
  writeFiles(s.dir, { 'answers.json': JSON.stringify(answers) });
  const workers = new ProcessFactory(s.dir, s.config());
  onTestFinished(() => workers.close());
  const start = () => Promise.all([workers.start('control'), workers.start('host')]);
  await start();
  s.client = await workers.connect();
  const turns = (role: string) =>
    s
      .lines('turns')
      .map((line) => JSON.parse(line))
      .filter((turn) => turn.role === role);
  return {
    s,
    library,
    turns,
    hold: (role: string, held = true) => writeFiles(s.dir, { [`hold-${role}`]: held ? '' : null }),
    keyOf: (plan: string, id: string) => until(`${id} being filed`, async () => (await memberOf(s, plan, id))?.key),
    async killDuring(role: string) {
      await until(`a turn of ${role}`, () => turns(role).length > 0);
      await Promise.all([workers.kill('control'), workers.kill('host')]);
      await start();
    },
  };
}

it("a plan lands a library and then its user, each under its own project's rules and within one budget", async () => {
  const { s, library, turns, hold, keyOf, killDuring } = await twoProjects(
    () => ({ access: { approve: ['ana'], operate: ['ana'], read: ['bo'] }, budget: { planUsd: 0.75 } }),
    { autonomy: 'lights-out', access: { approve: ['bo'], read: ['ana'] } },
  );
  const [ana, bo] = ['ana', 'bo'].map((name) =>
    s.client.as({ name, account: name, identifiedBy: 'token', via: 'test' }),
  );
  hold('implement');
  const { key } = await ana.plan({ brief: BRIEF, project: 'shop' });

  // Both projects are lights-out, but Ana may file nothing in the library's.
  const lib = await keyOf(key, 'lib');
  expect((await s.asks(lib, 'contract')).text).toContain(`The plan shop/${key} filed this card`);
  expect(turns('plan')).toMatchObject([
    { library: 'the library\n', prompt: expect.stringContaining('test -f api.txt') },
  ]);
  await until('the plan saying so', async () => (await s.card(key)).status.includes(`person on api/${lib}`));
  await expect(ana.reply({ key: lib }, { kind: 'approve' })).rejects.toThrow('ana may not approve in api');
  await bo.reply({ key: lib }, { kind: 'approve' });

  // One turn at home and two in the library have spent all of it.
  const starved = await s.parks(key, 'budget');
  expect([(await s.card(key)).totalUsd, turns('implement')]).toEqual([0.75, []]);
  await ana.reply({ key }, { kind: 'control', action: 'retry', cardUsd: 100 });
  await killDuring('implement');
  hold('implement', false);

  const done = await s.merges(key, starved);
  expect([s.repo.origin, library.origin].map((origin) => git(origin, 'log', '--format=%s', '-1', 'main'))).toEqual([
    'app',
    'lib',
  ]);
  expect(turns('draft')[1].prompt).toContain(`api/${lib}, "lib", merged as ${library.tip()}`);
  expect(turns('judge')).toMatchObject([{ library: 'lib is made\n' }]);
  expect(await bo.planView({ key })).toMatchObject({
    provedAt: s.repo.tip(),
    provedElsewhere: { api: library.tip() },
    requirements: [{ verdict: 'met' }, { verdict: 'met', project: 'api' }, { verdict: 'met', checkedBy: 'judge' }],
  });
  expect(await bo.card({ key: lib })).toMatchObject({ project: 'api', plan: key, planProject: 'shop' });
  expect(s.lines(`cards/${key}.md`).join('\n')).toContain(`lib, in api: lib (api/${lib}, done, merged as`);
  const days = (await s.client.projects()).map(({ purse }) => [
    purse.spentUsd,
    purse.funds[0].spentUsd,
    purse.reservations,
  ]);
  expect([done.totalUsd, days]).toEqual([
    2.5,
    [
      [1.5, 2.5, []],
      [1, 1, []],
    ],
  ]);
});

it('a steward reports on a decision without holding the plan up, and a cancelled plan says what it has merged', async () => {
  const { s, turns, hold, keyOf, killDuring } = await twoProjects(
    (agent) => ({ autonomy: 'approve-merge', roles: { steward: agent } }),
    { autonomy: 'lights-out' },
    { host: { agents: 1 } },
  );
  const { jidoka } = terminalOf(s);
  const ana = s.client.as({ name: 'ana', account: 'os:ana', identifiedBy: 'os', via: 'test' });
  const { key } = await ana.plan({ brief: BRIEF, project: 'shop' });
  const app = await keyOf(key, 'app');
  const merge = await s.asks(app, 'merge');
  expect(turns('steward')).toEqual([]);

  hold('steward');
  await ana.reply({ key }, { kind: 'feedback', text: 'Prices are in euros.' });
  await killDuring('steward');
  // The host has one slot for agents, and the steward is in its turn.
  await until('the steward again', () => turns('steward').length === 2);
  await ana.reply({ key: app }, { kind: 'feedback', text: 'Once more.' });
  await until('a turn beside it', () => turns('fix').length > 0);
  const revised = await s.settled(app, merge);
  await until('the plan hearing of its cost', async () => (await memberOf(s, key, 'app'))?.costUsd === revised.costUsd);
  hold('steward', false);

  const { steward = '', costUsd } = await ana.planView({ key });
  expect(await s.merges(steward)).toMatchObject({ kind: 'report', plan: null });
  expect(turns('steward')[1].prompt).toMatch(
    /Sell tea.*D1\. Feedback from ana: Prices are in euros.*done, merged as.*What has drifted/s,
  );
  expect((await jidoka('report', steward)).stdout).toMatch(
    /Steward's report 1: A shop.*1 of 1 citation confirmed.*drifted from D1/s,
  );
  expect(s.lines(`cards/${steward}.md`).join('\n')).toContain('drifted from D1');
  expect(await ana.reports()).toHaveLength(1);
  const { funds } = (await s.client.projects('shop'))[0].purse;
  expect(funds.map(({ name, spentUsd }) => [name === 'upkeep', spentUsd]).sort()).toEqual([
    [false, costUsd],
    [true, 0.25],
  ]);

  await ana.reply({ key }, { kind: 'control', action: 'cancel' });
  await until('the ending', async () => (await s.card(key)).stage === 'dropped');
  expect((await jidoka('status', key)).stdout).toMatch(
    /Merged before that: api\/lib.*Merged, and not undone: lib \(api\/.*Not merged: app\./s,
  );
});
