import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { type AddressInfo, isIPv6 } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { getRequestListener } from '@hono/node-server';
import { except } from 'hono/combine';
import { secureHeaders } from 'hono/secure-headers';
import { messageOf, PermanentError } from '../../domain/faults.ts';
import type { JidokaClient } from '../client.ts';
import { addAccessRoutes } from './access-routes.ts';
import { ATTACHMENTS_PATH, addAttachmentRoutes } from './attachment-routes.ts';
import { boardRoutes, type Codec, codecRoutes } from './board-routes.ts';
import { addCardRoutes, addLogRoutes } from './card-routes.ts';
import { addFactRoutes } from './fact-routes.ts';
import { addFactoryRoutes } from './factory-routes.ts';
import { Feed } from './feed.ts';
import { authenticate, checkHost, checkOrigin } from './guards.ts';
import { addOverviewRoutes } from './overview-routes.ts';
import { addReportRoutes } from './report-routes.ts';
import { type ApiSettings, limitBody, newRoutes, type Routes, statusOf } from './routes.ts';
import { oidcRoutes, signInRoutes } from './sign-in-routes.ts';
import { temporalUiRoutes, UI_PATH } from './temporal-ui.ts';
import { addUpkeepRoutes } from './upkeep-routes.ts';
import { type WebhookProject, webhookRoutes } from './webhook-routes.ts';

/** Room for the longest card, even where JSON spells each of its bytes in six. */
const LARGEST_REQUEST = 2 * 1024 * 1024;
const READY_WITHIN = 3000;

const NOTHING_FOREIGN = {
  defaultSrc: ["'none'"],
  scriptSrc: ["'self'"],
  styleSrc: ["'self'"],
  imgSrc: ["'self'"],
  connectSrc: ["'self'"],
  baseUri: ["'none'"],
  formAction: ["'none'"],
  frameAncestors: ["'none'"],
};

export interface ApiParts {
  client: JidokaClient;
  projects(): WebhookProject[];
  /** Null while payloads are not encrypted. */
  codec: Codec | null;
  /** Gives the origin of the files of Temporal's Web UI. Absent where that UI runs elsewhere. */
  webUi?: () => Promise<string>;
  slack(request: Request): Promise<Response>;
  mcp(request: Request, client: JidokaClient): Promise<Response>;
  /** Takes secrets out of an error's text. */
  mask(text: string): string;
}

/** Order matters here: each guard covers all that is added after it. */
function createApp(parts: ApiParts, feed: Feed, settings: ApiSettings): Routes {
  const { client, projects, codec, mask } = parts;
  const app = newRoutes();
  app.onError((error, c) => {
    const [status, message] = [statusOf(error), mask(messageOf(error))];
    if (status >= 500) settings.warn(`${c.req.method} ${c.req.path} failed: ${message}`);
    return c.json({ error: message }, status);
  });
  app.notFound((c) => c.json({ error: `There is no ${c.req.method} ${c.req.path}. See /api/openapi.json.` }, 404));
  // Before the board's content security policy, since the Web UI brings its own.
  if (parts.webUi) app.route(UI_PATH, temporalUiRoutes(parts.webUi, client, settings));
  app.use(secureHeaders({ contentSecurityPolicy: NOTHING_FOREIGN, strictTransportSecurity: false }));

  app.get('/healthz', (c) => c.json({ ok: true }));
  app.get('/readyz', async (c) => {
    const answers = client.hosts().then(Boolean, () => false);
    const ok = await Promise.race([answers, sleep(READY_WITHIN, false, { ref: false })]);
    return ok ? c.json({ ok }) : c.json({ ok, error: 'Temporal does not answer.' }, 503);
  });
  app.post('/webhooks/slack', (c) => parts.slack(c.req.raw));
  app.route('/', webhookRoutes(client, projects, settings.warn));

  app.use(checkHost(settings));
  if (codec) app.route('/codec', codecRoutes(codec, settings, client));
  if (settings.provider) app.route('/', oidcRoutes(settings.provider, client, settings));

  const limited = limitBody('The request', LARGEST_REQUEST);
  app.all('/mcp', checkOrigin(settings), authenticate(settings, client, 'mcp'), limited, (c) =>
    parts.mcp(c.req.raw, c.var.client),
  );

  // An attachment has a limit of its own, which applies once its sender is known.
  app.use('/api/*', checkOrigin(settings), except(`/api${ATTACHMENTS_PATH}`, limited), (c, next) => {
    c.header('Cache-Control', 'no-store');
    return next();
  });
  app.route('/api', signInRoutes(settings));
  app.use('/api/*', authenticate(settings, client));
  const api = newRoutes();
  for (const add of [addCardRoutes, addFactoryRoutes, addOverviewRoutes, addReportRoutes]) add(api, feed);
  addUpkeepRoutes(api);
  addFactRoutes(api);
  addLogRoutes(api);
  addAttachmentRoutes(api);
  addAccessRoutes(api, settings);
  app.route('/api', api);
  app.route('/', boardRoutes(client.gateway.factory, settings));

  const { version } = createRequire(import.meta.url)('jidoka/package.json');
  app.openAPIRegistry.registerComponent('securitySchemes', 'token', { type: 'http', scheme: 'bearer' });
  app.doc31('/api/openapi.json', { openapi: '3.1.0', info: { title: 'Jidoka', version }, security: [{ token: [] }] });
  return app;
}

/** How long requests under way have to finish. Streams never do, and are cut then. */
const GRACE = 1000;

export interface ApiServer {
  /** Where this machine reaches it. */
  url: string;
  crashed: Promise<Error>;
  stop(): Promise<void>;
}

export async function startApi(parts: ApiParts, settings: ApiSettings): Promise<ApiServer> {
  const { address: host, port } = settings;
  const feed = new Feed(parts.client);
  // Vendors' SDKs in this process need the real Request and Response.
  const server = createServer(
    getRequestListener(createApp(parts, feed, settings).fetch, { overrideGlobalObjects: false }),
  );
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    feed.stop();
    const taken = (error as NodeJS.ErrnoException).code === 'EADDRINUSE';
    throw new PermanentError(
      taken
        ? `Port ${port} is in use, perhaps by another Jidoka. Stop that, or set \`api.port\`.`
        : `The API cannot listen on ${host}:${port}: ${messageOf(error)}. Check \`api.address\` and \`api.port\`.`,
    );
  }

  const name = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : isIPv6(host) ? `[${host}]` : host;
  return {
    url: `http://${name}:${(server.address() as AddressInfo).port}`,
    crashed: new Promise((resolve) => server.on('error', resolve)),
    async stop() {
      feed.stop();
      const cut = setTimeout(() => server.closeAllConnections(), GRACE);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(cut);
    },
  };
}
