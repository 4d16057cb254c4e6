import { execFileSync } from 'node:child_process';
import { join, resolve } from 'node:path';
import { isDone, median, timed, withRig } from './rig.ts';
import type { Measure, Row } from './rows.ts';

/** The two take turns, so that a change in the machine's load falls on both. */
export const coldStart: Measure = (quick) =>
  withRig({}, async (rig) => {
    await rig.reach(rig.file('listed', 3), isDone);
    const { dir } = rig.factory;
    const node = (...args: string[]) =>
      timed(() => execFileSync(process.execPath, args, { cwd: dir, env: { PATH: process.env.PATH, HOME: dir } }));
    async function row(measure: string, part: string): Promise<Row> {
      const [ours, bare]: number[][] = [[], []];
      while (ours.length < (quick ? 3 : 15)) {
        ours.push(await node(resolve('dist/cli/main.js'), 'status', '--config', join(dir, `${part}.config.ts`)));
        bare.push(await node('-e', '0'));
      }
      const [value, base] = [ours, bare].map((samples) => 1000 * median(samples));
      return { measure, value, beside: '`node -e 0`', base, unit: 'ms' };
    }
    await rig.factory.start('api');
    const rows = [
      { ...(await row('`jidoka status` from a cold start', 'api')), atMost: 8 },
      await row('The same where it has to ask Temporal itself', 'control'),
    ];
    return { rows, notes: [] };
  });
