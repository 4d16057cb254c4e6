import PQueue from 'p-queue';
import { logRef, slugOf } from '../../domain/names.ts';
import type { Desk } from '../../domain/ports/desk.ts';
import type { ProcessGroup } from '../../domain/ports/shell.ts';
import type { HostStep } from '../../domain/steps.ts';
import { type Pulse, withPulse } from '../heartbeat.ts';
import type { Host, HostedProject, Machine } from './host.ts';
import { maskedLog, type StepLog } from './log.ts';

/** All that one step works with. While it lasts, no other step touches the card's desk. */
export interface Bench<H extends Machine = Host> {
  host: H;
  project: HostedProject;
  step: HostStep;
  desk: Desk;
  pulse: Pulse;
  log: StepLog;
}

/** Enough for a step that calls no workflow. */
export type LocalBench = Bench<Machine>;

/** Whose desk it is. */
export type Owner = Pick<HostStep, 'project' | 'key' | 'life'>;

export const deskName = (owner: Owner): string => `${slugOf(owner)}-${owner.life.slice(-6)}`;

/** A step that no card owns, so the next sweep removes its desk. */
export function errand(project: string, life: string, log = logRef({ project, key: '' }, life, 'gate')): HostStep {
  return { project, key: '', life, priority: 0, ref: '', log };
}

export function atBench<T>(host: Host, step: HostStep, job: (bench: Bench) => Promise<T>): Promise<T> {
  return withPulse(host.mask, (pulse) => aloneAt(host, deskName(step), () => withBench(host, step, pulse, job)));
}

export async function withBench<H extends Machine, T>(
  host: H,
  step: HostStep,
  pulse: Pulse,
  job: (bench: Bench<H>) => Promise<T>,
): Promise<T> {
  pulse.signal.throwIfAborted();
  const { project, key, life } = step;
  const desk = host.desks.open(deskName(step));
  if (!(await desk.notes.get<Owner>('owner'))) await desk.notes.set('owner', { project, key, life });
  const log = maskedLog(await host.artifacts.append(step.log), host.mask);
  try {
    return await job({ host, project: host.project(project), step, desk, pulse, log });
  } finally {
    await log.close();
  }
}

/** Temporal may start a step again while its first attempt is still alive, so the host keeps to one writer itself. */
export async function aloneAt<T>(host: Machine, desk: string, job: () => Promise<T>): Promise<T> {
  const turnstile = host.turnstiles.get(desk) ?? new PQueue({ concurrency: 1 });
  host.turnstiles.set(desk, turnstile);
  try {
    return await turnstile.add(job);
  } finally {
    if (turnstile.size + turnstile.pending === 0) host.turnstiles.delete(desk);
  }
}

/** Waits for a slot. A cancel ends the wait, but a job that has begun keeps its slot until it has stopped. */
export function inSlot<T>({ pulse }: LocalBench, slots: PQueue, rank: number, job: () => Promise<T>): Promise<T> {
  const waiting = new AbortController();
  const giveUp = (): void => waiting.abort(pulse.signal.reason);
  pulse.signal.throwIfAborted();
  pulse.signal.addEventListener('abort', giveUp);
  pulse.queued = true;
  const run = (): Promise<T> => {
    pulse.signal.removeEventListener('abort', giveUp);
    pulse.queued = false;
    return job();
  };
  return slots.add(run, { priority: -rank, signal: waiting.signal });
}

/** Set-up may leave services running until teardown. What a turn or a gate starts ends with it. */
export function groupOf({ host, desk }: LocalBench, purpose: 'step' | 'work' | 'gate'): ProcessGroup {
  return host.processes.group(`${desk.name}/${purpose}`);
}
