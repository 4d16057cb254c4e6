import type { JidokaClient } from '../../api/client.ts';
import type { LoadedConfig } from '../../config/load.ts';
import { type Source, watchConfig } from '../../workers/config-watch.ts';
import type { Factory, Part } from '../../workers/factory.ts';
import { logger } from '../../workers/logger.ts';
import { type Wiring, wire } from '../../workers/projects.ts';
import { connectTo } from '../../workers/temporal/connection.ts';
import { locateTemporal } from '../../workers/temporal/location.ts';
import type { Running } from '../../workers/worker.ts';
import { askAtPrompt, atTerminal, attend } from '../attend.ts';
import { headline, reportText } from '../card-text.ts';
import { preflight } from '../doctor/repository-check.ts';
import { complain, type GlobalOptions, print, show } from '../output.ts';
import { callersClient, clientOf, runningWiring, wiringFor } from '../session.ts';

export async function up(options: GlobalOptions): Promise<void> {
  const [asked, source] = [askedToStop(), sourceOf(options)];
  const wiring = await wiringFor(options);
  const factory = await startParts(wiring);
  await runUntil(serveUntil(asked, source, wiring, factory, options), factory);
}

export async function worker(options: GlobalOptions & { role: Part }): Promise<void> {
  const [asked, source] = [askedToStop(), sourceOf(options)];
  const wiring = await wiringFor(options);
  const factory = await startParts(wiring, [options.role]);
  const unwatch = watchConfig(source, wiring.config, async (config, running) => {
    await factory.reconfigure(await rewire(config, running, options.role === 'host'));
  });
  const { uiUrl } = await locateTemporal(wiring.config);
  show(options, { ready: true, uiUrl }, () => `ready${uiUrl ? `  Temporal UI: ${uiUrl}` : ''}`);
  await runUntil(asked.then(unwatch), factory);
}

export async function serve(options: GlobalOptions): Promise<void> {
  const [asked, source] = [askedToStop(), sourceOf(options)];
  const wiring = await wiringFor(options);
  const connection = await connectTo(wiring.config);
  await serveUntil(asked, source, wiring, connection, options).finally(connection.close);
}

const sourceOf = ({ config }: GlobalOptions): Source => ({ path: config, env: { ...process.env } });

async function rewire(config: LoadedConfig, running: LoadedConfig, hosts: boolean): Promise<Wiring> {
  const wiring = await wire(config);
  if (hosts) await preflight(wiring, running);
  return wiring;
}

async function startParts(wiring: Wiring, parts: Part[] = ['server', 'control', 'host']): Promise<Factory> {
  if (parts.includes('host')) await preflight(wiring);
  const { startFactory } = await import('../../workers/factory.ts');
  const factory = await startFactory(wiring, parts);
  for (const warning of factory.warnings) logger.warn(warning);
  return factory;
}

async function serveUntil(
  done: Promise<void>,
  source: Source,
  first: Wiring,
  { gateway, reconfigure }: Pick<Factory, 'gateway'> & Partial<Factory>,
  options: GlobalOptions,
): Promise<void> {
  const { startSurfaces } = await import('../surfaces.ts');
  const surfaces = await startSurfaces(first, clientOf(first, gateway));
  const unwatch = watchConfig(source, first.config, async (config, running) => {
    const wiring = await rewire(config, running, reconfigure !== undefined);
    const apply = await surfaces.prepare(wiring);
    await reconfigure?.(wiring);
    await apply();
  });
  const { url, uiUrl } = surfaces;
  const addresses = [`ready ${url}`, 'Board: jidoka open', ...(uiUrl ? [`Temporal UI: ${uiUrl}`] : [])];
  show(options, { ready: true, url, uiUrl }, () => addresses.join('  '));
  await runUntil(done.then(unwatch), surfaces);
}

/** Resolves at the first signal. A second one ends the process at once. */
export function askedToStop(): Promise<void> {
  let asked = false;
  return new Promise((resolve) => {
    const stop = (): void => {
      if (asked) process.exit(1);
      asked = true;
      resolve();
    };
    // Not `once`: a library that finds its own listener to be the last one raises the signal again.
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, stop);
  });
}

export async function runUntil(done: Promise<unknown>, running: Running): Promise<void> {
  try {
    await Promise.race([done, running.crashed.then((error) => Promise.reject(error))]);
  } finally {
    await running.stop();
  }
}

type RunOptions = GlobalOptions & { body?: string };

/** Uses the factory that is running. Where none is, it runs one for as long as the card takes. */
export async function run(title: string, options: RunOptions): Promise<void> {
  const wiring = await runningWiring(options);
  const connection = await connectTo(wiring.config).catch(() => null);
  try {
    if (connection && (await clientOf(wiring, connection.gateway).hosts()).some(({ alive }) => alive)) {
      return await carry(await callersClient(wiring, connection.gateway), title, options);
    }
  } finally {
    await connection?.close();
  }
  const asked = askedToStop().then(() => {
    process.exitCode = 1;
  });
  const factory = await startParts(wiring);
  const carried = callersClient(wiring, factory.gateway).then((client) => carry(client, title, options));
  await runUntil(Promise.race([asked, carried]), factory);
  if (process.exitCode) complain('Jidoka has stopped. Open cards continue at the next `jidoka up`.');
}

async function carry(client: JidokaClient, title: string, options: RunOptions): Promise<void> {
  const filed = await client.add({ title, body: options.body, project: options.project });
  const attendant = atTerminal() && !options.json ? askAtPrompt : async () => null;
  const card = await attend(client, filed, attendant, options.json);
  if (card.kind === 'report' && card.stage === 'done' && !options.json)
    print(`\n${reportText(await client.report(card))}`);
  if (card.stage !== 'done') process.exitCode = 1;
  show(options, card, headline);
}
