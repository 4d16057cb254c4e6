import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { messageOf, PermanentError } from '../../domain/faults.ts';
import { type ApiParts, createApp } from './app.ts';
import { Feed } from './feed.ts';
import type { ApiSettings } from './routes.ts';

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
