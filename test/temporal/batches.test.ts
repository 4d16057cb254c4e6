import type { Client } from '@temporalio/client';
import { expect, it, vi } from 'vitest';
import { Batches } from '../../workflows/gateway/batches.ts';

interface Update {
  questions: string[];
  signal: AbortSignal;
  answer(): void;
  fail(error: Error): void;
}

/** Two updates are under way, so the next questions have to wait. */
function busy() {
  const updates: Update[] = [];
  let signal: AbortSignal;
  const withAbortSignal = (given: AbortSignal, call: () => unknown) => {
    signal = given;
    return call();
  };
  const batches = new Batches<string, string>(
    { withAbortSignal } as Client,
    (questions) =>
      new Promise((resolve, fail) => {
        updates.push({ questions, signal, fail, answer: () => resolve(questions.map((each) => each.toUpperCase())) });
      }),
  );
  for (const question of ['first', 'second']) void batches.ask(question);
  async function next(): Promise<Update> {
    updates[0].answer();
    await vi.waitFor(() => expect(updates).toHaveLength(3));
    return updates[2];
  }
  return { batches, next };
}

it('questions that had to wait share one update, and each gets its own answer', async () => {
  const { batches, next } = busy();
  const answers = ['a', 'b', 'c'].map((question) => batches.ask(question));
  const update = await next();
  update.answer();
  expect(update.questions).toEqual(['a', 'b', 'c']);
  expect(await Promise.all(answers)).toEqual(['A', 'B', 'C']);
});

it('an update that fails does so for all who asked', async () => {
  const { batches, next } = busy();
  const answers = Promise.allSettled(['a', 'b'].map((question) => batches.ask(question)));
  (await next()).fail(new Error('Temporal is away.'));
  expect(await answers).toMatchObject(Array(2).fill({ reason: { message: 'Temporal is away.' } }));
});

it('a question that is given up is not sent, and an update is given up only with its last asker', async () => {
  const { batches, next } = busy();
  const stops = { early: new AbortController(), late: new AbortController(), last: new AbortController() };
  const answers = Promise.allSettled(Object.entries(stops).map(([name, { signal }]) => batches.ask(name, signal)));
  stops.early.abort('early');
  const update = await next();
  expect(update.questions).toEqual(['late', 'last']);
  stops.late.abort('late');
  expect(update.signal.aborted).toBe(false);
  stops.last.abort('last');
  expect(update.signal.aborted).toBe(true);
  expect(await answers).toMatchObject(Object.keys(stops).map((reason) => ({ reason })));
});
