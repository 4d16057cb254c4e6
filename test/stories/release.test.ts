import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { identify } from '../../adapters/local/shell/process-table.ts';
import { ids } from '../../workflows/messages.ts';
import { callsOf, fetchRun } from '../../workflows/migrations/history.ts';
import type { Play } from '../support/playing-agent.ts';
import { ProcessFactory } from '../support/process-factory.ts';
import { Story, type StoryOptions, until } from '../support/story.ts';

const implement = (play: Play) => play.write({ 'src/state.txt': `${play.title}\n` });

/** What is live is a file with a commit and its state. A card titled `Sick` makes it unhealthy. */
function releasing(options: StoryOptions = {}, afterwards = 'true') {
  const s = new Story({ script: { implement }, ...options });
  const put = (verb: string) =>
    `echo ${verb} $JIDOKA_COMMIT >> ${s.dir}/moves; echo $JIDOKA_COMMIT $(cat src/state.txt) > ${s.dir}/live`;
  s.options.project = {
    release: [put('release'), afterwards.replaceAll('DIR', s.dir)],
    health: [`grep -v Sick ${s.dir}/live`],
    rollback: [put('rollback')],
    timeouts: { health: '5s' },
    ...options.project,
  };
  return s;
}

/** The release's calls of an activity that have ended. */
async function finished(s: Story, activity: string) {
  const run = await fetchRun(s.client.gateway.client, { workflowId: ids.release(s.taskQueue, 'shop'), runId: '' });
  return callsOf(run).filter(({ name, outcome }) => name === activity && outcome);
}

/** Starts the story's factory as processes that can be killed, with the base live. */
async function inProcesses(s: Story) {
  const command = ['sh', fileURLToPath(new URL('../bench/agent.sh', import.meta.url)), s.dir];
  s.options.project = { agent: { kind: 'command', command }, ...s.options.project };
  writeFileSync(join(s.dir, 'live'), s.repo.tip());
  const factory = new ProcessFactory(s.dir, s.config());
  onTestFinished(() => factory.close());
  await Promise.all([factory.start('control'), factory.start('host')]);
  s.client = await factory.connect();
  return factory;
}

test('a card is done once its commit is live, and only the release commands get the secrets', async () => {
  const s = await releasing(
    { env: { DEPLOY_KEY: 'open-sesame-42' }, gate: 'test -z "$DEPLOY_KEY"', project: { releaseEnv: ['DEPLOY_KEY'] } },
    'echo $DEPLOY_KEY | tee DIR/secret',
  ).up();
  const key = await s.add('Well');
  const { mergedCommit } = await s.merges(key);
  expect([s.lines('live'), s.lines('secret')]).toEqual([[`${mergedCommit} Well`], ['open-sesame-42']]);
  expect(JSON.stringify(s.agent.requests.map(({ env }) => env))).not.toContain('sesame');
  const log = (await s.details(key)).story.findLast(({ log }) => log?.endsWith('release.log'))?.log;
  const written = new TextDecoder().decode((await s.client.artifacts.read(log ?? '')) ?? undefined);
  expect(written).toContain('tee');
  expect(written).not.toContain('sesame');
});

test('an unhealthy release is rolled back and parks, is tried again only when asked, and ends with a later one', async () => {
  const s = await releasing().up();
  const good = (await s.merges(await s.add('Well'))).mergedCommit;
  const sick = await s.add('Sick');
  const ask = await s.parks(sick, 'release_failed');
  const bad = s.repo.tip();
  expect(ask.text).toContain('It was rolled back.');
  await s.up();
  expect(s.lines('moves')).toEqual([`release ${good}`, `release ${bad}`, `rollback ${good}`]);

  await s.control(sick, 'retry');
  const second = await s.parks(sick, 'release_failed', ask);
  expect(s.lines('moves').slice(3)).toEqual([`release ${bad}`, `rollback ${good}`]);

  await s.merges(await s.add('Mended'));
  await s.merges(sick, second);
  expect(s.lines('moves').slice(5)).toEqual([`release ${s.repo.tip()}`]);
});

