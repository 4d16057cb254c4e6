import { Worker } from '@temporalio/worker';
import { expect, it, onTestFinished } from 'vitest';
import { JidokaClient } from '../../api/client.ts';
import { connectTo } from '../../workers/temporal/connection.ts';
import { workflowBundle } from '../../workers/worker.ts';
import { ids } from '../../workflows/messages.ts';
import { ANA, story } from '../support/story.ts';

it('a query that waits for a worker, and is overtaken by a reply, leaves a history that replays', async () => {
  const s = await story({ project: { autonomy: 'approve-contract' } });
  const keys = await Promise.all(['One', 'Two', 'Three', 'Four'].map((title) => s.add(title)));
  const asks = await Promise.all(keys.map((key) => s.asks(key, 'contract')));
  await s.up(['host']);
  const { gateway, close } = await connectTo(s.wiring.config);
  onTestFinished(close);
  const client = new JidokaClient(gateway, s.wiring.projects, s.wiring.artifacts);

  const answers = Promise.all(keys.map((key) => gateway.standsBy({ project: 'shop', key }, 'no ticket')));
  await Promise.all(keys.map((key) => client.reply({ key }, { kind: 'approve' }, { by: ANA })));
  await s.up();
  expect(await answers).toEqual(keys.map(() => false));

  for (const [nth, key] of keys.entries()) {
    await s.merges(key, asks[nth]);
    const workflowId = ids.card(s.taskQueue, { project: 'shop', key });
    const handle = gateway.client.workflow.getHandle(workflowId);
    await handle.result();
    const history = await handle.fetchHistory();
    await Worker.runReplayHistory({ workflowBundle: await workflowBundle(s.wiring) }, history, workflowId);
    // Each checkpoint is written and then removed. A task that was taken for a replay writes none.
    const sizes = history.events.flatMap(({ workflowPropertiesModifiedEventAttributes: change }) => {
      const checkpoint = change?.upsertedMemo.fields.checkpoint;
      return checkpoint ? (checkpoint.data?.length ?? 0) : [];
    });
    expect(sizes.filter(Boolean)).toHaveLength(sizes.length / 2);
  }
});

// The server records the same size twice when a task that had timed out twice is followed at once by another.
it('a history whose tasks cannot be told apart by size or time still replays', async () => {
  const s = await story();
  const key = await s.add('One');
  await s.merges(key);
  const workflowId = ids.card(s.taskQueue, { project: 'shop', key });
  const handle = s.client.gateway.client.workflow.getHandle(workflowId);
  await handle.result();
  const history = await handle.fetchHistory();
  const [first, second] = history.events.filter((event) => event.workflowTaskStartedEventAttributes);
  second.eventTime = first.eventTime;
  second.workflowTaskStartedEventAttributes = {
    ...second.workflowTaskStartedEventAttributes,
    historySizeBytes: first.workflowTaskStartedEventAttributes.historySizeBytes,
  };
  const options = { workflowBundle: await workflowBundle(s.wiring) };
  await expect(Worker.runReplayHistory(options, history, workflowId)).resolves.toBeUndefined();
});
