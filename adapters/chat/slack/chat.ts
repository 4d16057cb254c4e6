import type { Chat } from '../../../domain/ports/chat.ts';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import type { Report } from '../../../domain/work-item/report.ts';
import { botToken, SlackApi } from './api.ts';
import { Channel, type Posted } from './channel.ts';
import { diagnoseSlack } from './diagnose.ts';
import { askMessage, digestMessage, endedMessage, headMessage, nameOf } from './messages.ts';
import type { SlackOptions } from './options.ts';

export function createSlackChat(options: SlackOptions, surroundings: Surroundings): Chat {
  const api = new SlackApi(options, botToken(options, surroundings), surroundings.env);
  const channel = new Channel(api, options.channel);

  /** The card's messages as Slack has them now. A thread in another channel, or a deleted one, is begun again. */
  async function threadOf(report: Report, memory: string | null): Promise<{ ts: string; messages: Posted[] }> {
    const [channelId, ts] = memory?.split('/') ?? [];
    const name = nameOf.head(report);
    const messages = ts && channelId === channel.id ? await channel.thread(ts) : [];
    if (ts && messages[0]?.name === name) return { ts, messages };

    const head = await channel.find(name, report.startedAt);
    if (head) return { ts: head.ts, messages: await channel.thread(head.ts) };
    return { ts: await channel.post(headMessage(report)), messages: [] };
  }

  return {
    async ensureThread(report, memory) {
      const { ask, settled } = report;
      const { ts, messages } = await threadOf(report, memory);
      const asks = messages.filter(({ name }) => name.startsWith(nameOf.ask('')));
      const standing = ask && asks.find(({ name }) => name === nameOf.ask(ask.id));

      // Old buttons go before new ones come, so that a thread never offers two asks.
      for (const message of asks.filter((other) => other !== standing)) {
        const ending = settled.find(({ askId }) => nameOf.ask(askId) === message.name);
        await channel.ensureShows(message, endedMessage(message.blocks, ending?.text));
      }
      if (standing) await channel.ensureShows(standing, askMessage(report, ask, options));
      else if (ask) await channel.post(askMessage(report, ask, options), ts);
      if (messages[0]) await channel.ensureShows(messages[0], headMessage(report));
      return `${channel.id}/${ts}`;
    },

    async ensureDigest(digest, { id, dueAt }) {
      if (!(await channel.find(nameOf.digest(id), dueAt))) await channel.post(digestMessage(digest, id));
    },

    diagnose: () => diagnoseSlack(api, options, surroundings),
  };
}
