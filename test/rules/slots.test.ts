import { expect, it } from 'vitest';
import { Slots } from '../../activities/workspace/slots.ts';

const NEVER = new AbortController().signal;

/** Each job is `project rank name`. Gives the names in the order in which they got a slot. */
async function order(count: number, ...jobs: string[]) {
  const slots = new Slots(count);
  const started: string[] = [];
  await Promise.all(
    jobs.map((job) => {
      const [project, rank, name] = job.split(' ');
      return slots.run(project, Number(rank), NEVER, async () => void started.push(name));
    }),
  );
  return started.join('');
}

it("a project's backlog does not keep another project waiting, whatever its priority", async () => {
  expect(await order(1, 'big 0 a', 'big 0 b', 'big 0 c', 'small 4 X', 'small 4 Y')).toBe('aXbYc');
  expect(await order(2, 'big 0 a', 'big 0 b', 'big 0 c', 'big 0 d', 'small 4 X')).toBe('abXcd');
});

it('within a project the lowest rank goes first, and then the earliest', async () => {
  expect(await order(1, 'shop 3 a', 'shop 3 b', 'shop 1 c', 'shop 3 d')).toBe('acbd');
});

it('a cancel ends a wait, and a job that has begun keeps its slot until it has stopped', async () => {
  const slots = new Slots(1);
  const cancel = new AbortController();
  let stop = () => {};
  const running = slots.run('shop', 0, cancel.signal, () => new Promise<void>((resolve) => (stop = resolve)));
  const waiting = slots.run('shop', 0, cancel.signal, async () => {});
  cancel.abort(new Error('Cancelled.'));
  await expect(waiting).rejects.toThrow('Cancelled.');
  expect([slots.full, slots.wanted]).toEqual([true, 1]);
  stop();
  await running;
  expect(slots.wanted).toBe(0);
});
