import { once } from 'node:events';
import { appendFileSync, watch } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { NativeConnection, Worker } from '@temporalio/worker';
import { installRuntime } from '../../workers/runtime.ts';
import { BY, median, type Rig, timed, withRig } from './rig.ts';
import type { Measure, Row } from './rows.ts';

const WARM_UP = 5;

/** Does the job while a worker runs the workflow `bare`, on the task queue of that name. */
export async function withBareWorker<T>(rig: Rig, job: () => Promise<T>): Promise<T> {
  installRuntime();
  const connection = await NativeConnection.connect({ address: rig.factory.server?.address });
  const worker = await Worker.create({
    connection,
    taskQueue: 'bare',
    workflowsPath: fileURLToPath(new URL('bare-workflow.ts', import.meta.url)),
    activities: { start: async () => appendFileSync(join(rig.marks, 'starts'), 'bare\n') },
  });
  return worker.runUntil(job).finally(() => connection.close());
}

/** Both sides are timed to the same sign, a line in a file, and take turns on the same server. */
const answerWith = (sandbox: 'off' | 'required', quick: boolean): Promise<Row> =>
  withRig({ project: { sandbox } }, async (rig) => {
    const starts = join(rig.marks, 'starts');
    async function untilStart(send: () => Promise<unknown>) {
      // What the last sample set off has to be over first.
      await sleep(250);
      const watcher = watch(starts);
      const [seconds] = await Promise.all([timed(() => once(watcher, 'change')), send()]);
      watcher.close();
      return seconds * 1000;
    }

    const { client } = rig.client.gateway;
    const workflow = await client.workflow.start('bare', { taskQueue: 'bare', workflowId: 'bare' });

    const [key] = rig.file('ask', 1);
    const [ours, bare]: number[][] = [[], []];
    await withBareWorker(rig, async () => {
      for (let askId: string | undefined; ours.length < WARM_UP + (quick ? 5 : 25); ) {
        await rig.reach([key], ({ ask }) => ask?.kind === 'question' && ask.id !== askId);
        askId = (await rig.client.card({ key })).ask?.id;
        bare.push(await untilStart(() => workflow.signal('go')));
        ours.push(await untilStart(() => rig.client.reply({ key }, { kind: 'answer', text: 'Yes.' }, { by: BY })));
      }
    });

    const [value, base] = [ours, bare].map((samples) => median(samples.slice(WARM_UP)));
    const measure = `From an answer to the agent's start, ${sandbox === 'off' ? 'with no' : 'in the'} sandbox`;
    return { measure, value, beside: 'a bare workflow', base, unit: 'ms', ...(sandbox === 'off' && { atMost: 4 }) };
  });

export const answer: Measure = async (quick) => ({
  rows: [await answerWith('off', quick), await answerWith('required', quick)],
  notes: [],
});
