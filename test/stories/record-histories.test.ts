import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import proto from '@temporalio/proto';
import { Worker } from '@temporalio/worker';
import { expect, it, vi } from 'vitest';
import { evaluate, learn, prepareEval } from '../../api/trials.ts';
import { workflowBundle } from '../../workers/worker.ts';
import { ids } from '../../workflows/messages.ts';
import { itemIn, recoverRun } from '../../workflows/migrations/recover.ts';
import { blueprint, filePlan, memberOf, planned, requirement } from '../support/plans.ts';
import { Story, story, until } from '../support/story.ts';

const { version } = createRequire(import.meta.url)('../../package.json');

/** With RECORD_HISTORIES set, it also stores each history that test/histories lacks. */
function recorder(s: Story) {
  const histories: { workflowId: string; history: proto.temporal.api.history.v1.IHistory }[] = [];
  async function record(name: string, workflowId: string) {
    const handle = s.factory.gateway.client.workflow.getHandle(workflowId);
    const history = await until('a history with no task waiting', async () => {
      const fetched = await handle.fetchHistory();
      const last = fetched.events?.findLast((event) => event.workflowTaskScheduledEventAttributes);
      const started = fetched.events?.findLast((event) => event.workflowTaskStartedEventAttributes);
      return Number(started?.eventId) > Number(last?.eventId) && fetched;
    });
    histories.push({ workflowId, history });
    const file = `test/histories/${version}/${name}.pb.gz`;
    if (process.env.RECORD_HISTORIES && !existsSync(file)) {
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, gzipSync(proto.temporal.api.history.v1.History.encode(history).finish()));
    }
  }
  async function recordCard(name: string, key: string) {
    const workflowId = ids.card(s.taskQueue, { project: 'shop', key });
    await record(`card-${name}`, workflowId);
    const { gateway } = s.factory;
    // News may reach the card between the two readings.
    await vi.waitFor(async () => {
      const saved = await recoverRun(gateway.client, { workflowId, runId: '' });
      expect(itemIn(saved)).toEqual(await gateway.state({ project: 'shop', key }));
    }, 30_000);
  }

  async function replay() {
    const errors = [];
    for await (const { error } of Worker.runReplayHistories(
      { workflowBundle: await workflowBundle(s.wiring) },
      histories,
    ))
      errors.push(error);
    expect(errors).toEqual(histories.map(() => undefined));
  }
  return { record, recordCard, replay };
}

it('a history that was just made replays and holds its state, at each kind of wait', async () => {
  const s = await story({
    gate: 'test -f src/repaired.txt',
    project: { autonomy: 'supervised' },
    config: { host: { id: 'host' } },
    script: {
      readiness: ({ nth }) => ({ ready: nth > 1, problem: 'Not yet.' }),
      implement(play) {
        if (play.title === 'Cancelled') return play.hang();
        if (play.nth === 1) return { kind: 'failed', message: 'Boom.' };
        return play.nth === 2
          ? { status: 'needs_input', question: 'Which?' }
          : play.write({ 'src/shared.txt': 'card\n' });
      },
      repair: (play) => play.write({ 'src/repaired.txt': 'x' }),
      review: ({ nth }) => ({
        findings: nth === 1 ? [{ severity: 'major', file: 'src/shared.txt', text: 'Wrong.' }] : [],
      }),
      resolve: (play) => play.write({ 'src/shared.txt': 'both\n' }),
    },
  });
  const { record, recordCard, replay } = recorder(s);

  const key = await s.add('Eventful');
  let ask = await s.asks(key, 'contract');
  await recordCard('at-contract', key);
  await s.approve(key);
  ask = await s.parks(key, 'plan_wrong', ask);
  await recordCard('at-park', key);
  await s.control(key, 'retry');
  ask = await s.asks(key, 'question', ask);
  await recordCard('at-question', key);
  await s.answer(key, 'That one.');
  ask = await s.asks(key, 'merge', ask);
  await recordCard('at-merge', key);
  s.repo.push({ 'src/shared.txt': 'person\n' });
  await s.approve(key);
  ask = await s.asks(key, 'merge', ask);
  await s.approve(key);
  await s.merges(key, ask);
  await recordCard('done', key);

  s.agent.script.readiness = () => ({ ready: true });
  const cancelled = await s.add('Cancelled');
  ask = await s.asks(cancelled, 'contract');
  await s.approve(cancelled);
  await until('the turn', () => s.agent.turns('implement', cancelled)[0]);
  await recordCard('in-a-turn', cancelled);
  await s.client.pause('now');
  await until('the pause', async () => (await s.card(cancelled)).status.startsWith('Paused'));
  await recordCard('paused', cancelled);
  await s.control(cancelled, 'cancel');
  await s.settled(cancelled, ask);
  await recordCard('dropped', cancelled);
  await record('project', ids.project(s.taskQueue, 'shop'));
  await record('landing', ids.landing(s.taskQueue, s.wiring.projects[0].policy.landing));
  await record('fleet', ids.fleet(s.taskQueue));

  await replay();
});

