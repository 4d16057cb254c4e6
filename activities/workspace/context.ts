import PQueue from 'p-queue';
import type { ProcessGroup } from '../../domain/ports/shell.ts';
import type { Workspace } from '../../domain/ports/workspace.ts';
import type { HostStep } from '../../domain/steps.ts';
import { logRef, slugOf } from '../../domain/work-item/names.ts';
import { type Heartbeat, withHeartbeat } from '../heartbeat.ts';
import type { Host, HostProject, Machine } from './host.ts';
import { maskedLog, type StepLog } from './log.ts';

/** All that one step works with. While it lasts, no other step touches the card's workspace. */
export interface StepContext<H extends Machine = Host> {
  host: H;
  project: HostProject;
  step: HostStep;
  workspace: Workspace;
  heartbeat: Heartbeat;
  log: StepLog;
}

/** Enough for a step that calls no workflow. */
export type LocalContext = StepContext<Machine>;

/** Whose workspace it is. */
export type Owner = Pick<HostStep, 'project' | 'key' | 'life'>;

export const workspaceName = (owner: Owner): string => `${slugOf(owner)}-${owner.life.slice(-6)}`;

/** A step that no card owns, so the next sweep removes its workspace. */
export function projectStep(project: string, life: string, log = logRef({ project, key: '' }, life, 'gate')): HostStep {
  return { project, key: '', life, priority: 0, ref: '', log };
}

export function inWorkspace<T>(host: Host, step: HostStep, job: (context: StepContext) => Promise<T>): Promise<T> {
  return withHeartbeat(host.mask, (heartbeat) =>
    aloneAt(host, workspaceName(step), () => withContext(host, step, heartbeat, job)),
  );
}

export async function withContext<H extends Machine, T>(
  host: H,
  step: HostStep,
  heartbeat: Heartbeat,
  job: (context: StepContext<H>) => Promise<T>,
): Promise<T> {
  heartbeat.signal.throwIfAborted();
  const { project, key, life } = step;
  const workspace = host.workspaces.open(workspaceName(step));
  if (!(await workspace.notes.get<Owner>('owner'))) await workspace.notes.set('owner', { project, key, life });
  const log = maskedLog(await host.artifacts.append(step.log), host.mask);
  try {
    return await job({ host, project: host.project(project), step, workspace, heartbeat, log });
  } finally {
    await log.close();
  }
}

/** Temporal may start a step again while its first attempt is still alive, so the host keeps to one writer itself. */
export async function aloneAt<T>(host: Machine, workspace: string, job: () => Promise<T>): Promise<T> {
  const lock = host.workspaceLocks.get(workspace) ?? new PQueue({ concurrency: 1 });
  host.workspaceLocks.set(workspace, lock);
  try {
    return await lock.add(job);
  } finally {
    if (lock.size + lock.pending === 0) host.workspaceLocks.delete(workspace);
  }
}

/** Waits for a slot. A cancel ends the wait, but a job that has begun keeps its slot until it has stopped. */
export function inSlot<T>({ heartbeat }: LocalContext, slots: PQueue, rank: number, job: () => Promise<T>): Promise<T> {
  const waiting = new AbortController();
  const giveUp = (): void => waiting.abort(heartbeat.signal.reason);
  heartbeat.signal.throwIfAborted();
  heartbeat.signal.addEventListener('abort', giveUp);
  heartbeat.queued = true;
  const run = (): Promise<T> => {
    heartbeat.signal.removeEventListener('abort', giveUp);
    heartbeat.queued = false;
    return job();
  };
  return slots.add(run, { priority: -rank, signal: waiting.signal });
}

/** Set-up may leave services running until teardown. What a turn or a gate starts ends with it. */
export function groupOf({ host, workspace }: LocalContext, purpose: 'step' | 'work' | 'gate'): ProcessGroup {
  return host.processes.group(`${workspace.name}/${purpose}`);
}
