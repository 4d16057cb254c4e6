// Builds whose rules differ take over each other's running workflows.
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, it, onTestFinished } from 'vitest';
import { controlRoutine, listRoutines } from '../../api/routines.ts';
import { evaluate, prepareEval } from '../../api/trials.ts';
import { STATE_VERSION } from '../../domain/migrations/versions.ts';
import { ids } from '../../workflows/messages.ts';
import { Build } from '../support/builds.ts';
import type { Play } from '../support/playing-agent.ts';
import { ProcessFactory } from '../support/process-factory.ts';
import { Story, type StoryOptions, until } from '../support/story.ts';

const AGENT = fileURLToPath(new URL('rules-agent.mjs', import.meta.url));

/** A story whose control workers run as processes, so that each can be of another build. */
function apart(options: StoryOptions) {
  const s = new Story(options);
  s.options.config = { ...options.config, artifacts: { kind: 'folder', dir: join(s.dir, 'artifacts') } };
  const config = s.config();
  if (!options.script) config.projects.shop.agent = { kind: 'command', command: [process.execPath, AGENT, s.dir] };
  const parts = new ProcessFactory(s.dir, config, options.env);
  onTestFinished(() => parts.close());
  const hold = (name: string) => writeFileSync(join(s.dir, `hold-${name}`), '');
  const free = (name: string) => rmSync(join(s.dir, `hold-${name}`));
  return { s, parts, hold, free };
}

async function runsOf({ client, taskQueue }: Story) {
  const runs: Record<string, string> = {};
  const query = `TaskQueue = '${taskQueue}' AND ExecutionStatus = 'Running'`;
  for await (const { workflowId } of client.gateway.client.workflow.list({ query })) {
    // The list may still have a workflow that has just closed.
    const { runId, status } = await client.gateway.client.workflow.getHandle(workflowId).describe();
    if (status.name === 'RUNNING') runs[workflowId] = runId;
  }
  return runs;
}

async function laterBuilds(dir: string) {
  const constant = new Build(join(dir, 'constant')).edit('domain/policy.js', /REPAIRS = \d+/, 'REPAIRS = 5');
  const step = constant
    .next(join(dir, 'step'))
    .wrap(
      'domain/card/decide.js',
      'decide',
      `(before, card, now) => {
        const next = before(card, now);
        return next.ask?.kind === 'merge' && !card.gate.audited ? step(next.stage, 'ensureBase') : next;
      }`,
    )
    .edit('domain/card/state.js', 'excused: false,', '$& audited: false,')
    .edit(
      'domain/card/steps.js',
      '...SHARED_STEPS,',
      // The host stays on today's build, so the new step is one that it can run already.
      `$& ensureBase: {
        status: 'Auditing.',
        log: 'audit',
        input: finish.input,
        fold: (card) => ({ ...card, gate: { ...card.gate, audited: true } }),
      },`,
    );

  // A turn's id is made from this field, so a card that lost it would pay for its turn again.
  const renamed = step.next(join(dir, 'renamed'));
  for (const file of ['state', 'turns']) renamed.edit(`domain/work-item/${file}.js`, /\bturnsTaken\b/g, 'turnCount');
  renamed.edit(
    'domain/migrations/versions.js',
    'export const STATE_VERSION',
    `MIGRATIONS.push({ item: ({ spend: { turnsTaken, ...spend }, ...item }) => ({ ...item, spend: { ...spend, turnCount: turnsTaken } }) });
    $&`,
  );
  return Promise.all([constant.bundle(), step.bundle(), renamed.bundle()]);
}

