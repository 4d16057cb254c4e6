import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { defaultPayloadConverter, mapFromPayloads } from '@temporalio/common';
import { expect, it, vi } from 'vitest';
import { JidokaClient } from '../../api/client.ts';
import { connectTo } from '../../workers/temporal/connection.ts';
import { ids, SEARCH_ATTRIBUTES, toCard } from '../../workflows/messages.ts';
import { ANA, story, until } from '../support/story.ts';

/** The size of history at which Temporal suggests going on as new. */
const LONG_HISTORY = 4 * 2 ** 20;

it('pause --now, restart and cancel interrupt a turn, which costs no attempt and keeps its spend', async () => {
  const s = await story({
    project: { retry: { attempts: 1 } },
    script: { implement: (play) => play.write({ [`src/${play.nth}.txt`]: 'x' }) && play.hang() },
  });
  const key = await s.add('Endless work');
  const turn = (n: number) => until(`turn ${n}`, () => s.agent.turns('implement')[n - 1]);
  const { cwd } = await turn(1);

  await s.client.pause('now');
  await until('the pause', async () => (await s.card(key)).status.startsWith('Paused'));
  const later = await s.add('Filed during the pause');
  await until('the later card to pause', async () => (await s.card(later)).status.startsWith('Paused'));
  await s.control(later, 'cancel');
  await s.client.pause('no');
  await turn(2);
  expect(existsSync(`${cwd}/src/1.txt`)).toBe(true);

  await s.control(key, 'restart');
  await turn(3);
  expect(existsSync(`${cwd}/src/1.txt`)).toBe(false);

  await s.control(key, 'cancel');
  expect(await s.settled(key)).toMatchObject({ stage: 'dropped', costUsd: 1.5, status: 'Dropped. Cancelled by ana.' });
  expect(s.roles(later)).toEqual([]);
  expect([existsSync(cwd), s.repo.refs()]).toEqual([false, ['refs/heads/main']]);
  expect((await s.reply(key, { kind: 'approve' })).text).toContain('is dropped');
});

it('no card is dropped while its folder is away, and none that was cancelled starts again from an old editor', async () => {
  const s = await story({ project: { autonomy: 'supervised' } });
  const [folder, away] = [`${s.dir}/cards`, `${s.dir}/away`];
  rmSync(folder, { recursive: true });
  const key = await s.add('Waiting');
  const ask = await s.asks(key, 'contract');
  const text = () => readFileSync(`${folder}/${key}.md`, 'utf8');
  await until('the ask in its file', () => text().includes(ask.id));
  const inEditor = text();

  renameSync(folder, away);
  await expect(s.add('Another')).rejects.toThrow('There is no folder of cards');
  renameSync(away, folder);

  await s.control(key, 'cancel');
  expect((await s.settled(key, ask)).status).toBe('Dropped. Cancelled by ana.');
  writeFileSync(`${folder}/${key}.md`, `${inEditor}\nA note.\n`);
  await until('its ending again', () => /jidoka:begin dropped.*A note/s.test(text()));
  expect(s.roles(key)).toEqual(['draft']);

  writeFileSync(`${folder}/${key}.md`, '# Waiting\n');
  await until('a new run', () => s.roles(key).length === 2);
});

it('a reply is kept while no worker runs, and a card that was deleted meanwhile does not merge', async () => {
  const s = await story({ project: { autonomy: 'approve-merge' } });
  const [kept, deleted] = [await s.add('Kept'), await s.add('Deleted')];
  const asks = [await s.asks(kept, 'merge'), await s.asks(deleted, 'merge')];
  await s.factory.stop();

  const line = await connectTo(s.wiring.config);
  const client = new JidokaClient(line.gateway, s.wiring.projects, s.wiring.artifacts);
  const outcomes = await Promise.all(
    [kept, deleted].map((key) => client.reply({ key }, { kind: 'approve' }, { by: ANA })),
  );
  // A worker that is stopping gives up its own queries, which nothing would answer.
  const asking = line.gateway.state({ project: 'shop', key: kept }, AbortSignal.timeout(100));
  await expect(asking).rejects.toMatchObject({ cause: { message: expect.stringContaining('CANCELLED') } });
  await line.close();
  expect(outcomes.map(({ status }) => status)).toEqual(['queued', 'queued']);
  rmSync(`${s.dir}/cards/${deleted}.md`);

  await s.up();
  await s.merges(kept, asks[0]);
  expect((await s.settled(deleted, asks[1])).stage).toBe('dropped');
  expect(s.repo.commits()).toBe(2);
});

it('a waiting card whose tracker keeps failing goes on as new, with its ask and the ids that it has seen', async () => {
  const s = await story({ project: { autonomy: 'approve-contract' } });
  let padded = false;
  const report = vi.spyOn(await s.wiring.projects[0].tracker(), 'ensureReport').mockImplementation(async () => {
    await until('the padding', () => padded);
    throw new Error('Down. '.repeat(1000));
  });
  const key = await s.add('Long-lived');
  const ask = await s.asks(key, 'contract');
  const pause = () => s.client.reply({ key }, { kind: 'control', action: 'pause' }, { by: ANA, id: 'once' });
  await pause();
  await s.control(key, 'resume');

  const { gateway } = s.factory;
  const workflow = gateway.client.workflow.getHandle(ids.card(s.taskQueue, { project: 'shop', key }));
  const { runId } = await workflow.describe();
  const pad = (bytes: number) =>
    workflow.signal(toCard.events, [{ kind: 'wake', padding: 'x'.repeat(bytes) } as never]);
  for (let part = 0; part < 10; part++) await pad(400_000);
  await pad(LONG_HISTORY - 10_000 - Number((await workflow.describe()).historySize));
  await s.details(key);
  expect((await workflow.describe()).runId).toBe(runId);

  // From here on the card gets no signal, and only the failures make its history grow.
  padded = true;
  await until('a new run', async () => (await workflow.describe()).runId !== runId);
  report.mockRestore();
  const start = (await workflow.fetchHistory()).events?.[0]?.workflowExecutionStartedEventAttributes;
  const decoded = (fields: object) => mapFromPayloads(defaultPayloadConverter, fields);
  expect(decoded(start.memo.fields), 'before a worker begins the run').toMatchObject({ view: { ask } });
  expect(decoded(start.searchAttributes.indexedFields)).toMatchObject({ [SEARCH_ATTRIBUTES.ask.name]: 'contract' });
  await pause();
  expect(await s.card(key)).toMatchObject({ ask, paused: false });
  await expect.poll(() => s.client.cards()).toMatchObject([{ key, ask, paused: false }]);
  await s.approve(key);
  await s.merges(key, ask);
});
