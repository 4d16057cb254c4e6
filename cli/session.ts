import { userInfo } from 'node:os';
import { JidokaClient } from '../api/client.ts';
import type { Sender } from '../domain/reply.ts';
import { loadConfig } from '../workers/config/load.ts';
import { runningConfig } from '../workers/config/running.ts';
import { connectTo } from '../workers/connect.ts';
import { type Wiring, wire } from '../workers/projects.ts';
import type { TemporalSwitchboard } from '../workflows/switchboard.ts';
import { complain, type GlobalOptions } from './output.ts';

export const wiringFor = async ({ config }: GlobalOptions): Promise<Wiring> => wire(await loadConfig(config));

/** For a command that talks to a factory. */
export const runningWiring = async ({ config }: GlobalOptions): Promise<Wiring> =>
  wire(await runningConfig(complain, config));

export function clientOf({ projects, artifacts }: Wiring, switchboard: TemporalSwitchboard): JidokaClient {
  return new JidokaClient(switchboard, projects, artifacts);
}

/** Runs a short command against the factory that is running. */
export async function withClient<T>(
  options: GlobalOptions,
  job: (client: JidokaClient, wiring: Wiring) => Promise<T>,
): Promise<T> {
  const wiring = await runningWiring(options);
  const { switchboard, close } = await connectTo(wiring);
  try {
    return await job(clientOf(wiring, switchboard), wiring);
  } finally {
    await close();
  }
}

export function whoever(): Sender {
  return { name: process.env.JIDOKA_USER || process.env.USER || userInfo().username, via: 'cli' };
}