it.runIf(process.env.RECORD_HISTORIES)('so do those of plans, releases and upkeep', async () => {
  const yearly = { cron: '0 6 1 jan *', title: 'Tidy', when: 'true' };
  const chat = { ensureThread: async () => null, ensureDigest: async () => {} };
  const s = new Story({
    config: { host: { id: 'host' } },
    script: {
      plan: () => blueprint([planned('a', [], { scope: ['src/**'] })], [requirement(null)]),
      judge: () => ({ grades: [{ requirement: 'R1', verdict: 'met', evidence: 'It is there.' }] }),
      review: ({ nth }) => ({ findings: nth === 1 ? [{ severity: 'major', file: 'src', text: 'Unsigned.' }] : [] }),
      learn: () => ({ kind: 'output', output: { kind: 'rule', text: 'Sign it.' } }),
    },
  });
  const release = {
    release: ['echo $JIDOKA_COMMIT > "$HOME/live"'],
    health: ['test ! -e "$HOME/sick" && cat "$HOME/live"'],
  };
  s.options.project = {
    ...release,
    chat,
    digest: {},
    autonomy: 'approve-contract',
    timeouts: { health: '5s' },
    routines: { yearly },
    watchdog: { every: '1d' },
  };
  await s.up();
  const { record, recordCard, replay } = recorder(s);
  const { schedule, workflow } = s.client.gateway.client;

  const plan = await filePlan(s);
  const approval = await s.asks(plan, 'contract');
  await recordCard('plan-at-approval', plan);
  writeFileSync(join(s.dir, 'sick'), '');
  await s.approve(plan);
  const member = await until('its card', async () => (await memberOf(s, plan, 'a'))?.key);
  const park = await s.parks(member, 'release_failed');
  await Promise.all([recordCard('plan-building', plan), recordCard('at-failed-release', member)]);
  rmSync(join(s.dir, 'sick'));
  await s.control(member, 'retry');
  await Promise.all([s.merges(member, park), s.merges(plan, approval)]);
  await Promise.all([
    recordCard('plan-done', plan),
    recordCard('released', member),
    record('release', ids.release(s.taskQueue, 'shop')),
  ]);

  s.options.project.autonomy = 'lights-out';
  for (const name of ['digest/shop', 'watchdog/shop', 'routine/shop/yearly']) {
    const handle = schedule.getHandle(`${s.taskQueue}/${name}`);
    await handle.trigger();
    const { workflowId } = await until(
      'the fire',
      async () => (await handle.describe()).info.recentActions[0]?.action.workflow,
    );
    await workflow.getHandle(workflowId).result();
    await record(name.split('/')[0], workflowId);
  }
  await s.up();
  for (const title of ['B', 'C', 'D', 'E', 'F']) {
    if (title === 'C') s.agent.script.review = () => ({ findings: [] });
    await s.merges(await s.add(title));
  }
  await learn(s.client);
  await evaluate(s.client, (await prepareEval(s.client, { names: ['current', 'current'], cards: 1 })).order);
  await Promise.all([
    record('learn', ids.learn(s.taskQueue, 'shop')),
    record('evaluate', ids.evaluate(s.taskQueue, 'shop')),
  ]);
  await replay();
});
