import { userInfo } from 'node:os';
import { JidokaClient } from '../api/client.ts';
import { loadConfig } from '../config/load.ts';
import type { Sender } from '../domain/work-item/reply.ts';
import { type Wiring, wire } from '../workers/projects.ts';
import { runningConfig } from '../workers/running-config.ts';
import { connectTo } from '../workers/temporal/connection.ts';
import { refuseFullDisk } from '../workers/temporal/full-disk.ts';
import type { TemporalGateway } from '../workflows/gateway.ts';
import { complain, type GlobalOptions } from './output.ts';

export const wiringFor = async ({ config }: GlobalOptions): Promise<Wiring> => wire(await loadConfig(config));

/** For a command that talks to a factory. */
export const runningWiring = async ({ config }: GlobalOptions): Promise<Wiring> =>
  wire(await runningConfig(complain, config));

export function clientOf({ projects, artifacts }: Wiring, gateway: TemporalGateway): JidokaClient {
  return new JidokaClient(gateway, projects, artifacts);
}

/** Runs a short command against the factory that is running. */
export async function withClient<T>(options: GlobalOptions, job: (client: JidokaClient) => Promise<T>): Promise<T> {
  return connected(await runningWiring(options), job);
}

/** The connection lasts as long as the job. */
export async function connected<T>(wiring: Wiring, job: (client: JidokaClient) => Promise<T>): Promise<T> {
  await refuseFullDisk(wiring.config);
  const { gateway, close } = await connectTo(wiring.config);
  return job(clientOf(wiring, gateway)).finally(close);
}

export function whoever(): Sender {
  return { name: process.env.JIDOKA_USER || process.env.USER || userInfo().username, via: 'cli' };
}
