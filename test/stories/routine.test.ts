import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ScheduleNotFoundError } from '@temporalio/client';
import { expect, test } from 'vitest';
import { digestOf } from '../../api/overview.ts';
import { controlRoutine, listRoutines } from '../../api/routines.ts';
import { upkeepStateOf } from '../../domain/upkeep/state.ts';
import type { Play } from '../support/playing-agent.ts';
import { Story, story, until } from '../support/story.ts';

const YEARLY = { cron: '0 6 1 jan *', timeZone: 'Asia/Tokyo' };
const routine = async (s: Story) => (await listRoutines(s.client))[0];
const lastFire = (s: Story, text: RegExp) =>
  until(`a fire with ${text}`, async () => text.test((await routine(s))?.last?.text ?? ''));
const titles = async (s: Story) => (await s.client.cards()).map(({ title }) => title);
const alarm = (s: Story, text: string) =>
  until(`the alarm "${text}"`, async () =>
    (await digestOf(s.client)).now.warnings.some((warning) => warning.includes(text)),
  );

test('a routine files a card from its template, and skips while that is open', async () => {
  const deps = {
    every: '1s',
    title: 'Update {{output}}',
    body: 'On {{date}}: {{output}}',
    when: 'echo "left-pad & co"',
  };
  const s = await story({ project: { autonomy: 'supervised', routines: { deps } } });
  await lastFire(s, /still open/);
  const key = (await routine(s))?.card ?? '';
  await s.asks(key, 'contract');
  await expect.poll(() => titles(s)).toEqual(['Update left-pad & co']);
  expect((await s.details(key)).source).toMatchObject({
    labels: ['jidoka-upkeep'],
    body: expect.stringMatching(/^On \d{4}-\d\d-\d\d:\s+```/),
  });
});

test('an empty run costs nothing, a repeated fire files one card, and a removed routine loses its schedule', async () => {
  const s = new Story();
  s.options.project = { routines: { tidy: { ...YEARLY, title: 'Tidy', overlap: 'allow', when: 'test -f mess' } } };
  // The routine's card is the project's first.
  rmSync(join(s.dir, 'cards'), { recursive: true });
  await s.up();
  expect(new Date((await routine(s))?.nextAt ?? 0).toISOString()).toMatch(/-12-31T21:00:00/);
  await controlRoutine(s.client, { name: 'tidy' }, 'run');
  await lastFire(s, /nothing to do/);
  expect(s.agent.requests).toEqual([]);

  s.repo.push({ mess: 'yes' });
  const schedule = s.client.gateway.client.schedule.getHandle(`${s.taskQueue}/routine/shop/tidy`);
  for (const _ of [1, 2]) {
    const before = (await routine(s))?.last?.at;
    await schedule.backfill({ start: new Date('2020-12-31'), end: new Date('2021-01-02'), overlap: 'BUFFER_ALL' });
    await until('the fire', async () => (await routine(s))?.last?.at !== before);
  }
  await s.merges((await routine(s))?.card ?? '');
  await expect.poll(() => titles(s)).toEqual(['Tidy']);

  s.options.project = {};
  await s.up();
  const again = s.client.gateway.client.schedule.getHandle(schedule.scheduleId);
  await expect(again.describe()).rejects.toThrow(ScheduleNotFoundError);
});

test('a request to run a routine counts once, however often it is sent', async () => {
  const s = await story({ project: { routines: { tidy: { ...YEARLY, title: 'Tidy', when: 'false' } } } });
  for (const id of ['first', 'first', 'second']) await controlRoutine(s.client, { name: 'tidy', id }, 'run');
  await lastFire(s, /nothing to do/);
  const { info } = await s.client.gateway.client.schedule.getHandle(`${s.taskQueue}/routine/shop/tidy`).describe();
  expect(info.numActionsTaken + info.numActionsSkippedOverlap).toBe(2);
});

test('a routine that keeps failing pauses itself and says so', async () => {
  const s = await story({ project: { routines: { deps: { every: '1s', title: 'Update', when: 'no-such-program' } } } });
  await alarm(s, 'deps has paused itself');
  expect(await routine(s)).toMatchObject({ paused: expect.stringContaining('no-such-program'), nextAt: null });
  await until(
    'a fresh count',
    async () => (await upkeepStateOf(s.client.artifacts, 'shop').routine('deps').read()).failures === 0,
  );
  expect((await controlRoutine(s.client, { name: 'deps' }, 'resume')).paused).toBeNull();

  await s.client.pause('soon');
  await until('the pause', () => s.factory.gateway.isPaused('shop'));
  await expect(controlRoutine(s.client, { name: 'deps' }, 'run')).rejects.toThrow('shop is paused');
});

test.each([
  [{ cron: '0 25 * * *' }, 'routines.deps.cron'],
  [{ cron: '0 0 30 feb *' }, 'never comes'],
  [{ ...YEARLY, timeZone: 'Mars/Olympus' }, 'routines.deps.timeZone'],
  [{ ...YEARLY, body: 'See {{ouptut}}' }, 'routines.deps.body'],
  [{ ...YEARLY, title: 'See {{date' }, 'routines.deps.title'],
  [{}, 'either `cron` or `every`'],
])('a bad routine %j is named at start-up', async (wrong, named) => {
  await expect(story({ project: { routines: { deps: { title: 'Update', ...wrong } } } })).rejects.toThrow(named);
});

const isRepair = (play: Play) => play.title.startsWith('Repair the base');

test('a bad commit on the base gives exactly one repair card, and the held cards go on after it lands', async () => {
  let mayRepair = false;
  const s = await story({
    gate: 'test ! -e src/broken',
    project: { watchdog: { every: '1s' } },
    script: {
      async implement(play) {
        if (!isRepair(play)) return play.write({ [play.ownFile]: 'work\n' });
        await until('the others to be held', () => mayRepair);
        return play.write({ 'src/broken': null });
      },
    },
  });
  s.repo.push({ 'a.txt': 'fine' });
  const bad = s.repo.push({ 'src/broken': 'oops' });
  s.repo.push({ 'b.txt': 'innocent' });
  const keys = [await s.add('One'), await s.add('Two')];
  const asks = await Promise.all(keys.map((key) => s.parks(key, 'base_red')));
  mayRepair = true;
  await Promise.all(keys.map((key, n) => s.merges(key, asks[n])));

  await expect
    .poll(async () => (await titles(s)).sort())
    .toEqual(['One', `Repair the base, red since ${bad.slice(0, 10)}`, 'Two']);
  expect(s.roles()).not.toContain('repair');
});

test('a base that is red for a cause outside goes to a person and to no agent, and clears when that is mended', async () => {
  const s = new Story({ project: { watchdog: { every: '1s' } } });
  const outage = join(s.dir, 'outage');
  s.options.gate = `test ! -e ${outage}`;
  await s.up();
  await s.merges(await s.add('Before'));
  await until(
    'a green round',
    async () => (await upkeepStateOf(s.client.artifacts, 'shop').watchdog.read()).lastGreen === s.repo.tip(),
  );
  writeFileSync(outage, '');
  s.repo.push({ 'a.txt': 'innocent' });
  const key = await s.add('During');
  const ask = await s.parks(key, 'base_red');
  await alarm(s, 'the cause is on the host or in an outside service');
  rmSync(outage);
  await s.merges(key, ask);
  await expect.poll(() => titles(s)).toEqual(['Before', 'During']);
  expect(s.roles()).not.toContain('repair');
});

test('an outage that ends while the watchdog looks into it is blamed on no commit', async () => {
  const s = new Story({ project: { watchdog: { every: '1s' } } });
  const [outage, seen] = ['outage', 'seen'].map((name) => join(s.dir, name));
  // It lasts for two runs of the gate.
  s.options.gate = `test ! -e ${outage} || { test -e ${seen} && rm ${outage}; touch ${seen}; false; }`;
  await s.up();
  const greenRound = () =>
    until(
      'a green round',
      async () => (await upkeepStateOf(s.client.artifacts, 'shop').watchdog.read()).lastGreen === s.repo.tip(),
    );
  await greenRound();
  writeFileSync(outage, '');
  s.repo.push({ 'a.txt': 'innocent' });
  await greenRound();
  expect([existsSync(outage), await titles(s)]).toEqual([false, []]);
});

test("the watchdog gates a person's commit that has the factory's trailers", async () => {
  const s = await story({ gate: 'test ! -e broken', project: { autonomy: 'supervised', watchdog: { every: '1s' } } });
  const seen = () => upkeepStateOf(s.client.artifacts, 'shop').watchdog.read();
  await until('a green round', async () => (await seen()).lastGreen);
  const picked = s.repo.push({ broken: '' }, `Picked\n\nJidoka-Card: shop/old\nJidoka-Run: ${crypto.randomUUID()}`);
  expect((await until('a red round', async () => (await seen()).red)).redBase.commit).toBe(picked);
});

test('a routine skips inputs whose card is open, also after a run with others', async () => {
  const up = { inputs: { name: {} }, title: 'Upgrade {{inputs.name}}' };
  const s = await story({ project: { autonomy: 'supervised', routines: { up } } });
  for (const name of ['zod', 'vue', 'zod']) {
    await controlRoutine(s.client, { name: 'up', inputs: { name } }, 'run');
    await s.client.gateway.client.workflow.getHandle(`${s.taskQueue}/routine/shop/up/by-hand`).result();
  }
  await lastFire(s, /upgrade-zod.* is still open/);
});

test("a plan's title is not taken from a comment or a block of code", async () => {
  const s = await story({ project: { autonomy: 'supervised' } });
  const brief = '<!-- markdownlint-disable -->\n```sh\nmake\n```\n# Real title\n';
  expect((await s.client.plan({ brief })).title).toBe('Real title');
});
