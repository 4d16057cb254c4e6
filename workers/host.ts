import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { ApplicationFailure } from '@temporalio/common';
import { createHostActivities } from '../activities/host/activities.ts';
import type { Host } from '../activities/host/host.ts';
import type { HostActivities } from '../activities/types.ts';
import { createDesks } from '../adapters/disk/desks.ts';
import { mirrorsIn } from '../adapters/git/mirror.ts';
import { signingKey } from '../adapters/receipts/keys.ts';
import { notariesWith } from '../adapters/receipts/notary.ts';
import { createSecretScanner } from '../adapters/secrets/scanner.ts';
import { createProcesses } from '../adapters/shell/processes.ts';
import { ids } from '../workflows/messages.ts';
import type { TemporalSwitchboard } from '../workflows/switchboard.ts';
import { hostProject } from './hosted-project.ts';
import { machineIn } from './machine.ts';
import { Presence } from './presence.ts';
import { lookUp, type Wiring } from './projects.ts';
import { lockFolder } from './temporal/lock.ts';
import { type Running, startWorker } from './worker.ts';

/** Steps wait for their slots inside the host. Were Temporal to hold them back, a full host would look like a dead one. */
const EVERY_TASK = 10_000;

/** Runs turns, gates and git work for the cards that are placed on this machine. */
export async function startHost(
  wiring: Wiring,
  switchboard: TemporalSwitchboard,
): Promise<Running & { warnings: string[] }> {
  const dir = join(wiring.config.stateDir, 'host');
  const unlock = lockFolder(dir, 'A host');
  try {
    const host = await assemble(wiring, switchboard, dir);
    // What a killed worker left running may still be writing and spending.
    await host.processes.endAll();
    const presence = new Presence(wiring, switchboard, host, wiring.config.host.id ?? keptId(dir));
    const worker = await startWorker(wiring, {
      taskQueue: ids.hostQueue(switchboard.factory, presence.id),
      activities: unlessDraining(createHostActivities(host), () => presence.draining),
      maxConcurrentActivityTaskExecutions: EVERY_TASK,
    });
    await presence.start();
    return {
      warnings: presence.warnings(),
      crashed: worker.crashed,
      async stop() {
        await Promise.all([presence.stop(), worker.stop()]);
        await host.processes.endAll().finally(unlock);
      },
    };
  } catch (error) {
    unlock();
    throw error;
  }
}

async function assemble(wiring: Wiring, switchboard: TemporalSwitchboard, dir: string): Promise<Host> {
  const { config, projects } = wiring;
  const openMirror = mirrorsIn(join(dir, 'mirrors'), config.env);
  const hosted = await Promise.all(
    projects.map(async (project) => [project.name, await hostProject(config, project, openMirror)] as const),
  );
  const project = lookUp(new Map(hosted));
  const notaryFor = notariesWith(await signingKey(config.receipts, config), config.receipts, config.env);
  const notaries = projects.map(
    ({ name, options }) => [name, notaryFor(project(name).mirror, options.identity)] as const,
  );
  return {
    ...machineIn(dir, wiring, project),
    notary: lookUp(new Map(notaries)),
    releases: {
      desks: createDesks(join(dir, 'releases')),
      processes: createProcesses(join(dir, 'releases', 'processes')),
    },
    switchboard,
    scanner: createSecretScanner(),
  };
}

function keptId(dir: string): string {
  const file = join(dir, 'id');
  if (!existsSync(file)) writeFileSync(file, `${hostname().split('.')[0]}-${randomBytes(2).toString('hex')}`);
  return readFileSync(file, 'utf8').trim();
}

/** A draining host finishes and lands what it has begun, and sends each card's next piece of work elsewhere. */
function unlessDraining(activities: HostActivities, draining: () => boolean): HostActivities {
  const refuse = (): Promise<never> =>
    Promise.reject(ApplicationFailure.create({ type: 'HostDraining', message: 'The host is draining.' }));
  return {
    ...activities,
    turn: (step) => (draining() ? refuse() : activities.turn(step)),
    verify: (step) => (draining() ? refuse() : activities.verify(step)),
  };
}
