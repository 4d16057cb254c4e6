// What a release has stored has to open in every later one.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { expect, it } from 'vitest';
import { listFindings } from '../../api/findings.ts';
import { allRecords, receiptOf } from '../../api/records.ts';
import { listRoutines } from '../../api/routines.ts';
import { rulesOf } from '../../domain/card-or-plan.ts';
import { migrate, migrateRecord } from '../../domain/migrations/migrate.ts';
import { startFactory } from '../../workers/factory.ts';
import { Upgrade } from '../../workers/temporal/upgrade.ts';
import { ids } from '../../workflows/messages.ts';
import { recoverRun } from '../../workflows/migrations/recover.ts';
import { BUILDERS, blueprint, filePlan, memberOf, planned } from '../support/plans.ts';
import { standalone } from '../support/standalone.ts';
import { type Story, until } from '../support/story.ts';

const FIXTURES = resolve('test/fixtures');
const PARTS = ['state', 'cards', 'origin.git'];
const { version } = createRequire(import.meta.url)('../../package.json');
const fixtures = (kind: string) => readdirSync(FIXTURES).filter((name) => name.startsWith(`${kind}-`));
const current = (kind: string) => join(FIXTURES, `${kind}-${version}.tgz`);
const missing = (kind: string) => process.env.RECORD_HISTORIES && !existsSync(current(kind));

const WITH_A_NIT = { script: { review: () => ({ findings: [{ severity: 'nit', file: 'src', text: 'A nit.' }] }) } };

function pack(s: Story, kind: string, more: string[] = []) {
  const without = ['hooks', 'server.log', 'temporal.db-shm'].map((name) => `--exclude=${name}`);
  execFileSync('tar', ['-czf', current(kind), ...without, ...more, ...PARTS], { cwd: s.dir });
}

function unpack(s: Story, name: string) {
  for (const part of PARTS) rmSync(join(s.dir, part), { recursive: true, force: true });
  execFileSync('tar', ['-xzf', join(FIXTURES, name), '--no-same-owner'], { cwd: s.dir });
}

it.runIf(missing('factory'))("stores this version's state folder, cards and receipts", async () => {
  const s = await standalone(WITH_A_NIT);
  await s.up();
  const merged = await s.add('Merged');
  const ask = await s.asks(merged, 'merge');
  await s.approve(merged);
  await s.merges(merged, ask);
  await s.asks(await s.add('Waiting'), 'merge');
  await s.factory.stop();
  pack(s, 'factory');
});

it.each(fixtures('factory'))(
  'the state folder, cards and receipts of %s open whole, and its waiting card merges',
  async (name) => {
    const s = await standalone(WITH_A_NIT);
    unpack(s, name);
    await s.up();

    const [merged, waiting] = await allRecords(s.client);
    expect([merged.source.title, merged.stage, waiting.source.title]).toEqual(['Merged', 'done', 'Waiting']);
    expect(await listFindings(s.client)).toMatchObject([{ key: merged.key, text: 'A nit.' }]);
    const ask = await s.asks(waiting.key, 'merge');
    await s.approve(waiting.key);
    await s.merges(waiting.key, ask);
    expect(s.roles()).toEqual([]);
    expect(readFileSync(join(s.dir, 'cards', `${waiting.key}.md`), 'utf8')).toContain('Merged as');

    const { signer } = await receiptOf(s.client, await s.card(waiting.key));
    const verify = [
      resolve('dist/cli/main.js'),
      'receipt',
      `${merged.outcome?.commit}^..main`,
      '--verify',
      '--key',
      signer,
    ];
    expect(execFileSync(process.execPath, verify, { cwd: s.repo.origin, encoding: 'utf8' })).toContain('2 commits');
  },
);

/** Its gate, its release and the turns of two cards each go on only while no file holds them. */
async function busy() {
  const s = await standalone();
  const at = (name: string) => join(s.dir, name);
  const held = (name: string) => `touch ${at(`in-${name}`)}; while test -e ${at(`hold-${name}`)}; do sleep 0.1; done`;
  s.options.project = {
    autonomy: 'supervised',
    gate: [`${held('gate')}; ! grep -rq broken src`],
    release: [`${held('release')}; echo $JIDOKA_COMMIT > ${at('live')}`],
    health: [`test ! -e ${at('sick')} && cat ${at('live')}`],
    timeouts: { health: '5s', host: '10s' },
    routines: { yearly: { cron: '0 6 1 jan *', title: 'Tidy', when: 'false' } },
  };
  s.agent.script = {
    plan: () => blueprint([planned('a'), planned('b', ['a'])]),
    draft: (play) =>
      play.title === 'Question' && !play.request.prompt.includes('Green.')
        ? play.contract({ questions: ['Which colour?'] })
        : BUILDERS.draft(play),
    async implement(play) {
      await until('leave to go on', () => !existsSync(at(`hold-${play.title}`)), 600);
      return play.write({ [`src/${play.title}.txt`]: play.title === 'Red' ? 'broken' : 'made' });
    },
    repair: (play) => play.write({ 'src/Red.txt': existsSync(at('mend')) ? 'made' : `broken ${play.nth}` }),
  };
  return Object.assign(s, { at, touch: (name: string) => writeFileSync(at(name), '') });
}

