import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, it, onTestFinished, vi } from 'vitest';
import { isRecent } from '../../domain/fleet.ts';
import { FleetStory, fleet } from '../support/fleet-story.ts';
import { ProcessFactory } from '../support/process-factory.ts';
import { git } from '../support/repository.ts';
import { story, until } from '../support/story.ts';

const AGENT = fileURLToPath(new URL('../bench/agent.sh', import.meta.url));

it('a card parks until a host with its labels joins, and a drain moves it on from its pushed work', async () => {
  // A running host sweeps every ten times `timeouts.host`, which this test must not last.
  const s = await fleet({ project: { labels: ['gpu'], autonomy: 'approve-merge', timeouts: { host: '12s' } } });
  await s.host('plain');
  const key = await s.add('Train');
  expect((await s.parks(key, 'no_host')).text).toContain('gpu');

  const first = await s.host('first', { labels: ['gpu'] });
  await s.reaches(key, 'merge');
  await s.host('second', { labels: ['gpu', 'arm'] });
  await s.client.drain('first');
  await s.listed('first', ({ refusing }) => refusing);
  // Its next look at the fleet shows that the host has had the answer to that report.
  const looks = vi.spyOn(first.gateway.fleet, 'host');
  await until('the next look', () => looks.mock.calls.length > 0);
  await s.feedback(key, 'Once more.');
  await until('the fix', () => s.roles().includes('fix'));
  await s.reaches(key, 'merge');
  expect(s.hostsOf(key)).toEqual(['first', 'first', 'first', 'first', 'second', 'second']);

  await first.stop();
  await s.listed('first', ({ alive, interval }) => !alive && interval === 0);
  expect(s.folders('first', 'worktrees')).toHaveLength(1);
  await s.host('first');
  await until('the sweep', () => s.folders('first', 'desks').length + s.folders('first', 'worktrees').length === 0);
  expect(await s.client.hosts()).toMatchObject([{ id: 'first', draining: true }, { id: 'plain' }, { id: 'second' }]);
  await s.approve(key);
  await s.reaches(key, 'done');
});

it('a crowd of cards that ask for a host at once sends few updates at a time, and all are placed', async () => {
  const { gateway } = (await story()).client;
  const service = gateway.client.workflowService;
  const update = service.updateWorkflowExecution.bind(service);
  let [open, most] = [0, 0];
  service.updateWorkflowExecution = ((request: never) => {
    most = Math.max(most, ++open);
    return update(request).finally(() => open--);
  }) as never;
  const need = { project: 'shop', labels: [], prefer: null };
  expect(await Promise.all(Array.from({ length: 40 }, () => gateway.fleet.place(need, null)))).not.toContain(null);
  expect(most).toBeGreaterThan(0);
  expect(most).toBeLessThan(10);
});

it('a full host keeps its cards for longer than a dead one would, and `host.worktrees` bounds its disk', async () => {
  const free = { draft: false, review: false };
  const s: FleetStory = await fleet({
    project: { autonomy: 'approve-merge', teardown: ['echo down >> "$DOWN"'], setup: ['true'] },
    script: {
      draft: (play) => until('the go-ahead', () => free.draft).then(() => play.contract()),
      review: () => until('the go-ahead', () => free.review).then(() => ({ findings: [] })),
    },
  });
  s.options.project = { ...s.options.project, env: { DOWN: join(s.dir, 'down') } };
  await s.host('only', { agents: 1, gates: 1, worktrees: 1 });
  const keys = [await s.add('a'), await s.add('b'), await s.add('c')];
  const { reportedAt } = await s.listed('only', ({ agents }) => agents.busy === 3);
  await s.listed('only', (host) => host.reportedAt > reportedAt + 3000);
  free.draft = true;

  // A card keeps its checkout for a moment after a step, so they are counted only when nothing moves.
  await until('the first review', () => s.roles().includes('review'));
  await s.reports('only', ({ agents }) => agents.busy === 3);
  expect(s.folders('only', 'worktrees'), 'while the others wait for the slot').toHaveLength(1);
  free.review = true;
  for (const key of keys) await s.reaches(key, 'merge');
  keys.push(await s.add('d'));
  await s.reaches(keys[3], 'merge');
  expect(s.folders('only', 'worktrees'), 'while the others wait for a person').toHaveLength(1);

  expect(s.lines('down').length).toBeGreaterThan(0);
  for (const key of keys) await s.approve(key);
  for (const key of keys) expect((await s.reaches(key, 'done')).costUsd).toBe(1);
  expect(s.folders('only', 'worktrees')).toEqual([]);
});

