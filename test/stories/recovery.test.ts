// What a rename, a lost workflow or a damaged file must not cause.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, renameSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { allRecords, receiptOf } from '../../api/records.ts';
import { checkConfig } from '../../config/load.ts';
import { diagnoseArtifacts } from '../../domain/overview/damaged.ts';
import { onDamage } from '../../domain/overview/records.ts';
import { recordRef } from '../../domain/work-item/names.ts';
import { wire } from '../../workers/projects.ts';
import { ids } from '../../workflows/messages.ts';
import { githubStory } from '../github/story.ts';
import { serve } from '../support/api.ts';
import { findChromium, launch, openBoard } from '../support/browser.ts';
import type { Script } from '../support/playing-agent.ts';
import { git } from '../support/repository.ts';
import { Story, story, until } from '../support/story.ts';

const APPENDS: Script = {
  implement: (play) =>
    play.write({ 'src/shared.txt': `${readFileSync(join(play.request.cwd, 'src/shared.txt'), 'utf8')}added\n` }),
};
const TEXT = '# One\n\nPlease.\n';
const write = (s: Story, text: string, file = 'cards/one.md') => writeFileSync(join(s.dir, file), text);
const shows = (s: Story, text: string) => until(text, () => s.lines('cards/one.md').join().includes(text));

function rename(s: Story, name: string, taskQueue = s.taskQueue) {
  const config = Story.prototype.config.call(s);
  const projects = { [name]: { ...config.projects.shop } };
  s.config = () => ({ ...config, temporal: { ...config.temporal, taskQueue }, projects });
  return projects[name];
}

/** Another task queue has no workflow for the card, as when retention has passed. To delete one takes up to a minute. */
async function forget(s: Story) {
  await until('its workflow closing', async () => (await s.client.gateway.countRunning('shop')) === 0);
  rename(s, 'shop', `${s.taskQueue}-later`);
  await s.up();
}

const chromium = findChromium();

async function board(s: Story, view = '') {
  const browser = await launch(chromium);
  onTestFinished(() => browser.close());
  return openBoard(browser, (await (await serve(s)).signInLink('ana')).replace('#', `${view}#`));
}

it('a card that is parked after its merge is not built again when every name has changed and the state is lost', async () => {
  const s = new Story({ script: APPENDS });
  const live = join(s.dir, 'live');
  const release = [`test -e ${live}.ok`, `echo $JIDOKA_COMMIT > ${live}`];
  s.options.project = { release, health: [`cat ${live}`], timeouts: { health: '5s' } };
  await s.up();
  write(s, TEXT);
  await s.parks('one', 'release_failed');
  await shows(s, 'in_staging');
  const [commit, turns] = [s.repo.tip(), s.roles()];
  await s.factory.stop();

  rmSync(join(s.dir, 'state'), { recursive: true });
  renameSync(join(s.dir, 'cards'), join(s.dir, 'moved'));
  write(s, readFileSync(join(s.dir, 'moved/one.md'), 'utf8').replace('Please.', 'Now.'), 'moved/one.md');
  const moved = { repo: `file://${s.repo.origin}`, tracker: { kind: 'files', dir: 'moved' } };
  Object.assign(rename(s, 'store', `${s.taskQueue}-new`), moved);
  await s.up();
  const ask = await s.parks('one', 'release_failed');
  expect(ask.text).toContain('An earlier run merged it');

  writeFileSync(`${live}.ok`, '');
  await s.control('one', 'retry');
  expect(await s.merges('one', ask)).toMatchObject({ mergedCommit: commit, costUsd: 0 });
  expect([s.repo.tip(), s.roles(), s.lines('live')]).toEqual([commit, turns, [commit]]);
  expect((await s.client.projects())[0].purse.reservations).toEqual([]);
});