test('after a rollback, other cards are held until the change is reverted', async () => {
  const own = (play: Play) => (play.title === 'Other' ? play.write({ 'src/other.txt': 'x\n' }) : implement(play));
  const s = await releasing({ script: { implement: own } }).up();
  await s.merges(await s.add('Well'));
  const sick = await s.add('Sick');
  const failed = await s.parks(sick, 'release_failed');
  const other = await s.add('Other');
  const held = await s.parks(other, 'release_failed');
  for (const { text } of [failed, held]) expect(text).toContain(`jidoka revert ${sick}`);
  expect(s.lines('moves')).toHaveLength(3);

  const { key } = await s.client.revert({ key: sick });
  await Promise.all([s.merges(key), s.merges(sick, failed), s.merges(other, held)]);
  expect([s.lines('moves').slice(3), s.lines('live')]).toEqual([[`release ${s.repo.tip()}`], [`${s.repo.tip()} Well`]]);
  expect((await s.details(sick)).story.map(({ text }) => text)).toContain(
    'A later commit undoes it, and that is live.',
  );
  expect(s.roles(key)).toEqual([]);
});

test('a release whose last command failed is not live because its health check says so, and a retry takes a pushed fix', async () => {
  const s = await releasing(
    { project: { rollback: [] } },
    'test -e migration && echo $JIDOKA_COMMIT >> DIR/migrated',
  ).up();
  const key = await s.add('Well');
  const ask = await s.parks(key, 'release_failed');
  await s.control(key, 'retry');
  const second = await s.parks(key, 'release_failed', ask);

  const fixed = s.repo.push({ migration: '' });
  await s.control(key, 'retry');
  await s.merges(key, second);
  expect(s.lines('migrated')).toEqual([fixed]);
});

test('a rollback is that of the commit that it brings back, a retry releases no red base, and nothing waits once releases are off', async () => {
  const s = new Story({ script: { implement }, gate: 'test ! -e broken', project: { timeouts: { health: '1s' } } });
  const deploy = `echo $JIDOKA_COMMIT $(cat src/state.txt) | tee ${s.dir}/live >> ${s.dir}/moves`;
  const gate = "gate: ['test ! -e broken']\n";
  const charter = (script: string) =>
    `${gate}release: [sh ${script}]\nrollback: [sh ${script}]\nhealth: [grep -v Sick ${s.dir}/live]\n`;
  s.repo.push({ 'jidoka.yaml': charter('deploy.sh'), 'deploy.sh': deploy });
  await s.up();
  const good = (await s.merges(await s.add('Well'))).mergedCommit;
  s.repo.push({ 'jidoka.yaml': charter('ship.sh'), 'ship.sh': deploy });
  const sick = await s.add('Sick');
  const failed = await s.parks(sick, 'release_failed');
  expect(s.lines('live')).toEqual([`${good} Well`]);

  s.repo.push({ 'src/state.txt': 'Mended\n', broken: '' });
  await s.control(sick, 'retry');
  const red = await s.parks(sick, 'release_failed', failed);
  expect(red.text).toContain('it fails the gate');

  s.repo.push({ 'jidoka.yaml': gate });
  await s.control(sick, 'retry');
  await s.merges(sick, red);
  expect(s.lines('moves')).toHaveLength(3);
  expect(JSON.stringify((await s.details(sick)).story)).toContain('It was not released');
});

test('a paused project starts no release, and feedback on a failed one is filed with the failure', async () => {
  const s = await releasing({ project: { retry: { attempts: 1, backoff: '100ms' } } }, 'echo NO-ROUTE; false').up();
  const codeHost = await s.wiring.projects[0].codeHost();
  const { merge } = codeHost;
  vi.spyOn(codeHost, 'merge').mockImplementationOnce(async (request) => {
    await s.client.pause('soon');
    await until('the pause', () => s.client.gateway.isPaused('shop'));
    return merge(request);
  });
  const key = await s.add('Well');
  await until('the merge', async () => (await s.card(key)).mergedCommit);
  await until('a release that waits', async () => (await finished(s, 'liveStatus')).length > 0);
  await s.up();
  expect(s.lines('moves')).toEqual([]);

  await expect(s.client.pause(false as never)).rejects.toThrow('one of no, soon, now');
  await s.client.pause('no');
  expect((await s.parks(key, 'release_failed')).text).toContain('NO-ROUTE');
  s.agent.script.draft = (play) => play.hang();
  await s.feedback(key, 'Mend that.');
  expect((await until('the follow-up', () => s.agent.turns('draft')[1])).card.body).toMatch(/Mend that.*NO-ROUTE/s);
});

