import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { JidokaClient } from '../../api/client.ts';
import type { Config } from '../../config/schema.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import { ActionMeter } from '../support/action-meter.ts';
import { ProcessFactory } from '../support/process-factory.ts';
import { git, Repository } from '../support/repository.ts';
import { until } from '../support/story.ts';

export const AGENT = fileURLToPath(new URL('agent.sh', import.meta.url));
export const BY = { name: 'bench', via: 'test' };
const PARTS = ['server', 'control', 'host'] as const;
/** Linux counts CPU time in hundredths of a second. */
const TICKS = 100;

export interface RigOptions {
  turnSeconds?: number;
  project?: Partial<Config['projects'][string]>;
  host?: Config['host'];
  env?: Record<string, string>;
  /** A clone whose history takes the place of the sample's. */
  source?: string;
  /** npm's, as the machine's settings would name it. */
  registry?: string;
  /** Every part reaches Temporal through the rig's `meter`. */
  metered?: boolean;
}

/** A Temporal server, a control worker and a host, each a process, with a repository and a folder of cards. */
export class Rig {
  readonly dir = realpathSync(mkdtempSync(join(tmpdir(), 'jidoka-bench-')));
  readonly repo = new Repository(this.dir);
  /** The one folder outside its worktree that the agent writes. */
  readonly marks = join(this.dir, 'marks');
  readonly factory: ProcessFactory;
  client!: JidokaClient;
  meter?: ActionMeter;

  constructor({ turnSeconds = 0, project, host, env, source, registry }: RigOptions) {
    if (source) git(source, 'push', '--force', this.repo.origin, `HEAD:refs/heads/${this.repo.base}`);
    for (const name of ['marks', 'cards']) mkdirSync(join(this.dir, name));
    writeFileSync(join(this.marks, 'starts'), '');
    const shop = {
      repo: this.repo.origin,
      tracker: { kind: 'files', dir: join(this.dir, 'cards') },
      agent: { kind: 'command', command: ['sh', AGENT, this.marks, `${turnSeconds}`] },
      gate: ['true'],
      autonomy: 'lights-out',
      sandbox: 'required',
      allow: { read: [AGENT], write: [this.marks] },
      ...project,
    } satisfies RigOptions['project'];
    this.factory = new ProcessFactory(join(this.dir, 'factory'), { host, projects: { shop } }, env);
    if (registry) writeFileSync(join(this.factory.dir, '.npmrc'), `registry=${registry}\n`);
  }

  /** Writes cards as a person would. Those whose name starts with `ask` have a question in every draft. */
  file(name: string, count: number) {
    const keys = Array.from({ length: count }, (_, n) => `${name}-${n}`);
    for (const key of keys) writeFileSync(join(this.dir, 'cards', `${key}.md`), `# ${key}\n\nPlease add a file.\n`);
    return keys;
  }

  /** Looks at one card at a time, so that looking costs the same for any number of them. */
  async reach(keys: string[], holds: (card: CardView) => unknown, pause = 0) {
    for (const key of keys) {
      const probe = async () => {
        const card = (await this.client.gateway.look({ project: 'shop', key }))?.view;
        if (card && holds(card)) return true;
        if (card?.ask?.reason && card.ask.reason !== 'no_host') throw new Error(`${key} parked: ${card.ask.text}`);
        return sleep(pause, false);
      };
      await until(key, probe, 1800, 100);
    }
  }

  /** Seconds from filing one card to its end. */
  timeCard(title: string) {
    return timed(async () => this.reach([(await this.client.add({ title })).key], isDone));
  }

  /** Waits until the host has deleted the checkouts of the cards that have ended. */
  emptied() {
    return until('an empty bin', () => readdirSync(join(this.factory.dir, 'host/host/bin')).length === 0, 600);
  }

  /** CPU seconds so far, with those of children that have ended. */
  cpu() {
    return this.each((pid) => {
      const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
      return sum(fields.slice(11, 15).map(Number)) / TICKS;
    });
  }

  megabytes() {
    return this.each((pid) => Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024);
  }

  /** What each part spends on a job, in CPU seconds. */
  async spend(job: () => Promise<unknown>) {
    const before = this.cpu();
    const seconds = await timed(job);
    const after = this.cpu();
    const cpu = this.each((_, part) => after[part] - before[part]);
    return { seconds, cpu, total: sum(Object.values(cpu)) };
  }

  private each(read: (pid: number, part: (typeof PARTS)[number]) => number) {
    const entries = PARTS.map((part) => [part, read(this.factory.pid(part), part)]);
    return Object.fromEntries(entries) as Record<(typeof PARTS)[number], number>;
  }
}

export async function withRig<T>(options: RigOptions, job: (rig: Rig) => Promise<T>): Promise<T> {
  const rig = new Rig(options);
  try {
    await rig.factory.startServer();
    if (options.metered) {
      rig.meter = await ActionMeter.before(rig.factory.server.address);
      rig.factory.config.temporal.address = rig.meter.address;
    }
    await Promise.all([rig.factory.start('control'), rig.factory.start('host')]);
    rig.client = await rig.factory.connect();
    return await job(rig);
  } finally {
    await rig.factory.close();
    rig.meter?.close();
    rmSync(rig.dir, { recursive: true, force: true, maxRetries: 5 });
  }
}

export const isDone = ({ stage }: CardView) => stage === 'done';
export const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);
export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** In seconds. */
export async function timed(job: () => unknown): Promise<number> {
  const start = performance.now();
  await job();
  return (performance.now() - start) / 1000;
}