it.runIf(missing('killed'))(
  "stores this version's state folder as a kill leaves it, with work in every wait and in mid-step",
  async () => {
    const s = await (await busy()).up(['server']);
    const host = await startFactory(s.wiring, ['host']);
    const control = await startFactory(s.wiring, ['control']);
    const keys: Record<string, string> = {};
    async function add(title: string, ...approvals: ('contract' | 'merge')[]) {
      keys[title] = await s.add(title);
      let ask: Awaited<ReturnType<typeof s.asks>>;
      for (const kind of approvals) {
        ask = await s.asks(keys[title], kind, ask);
        await s.approve(keys[title]);
      }
      return ask;
    }
    const reaches = async (title: string, ...approvals: ('contract' | 'merge')[]) => {
      const ask = await add(title, ...approvals);
      await s.settled(keys[title], ask);
    };

    await reaches('Done', 'contract', 'merge');
    s.touch('sick');
    await reaches('Unwell', 'contract', 'merge');
    rmSync(s.at('sick'));
    await Promise.all(['Contract', 'Question', 'Paused'].map((title) => reaches(title)));
    await Promise.all(['Red', 'Merge', 'Replied', 'Landing', 'Behind'].map((title) => reaches(title, 'contract')));
    await s.control(keys.Paused, 'pause');
    await s.approve(keys.Paused);
    keys.Plan = await filePlan(s);
    await s.asks(keys.Plan, 'contract');
    await s.approve(keys.Plan);
    await s.asks(
      await until('its card', async () => (await memberOf(s, keys.Plan, 'a').catch(() => null))?.key),
      'merge',
    );

    s.touch('hold-release');
    rmSync(s.at('in-release'));
    await add('Releasing', 'contract', 'merge');
    await until('the release', () => existsSync(s.at('in-release')));
    for (const title of ['Answered', 'Journaled']) {
      s.touch(`hold-${title}`);
      await add(title, 'contract');
      await until('its turn', () => s.agent.turns('implement', keys[title])[0]);
    }
    s.touch('hold-gate');
    rmSync(s.at('in-gate'));
    await s.approve(keys.Landing);
    await until('the landing', () => existsSync(s.at('in-gate')));
    await s.approve(keys.Behind);
    await until('the queue', async () => (await s.client.projects())[0].queue.length === 2);
    const { workflow, schedule } = s.client.gateway.client;
    await schedule.getHandle(ids.routine('jidoka', 'shop', 'yearly')).pause('Not this year.');

    // Temporal has the result of one turn, which no workflow has seen. Only the host's journal has that of the other.
    await control.stop();
    rmSync(s.at('hold-Answered'));
    const answered = workflow.getHandle(ids.card('jidoka', { project: 'shop', key: keys.Answered }));
    const inTurn = async () =>
      (await answered.describe()).raw.pendingActivities.some((a) => a.activityType.name === 'turn');
    await until('the result', async () => !(await inTurn()));
    expect((await s.reply(keys.Replied, { kind: 'approve' })).status).toBe('queued');
    const { purse } = await s.client.gateway.project('shop');
    writeFileSync(s.at('before.json'), JSON.stringify({ cards: await s.client.cards(), purse }));
    await s.factory.stop();
    rmSync(s.at('hold-Journaled'));
    const workspaces = s.at('state/host/desks');
    const journal = join(
      workspaces,
      readdirSync(workspaces).find((name) => name.startsWith('journaled')) ?? '',
      'turn.json',
    );
    await until('the journal', () => JSON.parse(readFileSync(journal, 'utf8')).result);
    // Checkouts and mirrors are made again, and they name the folder that they were made in.
    pack(s, 'killed', ['--exclude=worktrees', '--exclude=mirrors', 'live', 'before.json']);
    for (const name of ['gate', 'release']) rmSync(s.at(`hold-${name}`));
    await host.stop();
  },
  600_000,
);