it('cards go on to their merge through a new constant, a new step and a renamed field, and no turn is paid twice', async () => {
  const project = { autonomy: 'approve-merge', timeouts: { host: '10s' } } as const;
  const { s, parts, hold, free } = apart({ gate: '! grep -rq broken src', project });
  const building = laterBuilds(join(s.dir, 'builds'));
  await Promise.all([parts.start('control', 'today'), parts.start('host')]);
  s.client = await parts.connect();
  const turns = (title: string) => s.lines('turns').flatMap((line) => line.split(`${title} `)[1] ?? []);
  const inItsTurn = async (title: string) => {
    hold(title);
    const key = await s.add(title);
    await until(`the turn of ${title}`, () => turns(title).includes('implement'));
    return key;
  };
  const [red, waiting, busy] = await Promise.all([s.add('Red'), s.add('Waiting'), inItsTurn('Busy')]);
  const [park, ask] = await Promise.all([s.parks(red, 'gate_red'), s.asks(waiting, 'merge')]);
  const [constant, step, renamed] = await building;

  await s.feedback(busy, 'Mind the details.');
  await until('the turn starting again', () => turns('Busy').length === 4);
  // A reply in mid-turn changes the card, and the input of its next turn. The turn under way has to keep its own.
  await s.control(busy, 'retry', 10);

  // After a kill, two workers start at once. The turn on the host goes on meanwhile.
  await parts.kill('today');
  await Promise.all(['first', 'second'].map((name) => parts.start('control', name, constant.bin)));
  await s.asks(red, 'merge', park);
  free('Busy');
  await s.asks(busy, 'merge');
  expect((await s.card(waiting)).ask).toEqual(ask);

  // The next build starts while those two still run.
  await parts.start('control', 'third', step.bin);
  await until('the audit', async () => (await s.details(waiting)).story.some(({ text }) => text === 'Auditing.'));
  expect(await s.asks(waiting, 'merge')).toEqual(ask);
  const answered = await inItsTurn('Answered');
  await until('a worker that stands down', () => /does no more work/.test(parts.log('first') + parts.log('second')));
  await Promise.all(['first', 'second'].map((name) => parts.kill(name)));

  // One turn ends and one reply comes while no control worker runs. Then the host goes, with its journal.
  await parts.kill('third');
  free('Answered');
  const run = s.client.gateway.client.workflow.getHandle(ids.card(s.taskQueue, { project: 'shop', key: answered }));
  await until('the result', async () =>
    (await run.describe()).raw.pendingActivities.every(({ activityType }) => activityType.name !== 'turn'),
  );
  const approval = { id: 'queued', askId: ask.id, by: { name: 'ana', via: 'test' } };
  const waitingRun = ids.card(s.taskQueue, { project: 'shop', key: waiting });
  await s.client.gateway.client.workflow.getHandle(waitingRun).signal('approve', approval);
  await parts.lose('host');
  await Promise.all([parts.start('control', 'fourth', renamed.bin), parts.start('host', 'host', renamed.bin)]);
  await s.merges(waiting, ask);
  await s.asks(answered, 'merge');

  // Today's build is the older one by now.
  const runs = await runsOf(s);
  const refusal = new RegExp(`A newer Jidoka wrote .* version ${STATE_VERSION + 1}.* Nothing was changed`);
  await Promise.all([
    expect(parts.start('control', 'old')).rejects.toThrow(refusal),
    expect(parts.start('host', 'old-host')).rejects.toThrow(refusal),
    expect(s.details(waiting)).rejects.toThrow(refusal),
  ]);
  expect(await runsOf(s)).toEqual(runs);

  for (const key of [red, busy, answered]) {
    const merge = await s.asks(key, 'merge');
    await s.approve(key);
    await s.merges(key, merge);
  }
  const usual = ['draft', 'readiness', 'implement', 'review'];
  expect(['Waiting', 'Answered'].map(turns)).toEqual([usual, usual]);
  expect(turns('Busy')).toEqual([...usual.slice(0, 3), 'implement', 'review']);
  expect(turns('Red')).toEqual([...usual.slice(0, 3), ...Array(4).fill('repair'), 'review']);
  const costs = (await s.client.cards()).reduce((sum, card) => sum + card.costUsd, 0);
  const { purse } = await s.client.gateway.project('shop');
  // The day's spend starts again at midnight.
  const sameDay = Math.floor((await s.card(red)).startedAt / 86_400_000) === purse.day;
  // The program that was stopped for the feedback reported no cost.
  expect([costs, sameDay ? purse.spentUsd : costs, s.repo.commits()]).toEqual([5, 5, 5]);
}, 300_000);

/** The host runs in this process. `upgrade` kills the control worker, and starts one whose bundle differs. */
async function upgradable(options: StoryOptions) {
  const { s, parts, ...files } = apart(options);
  await parts.start('control', 'build-0');
  await s.up(['host']);
  const other = new Build(join(s.dir, 'other')).edit('workflow-bundle.js', 'var __TEMPORAL__;', '$& /* other */');
  let count = 0;
  async function upgrade(meanwhile = async () => {}) {
    await parts.kill(`build-${count++}`);
    await meanwhile();
    await parts.start('control', `build-${count}`, count % 2 ? other.bin : undefined);
  }
  return { s, upgrade, ...files };
}