it('the cards that a stopped host had in the merge queue land from another, with their approvals', async () => {
  const s = new FleetStory({ project: { autonomy: 'approve-merge' } });
  s.options.gate = `case $PWD in */first/*) [ ! -e moved ] || sleep 600 ;; esac`;
  await s.up(['control']);
  const first = await s.host('first');
  const keys = [await s.add('a'), await s.add('b'), await s.add('c')];
  for (const key of keys) await s.reaches(key, 'merge');
  s.repo.push({ moved: '' });
  for (const key of keys) await s.approve(key);
  await s.listed('first', ({ gates }) => gates.busy === 3);

  await s.host('second');
  await first.stop();
  for (const key of keys) expect(await s.reaches(key, 'done')).toMatchObject({ host: 'second', costUsd: 1 });
  expect(s.repo.commits()).toBe(5);
});

it('a card that is cancelled as its host merges it and goes away ends as merged', async () => {
  const s = await fleet({ project: { autonomy: 'approve-merge' } });
  const first = await s.host('first');
  const key = await s.add('a');
  await s.reaches(key, 'merge');
  const codeHost = await first.wiring.projects[0].codeHost();
  const { merge } = codeHost;
  vi.spyOn(codeHost, 'merge').mockImplementation(async (request) => {
    await merge(request);
    await s.control(key, 'cancel');
    first.stop();
    await s.listed('first', ({ alive }) => !alive);
    throw new Error('The answer was lost.');
  });
  await s.approve(key);
  await s.parks(key, 'no_host');
  await s.host('second');
  expect(await s.reaches(key, 'done')).toMatchObject({ mergedCommit: s.repo.tip(), host: 'second' });
});

it('a card goes on elsewhere when its host freezes or is destroyed, and one that wakes overwrites nothing', async () => {
  const s = new FleetStory({ project: { autonomy: 'approve-merge' } });
  s.options.project = { ...s.options.project, agent: { kind: 'command', command: ['sh', AGENT, s.dir] } };
  const hosts = new ProcessFactory(s.dir, s.config());
  onTestFinished(() => hosts.close());
  await s.up(['control']);
  const hold = (role: string) => writeFileSync(join(s.dir, `hold-${role}`), '');
  const heldOn = (id: string) => until(`a turn on ${id}`, () => s.lines('held')[0]?.startsWith(join(s.dir, id)));
  const refs = () => git(s.repo.origin, 'for-each-ref', '--format=%(refname) %(objectname)', 'refs/jidoka').split('\n');

  hold('implement');
  await hosts.start('host', 'one');
  const key = await s.add('Travel');
  await Promise.all([heldOn('one'), hosts.start('host', 'two')]);
  process.kill(hosts.pid('one'), 'SIGSTOP');
  await heldOn('two');
  hold('review');
  rmSync(join(s.dir, 'hold-implement'));
  await until('the review', async () => (await s.card(key)).status === 'Reviewing.');
  const [newer] = refs();

  process.kill(hosts.pid('one'), 'SIGCONT');
  await until('the late push', () => refs().length === 2);
  expect(refs()).toContain(newer);

  await until('the review turn', () => s.lines('starts').filter((dir) => dir.includes('/two/')).length >= 2);
  await hosts.lose('two');
  expect(existsSync(join(s.dir, 'two'))).toBe(false);
  rmSync(join(s.dir, 'hold-review'));
  expect(await s.reaches(key, 'merge')).toMatchObject({ host: 'one' });
  expect((await s.details(key)).work?.head).toBe(newer.split(' ')[1]);
  await s.approve(key);
  await s.reaches(key, 'done');
  expect([s.repo.commits(), s.repo.landed(`src/${key}.txt`)]).toEqual([2, 'implement']);
  expect(s.repo.refs().filter((ref) => ref.startsWith('refs/jidoka'))).toEqual([]);
});

it('a host that dies while idle is passed over and shown as lost, and one that is only quiet gets cards', async () => {
  const s = await fleet();
  const hosts = new ProcessFactory(s.dir, s.config());
  onTestFinished(() => hosts.close());
  await Promise.all([hosts.start('host', 'dead'), s.host('quiet')]);
  await s.listed('dead', ({ alive }) => alive);
  await hosts.kill('dead');
  for (const id of ['dead', 'quiet']) await s.listed(id, (host) => host.alive && !isRecent(host, Date.now()));

  expect(await s.client.gateway.fleet.place({ project: 'shop', labels: [], prefer: 'dead' }, null)).toBe('quiet');
  await s.listed('dead', ({ alive }) => !alive);
});

it('an idle host that asks Temporal for no tasks is shown as lost, though no card has looked for it', async () => {
  const s = await fleet();
  await s.host('real');
  await s.client.gateway.fleet.join({ ...(await s.listed('real', () => true)), id: 'gone' });
  await s.listed('gone', ({ silent, alive }) => Boolean(silent) && !alive);
  expect(await s.client.hosts()).toMatchObject([{ alive: false }, { id: 'real', alive: true }]);
});