it.each(fixtures('killed'))(
  'all that was waiting or under way in %s goes on to its end, under the same asks and with no turn paid twice',
  async (name) => {
    const s = await busy();
    unpack(s, name);
    const before = JSON.parse(readFileSync(s.at('before.json'), 'utf8'));
    const was = (title: string) => before.cards.find((card) => card.title === title);
    const key = (title: string) => was(title).key;
    const summary = ({ title, stage, ask, costUsd, life }) => [title, stage, ask?.id, ask?.reason, costUsd, life];

    // The first start is killed when it has ended the old runs, and no worker has begun the new ones.
    await s.up(['server']);
    const killed = new Upgrade(s.factory.gateway, 'another', s.client.artifacts);
    await killed.start();
    await killed.stop();
    const project = { workflowId: ids.project('jidoka', 'shop'), runId: '' };
    expect(await recoverRun(s.client.gateway.client, project)).toMatchObject({ state: { ledger: before.purse } });
    const formerQueue = (await s.client.gateway.project('shop')).settings.policy.landing;

    await s.up();
    // What was under way ends by itself. The release of a later card lets the one whose release failed go.
    for (const title of ['Releasing', 'Unwell', 'Landing', 'Behind', 'Replied'])
      await s.merges(key(title), was(title).ask);
    for (const title of ['Answered', 'Journaled']) {
      await s.asks(key(title), 'merge');
      expect([s.roles(key(title)), (await s.card(key(title))).costUsd]).toEqual([['review'], 1]);
    }
    expect(s.roles()).toEqual(['review', 'review']);
    const queue = (name: string) => ({ workflowId: ids.landing('jidoka', name), runId: '' });
    const today = queue(s.wiring.projects[0].policy.landing);
    expect(await recoverRun(s.client.gateway.client, queue(formerQueue)), 'the queue under its old id').toMatchObject({
      state: { queue: { entries: [] }, moved: { shop: { to: today.workflowId, owed: false } } },
    });
    for (const title of ['Contract', 'Question', 'Paused', 'Red', 'Merge', 'A shop', 'a']) {
      expect(summary(await s.card(key(title)))).toEqual(summary(was(title)));
      expect((await s.details(key(title))).runId).toBe(was(title).life);
    }
    expect(await listRoutines(s.client)).toMatchObject([{ name: 'yearly', paused: 'Not this year.' }]);

    // After a restart of the same build, the new runs replay as any other.
    await s.up();
    s.touch('mend');
    const replies = {
      Question: { kind: 'answer', text: 'Green.' },
      Paused: { kind: 'control', action: 'resume' },
      Red: { kind: 'control', action: 'retry' },
      Merge: { kind: 'approve' },
    } as const;
    for (const [title, intent] of Object.entries(replies))
      expect(await s.reply(key(title), intent, was(title).ask?.id)).toMatchObject({ status: 'accepted' });
    await until(
      'every merge',
      async () => {
        const open = (await s.client.cards()).filter(({ stage }) => stage !== 'done');
        for (const { key, ask } of open)
          if (ask && ask.kind !== 'park') await s.reply(key, { kind: 'approve' }, ask.id);
        return open.length === 0;
      },
      200,
    );
    const implemented = s.agent.turns('implement').map(({ card }) => card.title);
    expect(implemented.sort()).toEqual(['Contract', 'Paused', 'Question', 'b']);
    // One for the beginning and one for the plan's second card, and none for the plan itself.
    expect(s.repo.commits()).toBe(before.cards.length + 1);
  },
  300_000,
);

it.each(fixtures('killed'))(
  'the records of %s open whole, and as a state each still asks what it asked',
  async (name) => {
    const s = await busy();
    unpack(s, name);
    const folder = s.at('state/artifacts');
    const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) =>
      file.endsWith('record.json'),
    );
    const stored = files.map((file) => JSON.parse(readFileSync(join(folder, file), 'utf8')));
    expect(stored.filter(({ plan }) => plan)).toHaveLength(1);
    for (const old of stored) {
      const { story, turns, asked, votes, contract, verdict, guidance, source, stage, ask } = old;
      expect(migrateRecord(old)).toMatchObject({
        story,
        turns,
        asked,
        votes,
        contract,
        verdict,
        guidance,
        source,
        stage,
        ask,
      });
      if (old.version > 1 || !ask) continue;
      // 0.1.0 carried this same shape from one run to the next.
      const { item } = migrate({ version: 1, type: 'card', state: { card: old, inbox: [] } }, old.key).state;
      const next = rulesOf(item).decide(item, Date.now());
      expect([next.ask?.kind, next.ask?.reason]).toEqual([ask.kind, ask.reason]);
    }
  },
);
