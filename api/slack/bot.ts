import type { SlackOptions } from '../../adapters/chat/slack/options.ts';
import { LIMITS } from '../../domain/limits.ts';
import type { Surroundings } from '../../domain/ports/adapter.ts';
import type { JidokaClient } from '../client.ts';
import type { Reporting, SlackProjects } from './context.ts';

export interface SlackSettings extends Reporting {
  config: Surroundings & { projects: Record<string, { chat?: SlackOptions | { kind: 'own' } }> };
}

export interface SlackBots {
  /** It does not wait for Slack, which may be down. */
  start(): void;
  /** Takes what Slack posts to `/webhooks/slack`. It checks the signature itself. */
  handle(request: Request): Promise<Response>;
  /** Lets the clicks that were acknowledged finish. */
  stop(): Promise<void>;
}

/** One bot for each Slack app that the projects name. */
export async function createSlackBots(client: JidokaClient, settings: SlackSettings): Promise<SlackBots> {
  const groups = byApp(settings.config);
  // Bolt takes a while to load, and most factories have no Slack.
  const bots = await Promise.all(
    groups.map(async (projects) => (await import('./app.ts')).createBot(client, projects, settings.config, settings)),
  );
  return {
    start() {
      for (const bot of bots) bot.start();
    },
    async handle(request) {
      if (request.method !== 'POST') return new Response(null, { status: 405, headers: { allow: 'POST' } });
      const body = await readBody(request);
      if (body === null) return new Response(`The limit is ${LIMITS.webhook / 2 ** 20} MB.\n`, { status: 413 });
      const bot = bots.find(({ signed }) => signed(request.headers, body));
      return bot ? bot.receive(body) : new Response('The signature is wrong or stale.\n', { status: 401 });
    },
    stop: async () => void (await Promise.all(bots.map((bot) => bot.stop()))),
  };
}

/** Slack hands a click to any one of an app's connections, so projects that share an app have to share a bot. */
function byApp({ projects, env }: SlackSettings['config']): SlackProjects[] {
  const apps = new Map<string, SlackProjects>();
  for (const [name, { chat }] of Object.entries(projects)) {
    if (chat?.kind !== 'slack') continue;
    const app = JSON.stringify([chat.apiUrl, env[chat.tokenEnv], chat.mode]);
    apps.set(app, [{ name, options: chat }, ...(apps.get(app) ?? [])]);
  }
  return [...apps.values()];
}

/** Null when it is over the limit, of which no more is read. */
async function readBody({ body, headers }: Request): Promise<string | null> {
  if (Number(headers.get('content-length')) > LIMITS.webhook) return null;
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    if (size > LIMITS.webhook) return null;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
