import { localCaller } from '../api/access/local.ts';
import type { CardClient } from '../api/api-client.ts';
import { JidokaClient } from '../api/client.ts';
import { loadConfig } from '../config/load.ts';
import { UsageError } from '../domain/faults.ts';
import { type Wiring, wire } from '../workers/projects.ts';
import { runningConfig } from '../workers/running-config.ts';
import { connectTo } from '../workers/temporal/connection.ts';
import { refuseFullDisk } from '../workers/temporal/full-disk.ts';
import type { TemporalGateway } from '../workflows/gateway.ts';
import { isRemote, remote } from './api-clients.ts';
import { complain, type GlobalOptions } from './output.ts';

export const wiringFor = async ({ config }: GlobalOptions): Promise<Wiring> => wire(await loadConfig(config));

/** For a command that talks to a factory. */
export async function runningWiring(options: GlobalOptions): Promise<Wiring> {
  if (isRemote(options)) {
    throw new UsageError(
      "This command needs the factory's configuration, and does not work through JIDOKA_URL. " +
        'Use the board (`jidoka open`), or name a configuration with --config.',
    );
  }
  return wire(await runningConfig(complain, options.config));
}

/** The factory's own client, which no access rule limits. */
export function clientOf({ projects, artifacts }: Wiring, gateway: TemporalGateway): JidokaClient {
  return new JidokaClient(gateway, projects, artifacts);
}

/** A client that acts as whoever runs the command. */
export async function callersClient(wiring: Wiring, gateway: TemporalGateway, via = 'cli'): Promise<JidokaClient> {
  return clientOf(wiring, gateway).as({ ...(await localCaller(wiring)).caller, via });
}

/** Runs a short command against the factory that is running. */
export async function withClient<T>(options: GlobalOptions, job: (client: JidokaClient) => Promise<T>): Promise<T> {
  return connected(await runningWiring(options), job);
}

/** The same for a command that also works through the API, with `JIDOKA_URL` and a personal token. */
export async function withCards<T>(options: GlobalOptions, job: (client: CardClient) => Promise<T>): Promise<T> {
  return isRemote(options) ? job(await remote()) : withClient(options, job);
}

/** The connection lasts as long as the job. */
export async function connected<T>(
  wiring: Wiring,
  job: (client: JidokaClient) => Promise<T>,
  via?: string,
): Promise<T> {
  await refuseFullDisk(wiring.config);
  const { gateway, close } = await connectTo(wiring.config);
  return callersClient(wiring, gateway, via).then(job).finally(close);
}
