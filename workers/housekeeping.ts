// What a host tidies by itself.
import type { Host } from '../activities/workspace/context.ts';
import { keepCheckouts, sweep } from '../activities/workspace/sweep.ts';
import { removeUnwanted } from '../adapters/local/containers/abandoned.ts';
import { nearlyFullDisk } from '../adapters/local/disk/space.ts';
import { messageOf } from '../domain/faults.ts';
import { sizeText } from '../domain/text/markdown.ts';
import { beyond, totalBytes } from '../domain/upkeep/leftovers.ts';
import { findLeftovers, freeAll } from './clean.ts';
import { logger } from './logger.ts';
import type { Wiring } from './projects.ts';

const CLEAN_EVERY = 6 * 3_600_000;

/** Sweeps the workspaces, and now and then holds the leftovers to `host.keep`. A nearly full disk keeps none. */
export async function keepHouse(wiring: Wiring, host: Host, hostId: string): Promise<void> {
  await sweep(host, hostId);
  await removeUnwanted(wiring.config, host.projects).catch((error) =>
    logger.debug(`The host could not remove its old containers: ${messageOf(error)}`),
  );
  const { notes } = host.workspaces;
  const isLow = (): boolean => nearlyFullDisk(wiring.config) !== null;
  if (!isLow() && Date.now() - ((await notes.get<number>('cleaned')) ?? 0) < CLEAN_EVERY) return;

  const results = await freeAll(beyond(await findLeftovers(wiring), isLow() ? 0 : wiring.config.host.keep));
  for (const { name, fault } of results) if (fault) logger.warn(`The host could not free ${name}: ${fault}`);
  if (totalBytes(results) > 0)
    logger.info(`The host has freed ${sizeText(totalBytes(results))} that no open card needs.`);
  if (isLow()) await keepCheckouts(host, 0);
  await notes.set('cleaned', Date.now());
}