test("a pause that comes during a retry's gate starts no release", async () => {
  const s = releasing({ project: { rollback: [] } }, 'test -e mended');
  s.options.gate = `test ! -e mended || { touch ${s.dir}/gating; until test -e ${s.dir}/go; do sleep 0.1; done; }`;
  await s.up();
  const key = await s.add('Well');
  const failed = await s.parks(key, 'release_failed');
  s.repo.push({ mended: '' });
  await s.control(key, 'retry');
  await until('the gate', () => existsSync(join(s.dir, 'gating')));
  await s.client.pause('soon');
  await until('the pause', () => s.client.gateway.isPaused('shop'));
  writeFileSync(join(s.dir, 'go'), '');
  await until('a release that waits', async () => (await finished(s, 'liveStatus')).length === 2);
  expect((await finished(s, 'liveStatus'))[1].outcome).toEqual({ value: null });
  expect(s.lines('moves')).toHaveLength(1);

  await s.client.pause('no');
  await s.merges(key, failed);
});

test('releases run one at a time and only forwards', async () => {
  const s = await releasing(
    { script: {}, files: { 'src/state.txt': 'Well\n' } },
    'mkdir DIR/lock && sleep 0.5 && rmdir DIR/lock',
  ).up();
  const keys = await Promise.all(['A', 'B', 'C'].map((title) => s.add(title)));
  const cards = await Promise.all(keys.map((key) => s.merges(key)));
  const landed = (await Promise.all(cards.map(({ key }) => s.details(key)))).sort(
    (a, b) => (a.outcome?.at ?? 0) - (b.outcome?.at ?? 0),
  );
  const places = s
    .lines('moves')
    .map((line) => landed.findIndex(({ outcome }) => line === `release ${outcome?.commit}`));
  expect(places).toEqual([...new Set(places)].sort());
  expect(places.at(-1)).toBe(2);
});

/** It notes that it has begun, and waits for the test. Then it prints more than a pipe holds. */
const held = (name: string) =>
  `echo ${name} >> DIR/ran; echo $$ > DIR/${name}; while [ -d DIR ] && [ ! -e DIR/go-${name} ]; do sleep 0.1; done; seq 50000 && seq 50000 >&2`;

test('a stop of its host cuts off no command of a release, and uses none of its attempts', async () => {
  const s = releasing();
  const names = ['deploy', 'migrate', 'warm'];
  s.options.project = {
    release: [...names.map(held), 'echo $JIDOKA_COMMIT > DIR/live'].map((command) => command.replaceAll('DIR', s.dir)),
    health: [`cat ${s.dir}/live`],
    retry: { attempts: 3, backoff: '1s' },
  };
  const factory = await inProcesses(s);
  const key = await s.add('Well');
  for (const name of names) {
    await until(name, () => s.lines(name)[0]);
    await factory.kill('control', 'SIGTERM');
    await factory.kill('host', 'SIGTERM');
    writeFileSync(join(s.dir, `go-${name}`), '');
    await factory.start('host');
    await factory.start('control');
  }
  await s.merges(key);
  expect(s.lines('ran')).toEqual(names);
});

test('a drained host shows its release, and a stopped one keeps it from another host and rolls it back', async () => {
  const s = releasing();
  const inDir = (commands: string[]) => commands.map((command) => command.replaceAll('DIR', s.dir));
  s.options.project = {
    release: inDir([`echo $JIDOKA_COMMIT > DIR/live; ${held('deploy')}`, 'false']),
    health: inDir(['cat DIR/live']),
    rollback: inDir(['echo $JIDOKA_COMMIT > DIR/live; echo back >> DIR/ran']),
    timeouts: { host: '3s' },
    retry: { attempts: 2, backoff: '100ms' },
  };
  const factory = await inProcesses(s);
  const key = await s.add('Well');
  await until('the release', () => s.lines('deploy')[0]);
  await s.client.drain('host', true);
  await until('the report', async () => (await s.client.hosts()).some((host) => host.draining && host.releasing));
  await factory.start('host', 'second');
  await factory.kill('host', 'SIGTERM');
  await until('two tries of that host', async () => (await finished(s, 'deploy')).length > 2);

  writeFileSync(join(s.dir, 'go-deploy'), '');
  await factory.start('host');
  expect((await s.parks(key, 'release_failed')).text).toContain('It was rolled back.');
  expect(s.lines('ran')).toEqual(['deploy', 'back']);
});

