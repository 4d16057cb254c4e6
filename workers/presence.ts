import { setTimeout as sleep } from 'node:timers/promises';
import type { Host } from '../activities/workspace/context.ts';
import type { Slots } from '../activities/workspace/slots.ts';
import { sweep } from '../activities/workspace/sweep.ts';
import { messageOf } from '../domain/faults.ts';
import { type HostReport, isDue } from '../domain/fleet.ts';
import type { TemporalGateway } from '../workflows/gateway.ts';
import { logger } from './logger.ts';
import type { Wiring } from './projects.ts';

const SWEEP_INTERVALS = 30;
const LONGEST_REST = 10 * 60_000;

/** Tells the fleet that the host lives and how full it is, and sweeps now and then. */
export class Presence {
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
    await this.gateway.join(await this.report(Math.max(sleeping, this.interval)));
  }

  async start(): Promise<void> {
    await this.gateway.join(await this.report(this.interval));
    this.draining = (await this.gateway.hosts()).some(({ id, draining }) => id === this.id && draining);
    this.reporting = this.repeat('report to the fleet', 1, () => this.tell());
    this.repeat('sweep', SWEEP_INTERVALS, () => sweep(this.host, this.id));
  }

  async stop(): Promise<void> {
    this.stopped.abort();
    const briefly = (job: Promise<void>): Promise<unknown> =>
      Promise.race([job.catch(() => {}), sleep(1000, null, { ref: false })]);
    // A report that is under way would otherwise overtake the last one, and the host would seem alive.
    await briefly(this.reporting);
    await briefly(this.report(0).then((last) => this.gateway.join(last)));
  }

  warnings(): string[] {
    return [...new Set(this.wiring.projects.flatMap(({ name }) => this.host.project(name).warnings))];
  }

  readonly rollCall = (): Promise<HostReport> => this.report(this.stopped.signal.aborted ? 0 : this.interval);

  private async tell(): Promise<void> {
    const known = await this.gateway.host(this.id);
    const report = await this.report(this.interval);
    if (!isDue(report, this.draining, known, Date.now())) return;
    try {
      this.draining = await this.gateway.report(report);
      this.rejoined = false;
    } catch (error) {
      // Joining is kept for a control worker that comes back, and restarts a fleet that was ended from outside.
      if (!this.rejoined && !this.stopped.signal.aborted) await this.gateway.join(report);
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

  private async report(interval: number): Promise<HostReport> {
    const use = (slots: Slots): HostReport['agents'] => ({
      slots: slots.concurrency,
      busy: slots.wanted,
    });
    return {
      id: this.id,
      labels: this.wiring.config.host.labels,
      projects: this.wiring.projects.map(({ name }) => name),
      agents: use(this.host.slots.agent),
      gates: use(this.host.slots.gate),
      worktrees: (await this.host.workspaces.list()).filter(({ hasCheckouts }) => hasCheckouts).length,
      interval,
      warnings: this.warnings(),
    };
  }
}
