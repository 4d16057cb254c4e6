import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure } from '@temporalio/common';
import writeFileAtomic from 'write-file-atomic';
import { createHostActivities } from '../activities/host.ts';
import { Mailboxes } from '../activities/turn/steering.ts';
import type { HostActivities } from '../activities/types.ts';
import type { Host } from '../activities/workspace/context.ts';
import type { Slots } from '../activities/workspace/slots.ts';
import { endAbandoned } from '../adapters/local/containers/abandoned.ts';
import { fullDisk, nearlyFullDisk } from '../adapters/local/disk/space.ts';
import { createWorkspaces } from '../adapters/local/disk/workspaces.ts';
import { mirrorsIn } from '../adapters/local/git/mirror.ts';
import { signingKey } from '../adapters/local/receipts/keys.ts';
import { signersWith } from '../adapters/local/receipts/signer.ts';
import { createSecretScanner } from '../adapters/local/secrets/scanner.ts';
import { createProcesses } from '../adapters/local/shell/processes.ts';
import { messageOf } from '../domain/faults.ts';
import { type HostStatus, isDue } from '../domain/fleet.ts';
import type { TemporalGateway } from '../workflows/gateway.ts';
import { ids } from '../workflows/messages.ts';
import { hostProject } from './host-project.ts';
import { keepHouse } from './housekeeping.ts';
import { logger } from './logger.ts';
import { machineIn, slotCounts } from './machine.ts';
import { lookUp, type Wiring } from './projects.ts';
import { lockFolder } from './temporal/lock.ts';
import { type Reconfigurable, Replaceable, type Running, startWorker } from './worker.ts';

/** Steps wait for their slots inside the host. Were Temporal to hold them back, a full host would look like a dead one. */
const EVERY_TASK = 10_000;