it('a card past retention answers from its record, and is built again only once its merge is reverted', async () => {
  const s = await story({ script: APPENDS });
  write(s, TEXT);
  const merged = await s.merges('one');
  await forget(s);
  expect(await s.card('one')).toEqual({ ...merged, host: null, changedAt: expect.any(Number) });
  expect((await s.details('one')).story.length).toBeGreaterThan(5);
  expect(await s.client.diff({ key: 'one' })).toContain('+added');
  expect(await s.reply('one', { kind: 'approve' })).toMatchObject({ status: 'refused' });

  if (chromium) await (await board(s, '?view=card&key=one&tab=diff')).page.getByText('added').first().waitFor();

  write(s, '');
  const passes = vi.spyOn(await s.wiring.projects[0].tracker(), 'list');
  await until('two passes', () => passes.mock.calls.length > 1);
  write(s, TEXT);
  await shows(s, 'Jidoka: done');
  expect((await s.card('one')).life).toBe(merged.life);

  git(s.repo.clone, 'pull', 'origin', 'main');
  git(s.repo.clone, 'revert', '--no-edit', 'HEAD');
  git(s.repo.clone, 'push', 'origin', 'main');
  write(s, TEXT);
  await until('a new run', async () => (await s.card('one')).life !== merged.life);
  const again = await s.merges('one');
  expect(s.repo.landed('src/shared.txt')).toBe('one\nadded');

  // Its project's new name finds it too.
  rename(s, 'store');
  await s.up();
  expect(await s.card('one')).toMatchObject({ project: 'store', life: again.life });
  expect((await receiptOf(s.client, { key: 'one' })).statement.predicate.card.run).toBe(again.life);
  await s.client.pause('soon');
  expect((await s.reply('one', { kind: 'feedback', text: 'More.' })).text).toContain('follow-up');
});

it('a card that 0.1.0 landed is not built again under a new name, in a new folder and with its ending lost', async () => {
  const s = new Story();
  rmSync(s.repo.origin, { recursive: true });
  const parts = ['origin.git', 'cards/merged-*', 'state/artifacts'];
  const fixture = resolve('test/fixtures/factory-0.1.0.tgz');
  execFileSync('tar', ['-xzf', fixture, '--no-same-owner', '--wildcards', ...parts], { cwd: s.dir });
  const [name] = readdirSync(join(s.dir, 'cards'));
  write(s, readFileSync(join(s.dir, 'cards', name), 'utf8').replace(/<!--.*-->/s, ''), `cards/${name}`);
  rename(s, 'store');
  await s.up();
  const key = await s.firstKey();
  // The record has the address that the card had where the fixture was made.
  const ask = await s.parks(key, 'maybe_landed');
  expect(ask.text).toContain('same key and text');
  await s.approve(key);
  expect([(await s.merges(key, ask)).mergedCommit, s.roles()]).toEqual([s.repo.tip(), []]);
  expect(await s.client.diff({ key })).toContain('+implement');
});

it('an issue that GitHub landed by a rebase is known by its receipt, and a person says whether it is the same', async () => {
  const { s, github, file } = await githubStory({ project: { codeHost: { kind: 'github', method: 'rebase' } } });
  await s.up();
  const key = file('One');
  const { mergedCommit } = await s.merges(key);
  expect(git(s.repo.origin, 'log', 'main')).not.toContain('Jidoka-Card');
  await forget(s);
  rmSync(join(s.dir, 'state/artifacts'), { recursive: true });
  const turns = s.roles();

  github.issues.setState(Number(key), 'open');
  github.issues.label(Number(key), 'jidoka');
  const ask = await s.parks(key, 'maybe_landed');
  await s.approve(key);
  expect([(await s.merges(key, ask)).mergedCommit, s.roles()]).toEqual([mergedCommit, turns]);
});

it('a rename is refused while cards are open, and of two factories with the same card only one lands it', async () => {
  const s = await story({ script: APPENDS, project: { autonomy: 'approve-merge' } });
  write(s, TEXT);
  const ask = await s.asks('one', 'merge');
  await s.firstKey();
  rename(s, 'store');
  const saved = await wire(checkConfig(s.config(), join(s.dir, 'temporal.config.ts'), s.wiring.config.env));
  await expect(s.factory.reconfigure(saved)).rejects.toThrow(/`one`.*name back to `shop`/s);
  rename(s, 'shop', `${s.taskQueue}-new`);
  await expect(s.up()).rejects.toThrow(`taskQueue\` back to \`${s.taskQueue}\``);
  rename(s, 'shop');
  await s.up();

  const twin = new Story({ script: APPENDS, project: { autonomy: 'approve-merge', repo: s.repo.origin } });
  write(twin, TEXT);
  const twinAsk = await (await twin.up()).asks('one', 'merge');
  await s.approve('one');
  const { mergedCommit } = await s.merges('one', ask);
  await twin.approve('one');
  expect(await twin.merges('one', twinAsk)).toMatchObject({ mergedCommit });
  expect([s.repo.tip(), s.agent.turns('implement').length]).toEqual([mergedCommit, 1]);
});

