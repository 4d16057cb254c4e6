import { once } from 'node:events';
import { createServer, get, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import { messageOf, PermanentError } from '../domain/faults.ts';
import type { TemporalGateway } from '../workflows/gateway.ts';
import { factoryFigures } from './factory-figures.ts';
import { logger } from './logger.ts';
import type { Wiring } from './projects.ts';
import { sdkMetricsUrl } from './runtime.ts';
import type { Running } from './worker.ts';

/** Prometheus gives a scrape ten seconds by default. */
const PATIENCE = 8000;

let ofProcess: Registry | undefined;

/** Serves the SDK's metrics and the process's. Given a gateway, it adds the whole factory's figures. */
export async function startMetrics(
  wiring: () => Wiring,
  { port, address }: { port: number; address: string },
  gateway: TemporalGateway | null,
): Promise<Running & { url: string }> {
  if (!ofProcess) {
    ofProcess = new Registry();
    collectDefaultMetrics({ register: ofProcess });
  }
  const own = ofProcess;
  let scraping: Promise<string> | undefined;

  /** Scrapes that overlap share one reading. */
  function scrape(): Promise<string> {
    scraping ??= Promise.all([gateway ? ofFactory(wiring(), gateway) : '', own.metrics(), ofSdk()])
      .then((parts) => `${parts.join('\n').trim()}\n`)
      .finally(() => {
        scraping = undefined;
      });
    return scraping;
  }

  const server = createServer((request, response) => {
    if (request.url?.split('?')[0] !== '/metrics') response.writeHead(404).end('Metrics are at /metrics.\n');
    else
      scrape().then(
        (body) => response.writeHead(200, { 'content-type': own.contentType }).end(body),
        (error) => response.writeHead(500).end(`${wiring().mask(messageOf(error))}\n`),
      );
  }).listen(port, address);
  await once(server, 'listening').catch((error) => {
    throw new PermanentError(
      `Metrics cannot be served (${messageOf(error)}). Give each worker on this machine its own \`metrics.port\`.`,
    );
  });
  const host = address.includes(':') ? `[${address}]` : address;
  const url = `http://${host}:${(server.address() as AddressInfo).port}/metrics`;
  logger.info(`Metrics are at ${url}`);
  return {
    url,
    crashed: new Promise((resolve) => server.on('error', resolve)),
    async stop() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

/** Figures that could not be read are left out, since a zero or an old value would pass for the truth. */
async function ofFactory({ projects }: Wiring, gateway: TemporalGateway): Promise<string> {
  const registry = new Registry();
  const registers = [registry];
  const figures = await gateway.client
    .withDeadline(Date.now() + PATIENCE, () => factoryFigures(projects, gateway))
    .catch((error) => logger.debug(`The factory's figures could not be read: ${messageOf(error)}`));
  new Gauge({ name: 'jidoka_temporal_up', help: 'Whether Temporal answered this scrape.', registers }).set(
    figures ? 1 : 0,
  );
  for (const { name, help, samples } of figures ?? []) {
    const gauge = new Gauge({ name, help, labelNames: Object.keys(samples[0]?.labels ?? { none: '' }), registers });
    for (const { labels, value } of samples) gauge.set(labels, value);
  }
  return registry.metrics();
}

async function ofSdk(): Promise<string> {
  const url = sdkMetricsUrl();
  if (!url) return '';
  const [response] = await once(get(url, { signal: AbortSignal.timeout(PATIENCE) }), 'response');
  return text(response as IncomingMessage);
}