test('a release and a rollback go on where a kill of their host left them', async () => {
  const s = releasing();
  const inDir = (commands: string[]) => commands.map((command) => command.replaceAll('DIR', s.dir));
  const put = 'echo $JIDOKA_COMMIT > DIR/live';
  s.options.project = {
    release: inDir([`touch built; ${put}; ${held('deploy')}`, 'test -e built && echo migrate >> DIR/ran && false']),
    health: inDir(['cat DIR/live']),
    rollback: inDir([`${put}; ${held('back')}`, 'echo unmigrate >> DIR/ran']),
    timeouts: { host: '3s' },
    // The attempts have to outlast the start of a process on a busy machine.
    retry: { attempts: 12, backoff: '100ms' },
  };
  const factory = await inProcesses(s);
  const key = await s.add('Well');

  // This command outlives the host, and is waited for.
  await until('the release', () => s.lines('deploy')[0]);
  await factory.kill('host');
  await factory.start('host');
  writeFileSync(join(s.dir, 'go-deploy'), '');
  // This one dies with the host, and runs again.
  const pid = await until('the rollback', () => s.lines('back')[0]);
  await factory.kill('host');
  process.kill(Number(pid), 'SIGKILL');
  writeFileSync(join(s.dir, 'go-back'), '');
  await factory.start('host');

  expect((await s.parks(key, 'release_failed')).text).toContain('It was rolled back.');
  expect(s.lines('ran')).toEqual(['deploy', 'migrate', 'back', 'back', 'unmigrate']);
});

test.each([
  ['runs again on another host', false],
  ['does not run over a newer commit that a person has put live', true],
])('a release whose host is lost %s', async (_, overtaken) => {
  const s = releasing();
  const hold = 'while [ -d DIR ] && [ ! -e DIR/go ]; do sleep 0.1; done';
  const release = [
    `echo deploy >> DIR/ran; echo $$ > DIR/pid; ${hold}; echo $JIDOKA_COMMIT > DIR/live`,
    'echo migrate >> DIR/ran',
  ];
  s.options.project = {
    release: release.map((command) => command.replaceAll('DIR', s.dir)),
    health: [`cat ${s.dir}/live`],
    timeouts: { host: '3s', health: '5s' },
    retry: { attempts: 12, backoff: '100ms' },
  };
  const factory = await inProcesses(s);
  const key = await s.add('Well');

  const pid = await until('the release', () => s.lines('pid')[0]);
  await factory.lose('host');
  expect(identify(Number(pid))).toBeNull();
  const newer = overtaken && s.repo.push({ 'hotfix.txt': 'By hand.\n' });
  if (newer) writeFileSync(join(s.dir, 'live'), newer);
  writeFileSync(join(s.dir, 'go'), '');
  await factory.start('host', 'second');

  if (newer) expect((await s.parks(key, 'release_failed')).text).toContain('has been put live since');
  else await s.merges(key);
  expect(s.lines('ran')).toEqual(newer ? ['deploy'] : ['deploy', 'deploy', 'migrate']);
  expect(s.lines('live')).toEqual([s.repo.tip()]);
});

test('no rollback runs over what a person has put live', async () => {
  const s = await releasing({}, 'if [ -e DIR/hotfix ]; then cp DIR/hotfix DIR/live; exit 1; fi').up();
  const byHand = s.repo.tip();
  const good = (await s.merges(await s.add('Well'))).mergedCommit;
  writeFileSync(join(s.dir, 'hotfix'), `${byHand} Well\n`);
  const key = await s.add('Overtaken');
  const ask = await s.parks(key, 'release_failed');
  expect(ask.text).toContain(byHand.slice(0, 7));
  expect(s.lines('moves')).toEqual([`release ${good}`, `release ${s.repo.tip()}`]);
});

test('a rollback that was given up does not run before a later release', async () => {
  // The rollback cannot read this commit's charter.
  const s = releasing({ files: { 'jidoka.yaml': 'gate: [\n' } });
  writeFileSync(join(s.dir, 'live'), `${s.repo.tip()} Well\n`);
  s.repo.push({ 'jidoka.yaml': 'gate: ["true"]\n' });
  await s.up();
  const ask = await s.parks(await s.add('Sick'), 'release_failed');
  expect(ask.text).toContain('Nothing was rolled back.');
  await s.merges(await s.add('Mended'));
  expect(s.lines('live')).toEqual([`${s.repo.tip()} Mended`]);
});
