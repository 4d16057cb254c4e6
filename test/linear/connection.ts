import { onTestFinished } from 'vitest';
import type * as z from 'zod';
import { createLinearTracker } from '../../adapters/trackers/linear/tracker.ts';
import { LinearOptions } from '../../adapters/trackers/options.ts';
import { FakeLinear } from './fake.ts';

type Options = Partial<z.input<typeof LinearOptions>>;

/** Long enough for Linear to start keeping an issue's history. */
export const LATER = 240_000;

/** A fake Linear that lasts for one test, and a tracker on it. */
export async function connected(as: 'key' | 'app' = 'key', options: Options = {}) {
  const fake = await FakeLinear.start();
  onTestFinished(() => fake.stop());
  const connect = (env = fake.env(as)) =>
    createLinearTracker(LinearOptions.parse({ ...fake.options, ...options }), { dir: '.', env });
  const tracker = connect();

  /** Starts listening. Each call of the result is one poll, and gives its replies. */
  async function listen() {
    const { conversation } = tracker;
    if (!conversation) throw new Error('Linear has a conversation');
    let { cursor } = await conversation.replies(null);
    return async () => {
      await tracker.list();
      const batch = await conversation.replies(cursor);
      cursor = batch.cursor;
      return batch.replies;
    };
  }
  return { fake, connect, tracker, listen };
}
