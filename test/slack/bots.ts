import { onTestFinished } from 'vitest';
import { createSlackBots } from '../../api/slack/bot.ts';
import type { Story } from '../support/story.ts';

/** The bots of a story's factory, with what they log. */
export async function botsOf({ client, wiring }: Story) {
  const logged: string[] = [];
  const keep = (line: string) => void logged.push(line);
  const bots = await createSlackBots(client, {
    config: wiring.config,
    mask: wiring.mask,
    log: { info: keep, warn: keep },
  });
  bots.start();
  onTestFinished(() => bots.stop());
  return { ...bots, logged };
}