it('a landing, a release and a turn that is cancelled are taken over in mid-step, with payloads encrypted', async () => {
  const held = (name: string) => `touch "$HOME/in-${name}"; while test -e "$HOME/hold-${name}"; do sleep 0.1; done`;
  const { s, upgrade, hold, free } = await upgradable({
    env: { KEY: Buffer.alloc(32, 7).toString('base64') },
    config: { temporal: { encryptionKeyEnv: 'KEY' } },
    gate: held('gate'),
    project: {
      autonomy: 'approve-merge',
      release: [`${held('release')}; echo $JIDOKA_COMMIT | tee -a "$HOME/releases" > "$HOME/live"`],
      health: ['cat "$HOME/live"'],
    },
    script: {
      implement(play) {
        if (play.title !== 'Cancelled') return play.write({ [play.ownFile]: 'made' });
        play.request.spent({ costUsd: 2 });
        return play.hang();
      },
    },
  });
  const reached = (name: string) => until(`the ${name}`, () => readdirSync(s.dir).includes(`in-${name}`));
  const [released, landing, cancelled] = await Promise.all(
    ['Released', 'Landing', 'Cancelled'].map((title) => s.add(title)),
  );
  const asks = await Promise.all([s.asks(released, 'merge'), s.asks(landing, 'merge')]);
  hold('release');
  await s.approve(released);
  await reached('release');
  hold('gate');
  rmSync(join(s.dir, 'in-gate'));
  await s.approve(landing);
  await reached('gate');
  await s.hasSpent(cancelled, 2);

  await upgrade();
  await s.control(cancelled, 'cancel');
  expect(await s.settled(cancelled)).toMatchObject({ stage: 'dropped', costUsd: 2.5 });
  free('release');
  const first = await s.merges(released, asks[0]);
  free('gate');
  const second = await s.merges(landing, asks[1]);
  expect([s.lines('releases'), s.repo.commits()]).toEqual([[first.mergedCommit, second.mergedCommit], 3]);

  // And back again, with a request to cancel a workflow that the old run never saw.
  const unwanted = await s.add('Unwanted');
  const ask = await s.asks(unwanted, 'merge');
  const { workflow } = s.client.gateway.client;
  await upgrade(
    async () => void (await workflow.getHandle(ids.card(s.taskQueue, { project: 'shop', key: unwanted })).cancel()),
  );
  expect(await s.settled(unwanted, ask)).toMatchObject({
    stage: 'dropped',
    status: expect.stringContaining('cancelled'),
  });
  expect(await s.client.gateway.state({ project: 'shop', key: landing })).toMatchObject({ display: { stage: 'done' } });
}, 300_000);

it('a comparison and a routine that learns are taken over in their turns, and pay for none twice', async () => {
  const gates: (() => void)[] = [];
  let holding = false;
  const held =
    <T>(output: (play: Play) => T) =>
    async (play: Play) => {
      if (holding) await new Promise<void>((resolve) => gates.push(resolve));
      return output(play);
    };
  const { s, upgrade } = await upgradable({
    project: { budget: { turnUsd: 1 }, routines: { study: { cron: '0 6 1 jan *', learn: true } } },
    script: {
      review: held(({ nth, title }) => ({
        findings: nth === 1 && title < 'C' ? [{ severity: 'major', file: 'src', text: 'Unsigned.' }] : [],
      })),
      learn: held(() => ({ kind: 'output', output: { kind: 'factory', text: 'Sign it.' } })),
    },
  });
  for (const key of await Promise.all(['A', 'B'].map((title) => s.add(title)))) await s.merges(key);
  const past = s.roles().length;
  const spent = async () => (await s.client.gateway.project('shop')).purse.funds.find(({ name }) => name === 'upkeep');

  holding = true;
  const comparing = evaluate(
    s.client,
    (await prepareEval(s.client, { names: ['current', 'current'], cards: 1 })).order,
  );
  await controlRoutine(s.client, { name: 'study' }, 'run');
  await until('both reviews and the lesson', () => gates.length === 3);
  const before = await runsOf(s);
  await upgrade();
  holding = false;
  for (const open of gates) open();

  expect(await comparing).toMatchObject({
    skipped: [],
    totals: [
      { green: 1, costUsd: 0.5 },
      { green: 1, costUsd: 0.5 },
    ],
  });
  const last = await until('the routine', async () => (await listRoutines(s.client))[0].last);
  expect(last.text).toContain('Studied 1 topic for $0.25.');
  expect(s.roles().slice(past).sort()).toEqual(['implement', 'implement', 'learn', 'review', 'review']);
  expect((await spent()).spentUsd).toBe(1.25);
  const { workflow } = s.client.gateway.client;
  for (const [id, runId] of Object.entries(before))
    expect([id, (await workflow.getHandle(id, runId).describe()).status.name]).toEqual([id, 'TERMINATED']);
}, 300_000);
