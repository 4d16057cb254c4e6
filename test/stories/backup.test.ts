import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { allRecords, receiptOf } from '../../api/records.ts';
import { recordRef } from '../../domain/work-item/names.ts';
import { backUp, restore } from '../../workers/backup.ts';
import { FakeSlack } from '../slack/fake.ts';
import { git } from '../support/repository.ts';
import { standalone } from '../support/standalone.ts';
import { until } from '../support/story.ts';

it('a backup of a running factory brings back its open cards, keys and artifacts on an empty disk', async () => {
  const s = await standalone();
  s.options.config.artifacts = { kind: 'folder', dir: 'elsewhere' };
  await s.up();
  const at = (name: string) => join(s.dir, name);
  const [merged, waiting, later] = [await s.add('Merged'), await s.add('Waiting'), await s.add('Later')];
  const last = await s.asks(later, 'merge');
  const [first, ask] = [await s.asks(merged, 'merge'), await s.asks(waiting, 'merge')];
  await s.approve(merged);
  const { signer } = await receiptOf(s.client, await s.merges(merged, first));
  const { config } = s.wiring;

  await s.client.artifacts.put('access/tokens/revoked-later.json', '{}');
  mkdirSync(at('state/host/services/postgres-17'), { recursive: true });
  writeFileSync(at('state/api-token'), 'leaked');
  await backUp(config, at('backup.tgz'));
  writeFileSync(at('state/api-token'), 'new');
  await s.approve(later);
  const { mergedCommit, life } = await s.merges(later, last);
  expect(statSync(at('backup.tgz')).mode & 0o777).toBe(0o600);
  await expect(backUp(config, at('backup.tgz'))).rejects.toThrow('exists already');
  await expect(restore(config, at('backup.tgz'))).rejects.toThrow('Stop it first');
  await s.factory.stop();

  const whole = readFileSync(at('backup.tgz'));
  for (const bytes of [whole.subarray(0, whole.length >> 1), whole.subarray(0, -6), 'No archive.', '']) {
    writeFileSync(at('bad.tgz'), bytes);
    await expect(restore(config, at('bad.tgz'))).rejects.toThrow('Nothing has changed.');
  }
  const { replaced } = await restore(config, at('backup.tgz'));
  expect(existsSync(join(replaced, 'temporal/temporal.db'))).toBe(true);
  expect(readFileSync(at('state/api-token'), 'utf8')).toBe('new');
  const record = recordRef({ project: 'shop', key: later }, life);
  expect(readFileSync(join(replaced, 'artifacts', record), 'utf8')).toContain(mergedCommit);

  for (const name of ['state', 'elsewhere']) rmSync(at(name), { recursive: true });
  expect((await restore(config, at('backup.tgz'))).replaced).toBeNull();
  expect(statSync(at('state/temporal/key.json')).mode & 0o777).toBe(0o600);
  expect(existsSync(at('state/host/services')), 'a template is made again').toBe(false);
  expect(existsSync(at('state/api-token'))).toBe(false);
  const turns = s.roles().length;
  await s.up();
  expect(await s.merges(later, last), 'a card that merged after the backup').toMatchObject({ mergedCommit });
  expect(await s.client.artifacts.list('access/')).toEqual([]);
  expect((await allRecords(s.client)).map(({ key }) => key)).toContain(merged);
  expect(await s.reply(waiting, { kind: 'approve' }, ask.id)).toMatchObject({ status: 'accepted' });
  expect((await receiptOf(s.client, await s.merges(waiting, ask))).signer).toBe(signer);
  expect([s.roles().length, s.repo.commits()]).toEqual([turns, 4]);
});

it('a card that was at its gate in the backup, and has merged since, ends as that merge', async () => {
  const s = await standalone({ project: { timeouts: { host: '3s' } } });
  const [hold, backup] = [join(s.dir, 'hold'), join(s.dir, 'backup.tgz')];
  s.options.gate = `while [ -e ${hold} ]; do sleep 0.05; done`;
  writeFileSync(hold, '');
  await s.up();
  const key = await s.add('Change');
  await until('its gate', s.gateRuns);
  await backUp(s.wiring.config, backup);
  const open = readFileSync(join(s.dir, `cards/${key}.md`));
  rmSync(hold);
  const { mergedCommit } = await s.merges(key);
  await s.factory.stop();

  await restore(s.wiring.config, backup);
  // As when the card files come from a backup too.
  writeFileSync(join(s.dir, `cards/${key}.md`), open);
  await s.up();
  expect([(await s.merges(key)).mergedCommit, s.repo.commits()]).toEqual([mergedCommit, 2]);
});

it("a card's thread offers the ask of the backup again, and no later one", async () => {
  const slack = await FakeSlack.start();
  const s = await standalone({
    script: { draft: (play) => play.contract({ questions: play.nth === 1 ? ['Which?'] : [] }) },
  });
  Object.assign(s.options.env, slack.env);
  s.options.project.chat = slack.options();
  await s.up();
  const key = await s.add('Change');
  await until('the question', () => slack.offering('Answer'));
  const backup = join(s.dir, 'backup.tgz');
  await backUp(s.wiring.config, backup);
  await s.answer(key, 'This.');
  await until('the merge ask', () => slack.offering('Approve the merge'));
  await s.factory.stop();

  await restore(s.wiring.config, backup);
  await s.up();
  await until('the question again', () => slack.offering('Answer'));
  expect(slack.offering('Approve the merge')).toBeUndefined();
});

it("a card that was cancelled in the queue after the backup is dropped, and names a person's later commit", async () => {
  const s = await standalone({ project: { autonomy: 'approve-merge', timeouts: { host: '3s' } } });
  const [hold, backup] = [join(s.dir, 'hold'), join(s.dir, 'backup.tgz')];
  s.options.gate = `while [ -e ${hold} ]; do sleep 0.05; done`;
  await s.up();
  const [queued, taken] = [await s.add('Queued'), await s.add('Taken')];
  const asks = [await s.asks(queued, 'merge'), await s.asks(taken, 'merge')];
  const gates = s.gateRuns();
  writeFileSync(hold, '');
  s.repo.push({ moved: 'yes' });
  await s.approve(queued);
  await until("the queue's gate", () => s.gateRuns() > gates);
  await backUp(s.wiring.config, backup);
  await s.control(queued, 'cancel');
  await s.settled(queued, asks[0]);
  rmSync(hold);
  await s.control(taken, 'take');
  const branch = await until('its branch', () => s.repo.refs().find((ref) => ref.endsWith('-take')));
  git(s.repo.clone, 'fetch', 'origin', branch);
  git(s.repo.clone, 'checkout', 'FETCH_HEAD');
  git(s.repo.clone, 'commit', '--allow-empty', '-m', 'By hand');
  git(s.repo.clone, 'push', 'origin', `HEAD:${branch}`);
  await s.factory.stop();

  await restore(s.wiring.config, backup);
  await s.up();
  await until('the drop', async () => (await s.card(queued)).stage === 'dropped');
  await s.approve(taken);
  expect((await s.merges(taken, asks[1])).status).toContain(branch.replace('refs/heads/', ''));
});
