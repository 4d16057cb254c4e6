import { setTimeout as sleep } from 'node:timers/promises';
import type { SlackApi } from '../../adapters/chat/slack/api.ts';
import { noteMessage } from '../../adapters/chat/slack/messages.ts';
import type { SlackOptions } from '../../adapters/chat/slack/options.ts';
import { messageOf, PermanentError } from '../../domain/faults.ts';
import { clip } from '../../domain/limits.ts';
import type { Sender } from '../../domain/work-item/reply.ts';
import type { JidokaClient } from '../client.ts';

export interface SlackProject {
  name: string;
  options: SlackOptions;
}

/** The projects that share one Slack app. */
export type SlackProjects = [SlackProject, ...SlackProject[]];

export interface Reporting {
  mask(text: string): string;
  log: { info(text: string): void; warn(text: string): void };
}

/** What a bot's listeners work with. */
export interface SlackContext extends Reporting {
  client: JidokaClient;
  api: SlackApi;
  projects: SlackProjects;
}

export interface Member {
  id: string;
  name?: string;
}

/** A signature shows only that Slack sent a click. `approvers` lets its sender in, and the access rules apply next. */
export const mayApprove = ({ options }: SlackProject, { id }: Member): boolean => options.approvers.includes(id);

/** The name is for people to read. The id is what cannot be changed. */
export const senderOf = ({ id, name }: Member): Sender => ({
  name: name ? `${clip(name, 80)}/${id}` : id,
  via: 'slack',
  identifiedBy: 'slack',
  account: `slack:${id}`,
});

/** A member, and where they are told what came of their click or their form. */
export interface Recipient {
  member: Member;
  channel: string;
  thread?: string;
}

/** With waits that double from a second, these take about half an hour. */
const TELLINGS = 12;

/** Posts a message that only that member sees. It may be their only copy of what they wrote, so it waits for Slack. */
export async function tell(
  { api }: SlackContext,
  { member, channel, thread }: Recipient,
  markdown: string,
): Promise<void> {
  const note = { channel, user: member.id, thread_ts: thread, ...noteMessage(markdown), parse: 'none' } as const;
  for (let attempt = 1; ; attempt++) {
    try {
      return void (await api.call('chat.postEphemeral', (web) => web.chat.postEphemeral(note)));
    } catch (error) {
      if (error instanceof PermanentError || attempt === TELLINGS) throw error;
      await sleep(500 * 2 ** attempt, null, { ref: false });
    }
  }
}

/** What to tell someone whose request threw. */
export function apology({ mask, log }: SlackContext, error: unknown): string {
  const message = mask(messageOf(error));
  if (error instanceof PermanentError) return message;
  log.warn(`Slack: a request failed: ${message}`);
  return `Jidoka could not do that: ${message} Try again.`;
}
