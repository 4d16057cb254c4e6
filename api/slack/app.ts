import { App, type Receiver } from '@slack/bolt';
import { appToken, botToken, clientOptions, QUIET, SlackApi, signingSecret } from '../../adapters/chat/slack/api.ts';
import { messageOf } from '../../domain/faults.ts';
import type { Surroundings } from '../../domain/ports/adapter.ts';
import type { JidokaClient } from '../client.ts';
import { listenToClicks } from './clicks.ts';
import type { Reporting, SlackContext, SlackProjects } from './context.ts';
import { FetchReceiver, ReconnectingSocket } from './receivers.ts';
import { listenToCommands } from './slash.ts';

export interface Bot {
  start(): void;
  stop(): Promise<void>;
  signed(headers: Headers, body: string): boolean;
  receive(body: string): Promise<Response>;
}

/** One Slack app on Bolt. */
export function createBot(
  client: JidokaClient,
  projects: SlackProjects,
  surroundings: Surroundings,
  { mask, log }: Reporting,
): Bot {
  const [{ options }] = projects;
  const token = botToken(options, surroundings);
  const socket =
    options.mode === 'socket'
      ? new ReconnectingSocket(clientOptions(options, surroundings.env), appToken(options, surroundings), { mask, log })
      : null;
  // With no secret, nothing counts as signed.
  const http = new FetchReceiver(socket ? '' : signingSecret(options, surroundings));
  const receiver: Receiver = socket?.receiver ?? http;
  const app = new App({
    receiver,
    // Given the token itself, Bolt would ask Slack about it once, and never recover if Slack were down just then.
    authorize: async () => ({ botToken: token }),
    clientOptions: clientOptions(options, surroundings.env),
    convoStore: false,
    logger: QUIET,
  });

  const underWay = new Set<Promise<void>>();
  app.use(async ({ next }) => {
    const handling = next();
    underWay.add(handling);
    await handling.finally(() => underWay.delete(handling));
  });
  app.error(async (error) => log.warn(`Slack: ${mask(messageOf(error))}`));
  const slack: SlackContext = { client, projects, api: new SlackApi(options, token, surroundings.env), mask, log };
  listenToClicks(app, slack);
  listenToCommands(app, slack);

  return {
    start: () => socket?.start(),
    async stop() {
      await socket?.stop();
      await Promise.allSettled(underWay);
    },
    signed: (headers, body) => http.signed(headers, body),
    receive: (body) => http.receive(body),
  };
}
