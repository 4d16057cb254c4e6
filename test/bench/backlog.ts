// Thousands of cards: as they come in, and once they have ended.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import PQueue from 'p-queue';
import type { CardMemo } from '../../domain/overview/views.ts';
import { SEARCH_ATTRIBUTES } from '../../workflows/messages.ts';
import { copyEnded } from '../support/ended-cards.ts';
import { BUILT } from '../support/process-factory.ts';
import { until } from '../support/story.ts';
import { withBareWorker } from './answer.ts';
import { firstPaint } from './board.ts';
import { isDone, median, type Rig, timed, withRig } from './rig.ts';
import { byPart, figure, type Measure, type Row } from './rows.ts';

/** As many at once as the poll starts. */
const each = (count: number, job: (n: number) => Promise<unknown>) =>
  new PQueue({ concurrency: 8 }).addAll(Array.from({ length: count }, (_, n) => () => job(n)));

function listed({ client: { gateway } }: Rig, query: string, count: number) {
  const isWhole = async () => (await gateway.client.workflow.count(query)).count >= count;
  return until(`${count} workflows`, isWhole, 1800, 500);
}

/** Until a worker has begun every card, and the list shows that. The first drafts run meanwhile, and last as long as a model's. */
export const intake: Measure = (quick) =>
  withRig({ turnSeconds: 600 }, async (rig) => {
    const count = quick ? 200 : 2000;
    rig.file('first', 1);
    await until('the first draft', () => readFileSync(join(rig.marks, 'starts'), 'utf8'));
    const { workflow } = rig.client.gateway.client;
    const base = await withBareWorker(rig, () =>
      timed(async () => {
        await each(count, (n) => workflow.start('bare', { taskQueue: 'bare', workflowId: `bare-${n}` }));
        await listed(rig, "WorkflowType = 'bare'", count);
      }),
    );
    const ours = await rig.spend(() =>
      listed(rig, `${SEARCH_ATTRIBUTES.cost.name} >= 0`, rig.file('card', count).length + 1),
    );
    const measure = `Importing ${count} cards, in the sandbox`;
    return {
      rows: [{ measure, value: ours.seconds, beside: 'starting as many bare workflows', base, unit: 's', atMost: 5 }],
      notes: [`CPU seconds for the import: ${byPart(ours.cpu)}.`],
    };
  });

export const ended: Measure = (quick) =>
  withRig({ project: { sandbox: 'required' } }, async (rig) => {
    const [few, many] = [200, quick ? 2000 : 20_000];
    const [key] = rig.file('merged', 1);
    await rig.reach([key], isDone);
    const merged = (await rig.client.gateway.look({ project: 'shop', key })) as CardMemo;
    const text = readFileSync(join(rig.dir, 'cards', `${key}.md`), 'utf8');
    await rig.reach(rig.file('ask', 3), ({ ask }) => ask);

    const config = join(rig.factory.dir, 'control.config.ts');
    const status = (...flags: string[]) =>
      timed(() => execa(process.execPath, [BUILT, 'status', '--config', config, ...flags]));
    async function survey(name: string, added: number, total: number) {
      await each(added, (n) => {
        writeFileSync(join(rig.dir, 'cards', `${name}-${n}.md`), text);
        return copyEnded(rig.client.gateway, merged, `${name}-${n}`);
      });
      await listed(rig, "ExecutionStatus = 'TimedOut'", total);
      const times: number[] = [];
      for (let n = 0; n < 5; n++) times.push(await status());
      const idle = await rig.spend(() => sleep(5000));
      return { status: median(times) * 1000, paint: await firstPaint(rig), all: await status('--json'), idle };
    }
    const [small, large] = [await survey('few', few, few), await survey('many', many - few, many)];
    const row = (what: string, of: 'status' | 'paint'): Row => {
      const measure = `${many} ended cards: ${what}`;
      return { measure, value: large[of], beside: `${few} cards`, base: small[of], unit: 'ms', atMost: 1.5 };
    };
    return {
      rows: [row('`jidoka status`', 'status'), row("the board's first paint", 'paint')],
      notes: [
        `Listing all ${many} with \`--json\` took ${figure(large.all)} s.`,
        `Idle, in % of a core, with ${few} ended cards: ${byPart(small.idle.cpu, 20)}. With ${many}: ${byPart(large.idle.cpu, 20)}.`,
      ],
    };
  });
