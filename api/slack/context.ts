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

/** Posts a message that only that member sees. */
export async function tell(
  { api }: SlackContext,
  { member, channel, thread }: Recipient,
  markdown: string,
): Promise<void> {
  await api.call('chat.postEphemeral', (web) =>
    web.chat.postEphemeral({ channel, user: member.id, thread_ts: thread, ...noteMessage(markdown), parse: 'none' }),
  );
}

/** What to tell someone whose request threw. */
export function apology({ mask, log }: SlackContext, error: unknown): string {
  const message = mask(messageOf(error));
  if (error instanceof PermanentError) return message;
  log.warn(`Slack: a request failed: ${message}`);
  return `Jidoka could not do that: ${message} Try again.`;
}