it('a card merges although every file of its host was cut off, and a damaged record is named', async () => {
  const s = await story({ project: { autonomy: 'approve-merge', timeouts: { host: '3s' } } });
  const key = await s.add('One');
  const ask = await s.asks(key, 'merge');
  await s.factory.stop();
  execFileSync(
    'find',
    [
      'state/host',
      '-type',
      'f',
      '-size',
      '+0',
      '-exec',
      'chmod',
      'u+w',
      '{}',
      '+',
      '-exec',
      'truncate',
      '-s',
      '-3',
      '{}',
      '+',
    ],
    { cwd: s.dir },
  );
  await s.up();
  await s.approve(key);
  const card = await s.merges(key, ask);
  expect(s.roles()).toEqual(['draft', 'readiness', 'implement', 'review']);

  const ref = recordRef(card, card.life);
  await until('its workflow closing', async () => !(await s.client.gateway.look(card)).running);
  truncateSync(join(s.dir, 'state/artifacts', ref), 100);
  const warnings: string[] = [];
  onDamage(s.client.artifacts, (text) => warnings.push(text));
  expect([await allRecords(s.client), warnings]).toEqual([[], [expect.stringContaining(ref)]]);
  expect(await diagnoseArtifacts(s.client.artifacts)).toMatchObject([{ text: expect.stringContaining(ref) }]);
  expect((await s.details(key)).outcome).toMatchObject({ commit: card.mergedCommit });
  await forget(s);
  await expect(s.card(key)).rejects.toThrow(ref);
});

it('a workflow whose task keeps failing shows as stuck, with the cause', async () => {
  const s = await story({ project: { autonomy: 'approve-contract' } });
  const key = await s.add('One');
  await s.asks(key, 'contract');
  // No rule expects settings with half a policy.
  const settings = { policy: { budget: null }, epoch: Number.MAX_SAFE_INTEGER, paused: 'no' };
  await s.client.gateway.inform({ project: 'shop', key }, [
    { kind: 'settings', settings } as never,
    { kind: 'source', source: { title: 'Two', body: '', blockedBy: null } } as never,
  ]);

  const stuck = {
    ask: null,
    status: expect.stringMatching(/^Stuck.*Cannot read properties/),
    stuck: expect.any(String),
  };
  await expect.poll(() => s.card(key)).toMatchObject(stuck);
  expect(await s.reply(key, { kind: 'approve' })).toMatchObject({
    status: 'refused',
    text: expect.stringContaining('Stuck'),
  });
  await expect.poll(() => s.client.cards()).toMatchObject([stuck]);

  const { workflow } = s.client.gateway.client;
  await workflow.getHandle(ids.project(s.taskQueue, 'shop')).signal('settle', null);
  await expect.poll(async () => (await s.client.projects())[0].alarms.join()).toContain('`project` workflow is stuck');
  if (chromium) {
    const { page } = await board(s);
    await page.getByText(`${key} is stuck: Cannot read properties`).waitFor();
  }
  for (const id of [ids.card(s.taskQueue, { project: 'shop', key }), ids.project(s.taskQueue, 'shop')])
    await workflow.getHandle(id).terminate();
});

it('a card is not listed as dropped while a list lacks the run that has taken its place', async () => {
  const s = await story({ project: { autonomy: 'supervised' } });
  const key = await s.add('Taken over');
  await s.asks(key, 'contract');
  await s.up(['host']);
  const { gateway } = s.client;
  const workflowId = ids.card(s.taskQueue, { project: 'shop', key });
  const { memo } = await gateway.client.workflow.getHandle(workflowId).describe();
  const replacing = { workflowId, taskQueue: 'nobody', memo, workflowIdConflictPolicy: 'TERMINATE_EXISTING' } as const;
  const next = await gateway.client.workflow.start('card', replacing);

  // The new run lacks the factory's search attributes, so no list has it.
  const terminated = () => gateway.list('shop', "ExecutionStatus = 'Terminated'");
  const card = await until('the old run in the list', async () => (await terminated())[0]);
  expect(card).toMatchObject({ running: true, view: { stage: 'needs_details' } });
  await next.terminate();
  expect(await terminated()).toMatchObject([{ running: false, view: { stage: 'dropped' } }]);
});