/** Runs turns, gates and git work for the cards that are placed on this machine. */
export async function startHost(
  first: Wiring,
  gateway: TemporalGateway,
): Promise<Running & Reconfigurable & { warnings: string[] }> {
  const dir = join(first.config.stateDir, 'host');
  const unlock = lockFolder(dir, 'A host');
  try {
    const openMirror = mirrorsIn(join(dir, 'mirrors'), first.config.env);
    const { close, ...projects } = await hostProjects(first, openMirror);
    const host: Host = {
      ...machineIn(dir, first, projects.project),
      ...projects,
      releasing: new Set(),
      releases: {
        workspaces: createWorkspaces(join(dir, 'releases')),
        processes: createProcesses(join(dir, 'releases', 'processes')),
      },
      gateway,
      fullDisk: () => fullDisk(first.config),
      tellWaiting: (step, waitsFor) => gateway.inform(step, [{ kind: 'slot', log: step.log, waitsFor }]),
      mailboxes: new Mailboxes(),
      scanner: createSecretScanner(),
    };
    // What a killed worker left running may still be writing and spending.
    await host.processes.endAll();
    await endAbandoned(first.config).catch((error) => logger.warn(`Containers may be left: ${messageOf(error)}`));
    const presence = new Presence(first, gateway, host, first.config.host.id ?? keptId(dir));
    const steps = new Replaceable({ activities: createHostActivities(host), close });
    const worker = await startWorker(first, {
      taskQueue: ids.hostQueue(gateway.factory, presence.id),
      activities: { ...unlessDraining(steps.activities, () => presence.draining), rollCall: presence.rollCall },
      maxConcurrentActivityTaskExecutions: EVERY_TASK,
    });
    await presence.start();
    return {
      warnings: presence.warnings(),
      crashed: worker.crashed,
      async prepare(wiring) {
        const { close, ...projects } = await hostProjects(wiring, openMirror);
        const { agents, gates } = slotCounts(wiring.config.host);
        const next = { ...host, ...projects, mask: wiring.mask, worktrees: wiring.config.host.worktrees };
        return async () => {
          host.slots.agent.concurrency = agents;
          host.slots.gate.concurrency = gates;
          steps.replace({ activities: createHostActivities(next), close });
          await presence.reconfigure(wiring, next);
        };
      },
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

async function hostProjects(
  { config, projects }: Wiring,
  openMirror: ReturnType<typeof mirrorsIn>,
): Promise<Pick<Host, 'project' | 'projects' | 'signer'> & { close(): Promise<unknown> }> {
  const signerFor = signersWith(await signingKey(config.receipts, config), config.receipts, config.env);
  const opened = await Promise.allSettled(
    projects.map(async (project) => [project.name, await hostProject(config, project, openMirror)] as const),
  );
  const hosted = new Map(opened.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : [])));
  const close = (): Promise<unknown> => Promise.all([...hosted.values()].map((each) => each.close()));
  const refused = opened.find((result) => result.status === 'rejected');
  if (refused) await close().then(() => Promise.reject(refused.reason));

  const project = lookUp(hosted);
  const signers = projects.map(
    ({ name, options }) => [name, signerFor(project(name).mirror, options.identity)] as const,
  );
  return { project, projects: [...hosted.keys()], signer: lookUp(new Map(signers)), close };
}

function keptId(dir: string): string {
  const file = join(dir, 'id');
  const kept = existsSync(file) ? readFileSync(file, 'utf8').trim() : '';
  if (/^[^\p{C}\ufffd]+$/u.test(kept)) return kept;
  // After damage, its cards move to the new name as they would from any lost host.
  const id = `${hostname().split('.')[0]}-${randomBytes(2).toString('hex')}`;
  writeFileAtomic.sync(file, id);
  return id;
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

const SWEEP_INTERVALS = 30;
const LONGEST_REST = 10 * 60_000;

/** Tells the fleet that the host lives and how full it is, and sweeps now and then. */
class Presence {
  draining = false;
  private readonly stopped = new AbortController();
  private reporting = Promise.resolve();
  private rejoined = false;

  constructor(
    private wiring: Wiring,
    private readonly gateway: TemporalGateway,
    private host: Host,
    readonly id: string,
  ) {}

  private get interval(): number {
    return Math.ceil(Math.min(...this.wiring.projects.map(({ policy }) => policy.timeouts.host)) / 3);
  }

  /** The fleet hears at once of a new project or label, so that no card parks for want of it. */
  async reconfigure(wiring: Wiring, host: Host): Promise<void> {
    const sleeping = this.interval;
    this.wiring = wiring;
    this.host = host;
    await this.gateway.fleet.join(await this.report(Math.max(sleeping, this.interval)));
  }

  async start(): Promise<void> {
    await this.gateway.fleet.join(await this.report(this.interval));
    this.draining = (await this.gateway.fleet.hosts()).some(({ id, draining }) => id === this.id && draining);
    this.reporting = this.repeat('report to the fleet', 1, () => this.tell());
    this.repeat('tidy up', SWEEP_INTERVALS, () => keepHouse(this.wiring, this.host, this.id));
  }

  async stop(): Promise<void> {
    this.stopped.abort();
    const briefly = (job: Promise<void>): Promise<unknown> =>
      Promise.race([job.catch(() => {}), sleep(1000, null, { ref: false })]);
    // A report that is under way would otherwise overtake the last one, and the host would seem alive.
    await briefly(this.reporting);
    await briefly(this.report(0).then((last) => this.gateway.fleet.join(last)));
  }

  warnings(): string[] {
    return [...new Set(this.wiring.projects.flatMap(({ name }) => this.host.project(name).warnings))];
  }

  readonly rollCall = (): Promise<HostStatus> => this.report(this.stopped.signal.aborted ? 0 : this.interval);

  private async tell(): Promise<void> {
    const known = await this.gateway.fleet.host(this.id);
    const report = await this.report(this.interval);
    if (!isDue(report, this.draining, known, Date.now())) return;
    try {
      this.draining = await this.gateway.fleet.update(report);
      this.rejoined = false;
    } catch (error) {
      // Joining is kept for a control worker that comes back, and restarts a fleet that was ended from outside.
      if (!this.rejoined && !this.stopped.signal.aborted) await this.gateway.fleet.join(report);
      this.rejoined = true;
      throw error;
    }
  }

  private async repeat(what: string, intervals: number, job: () => Promise<void>): Promise<void> {
    const { signal } = this.stopped;
    while (!signal.aborted) {
      await job().catch((error) => signal.aborted || logger.debug(`The host could not ${what}: ${messageOf(error)}`));
      await sleep(Math.min(intervals * this.interval, LONGEST_REST), null, { signal }).catch(() => {});
    }
  }

  private async report(interval: number): Promise<HostStatus> {
    const use = (slots: Slots): HostStatus['agents'] => ({
      slots: slots.concurrency,
      busy: slots.wanted,
    });
    return {
      id: this.id,
      labels: this.wiring.config.host.labels,
      projects: this.wiring.projects.map(({ name }) => name),
      agents: use(this.host.slots.agent),
      gates: use(this.host.slots.gate),
      releasing: this.host.releasing.size > 0,
      worktrees: (await this.host.workspaces.list()).filter(({ hasCheckouts }) => hasCheckouts).length,
      interval,
      warnings: [...this.warnings(), ...[nearlyFullDisk(this.wiring.config) ?? []].flat()],
    };
  }
}
