import PQueue from 'p-queue';
import type { ProcessGroup } from '../../domain/ports/shell.ts';
import type { Workspace } from '../../domain/ports/workspace.ts';
import type { HostStep } from '../../domain/steps.ts';
import { type CardId, logRef, slugOf } from '../../domain/work-item/names.ts';
import type { Slot } from '../../domain/work-item/state.ts';
import { type Heartbeat, withHeartbeat } from '../heartbeat.ts';
import type { Host, HostProject, Machine } from './host.ts';

/** A shorter wait for a slot is not worth a change of status. */
const SHORT_WAIT = 1000;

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

/** Whose workspace it is, as its note on disk says. `life` is the run id. */
export type Owner = CardId & { life: string };

export const workspaceName = (step: HostStep): string => `${slugOf(step)}-${step.runId.slice(-6)}`;

/** A step that no card owns, so the next sweep removes its workspace. */
export function projectStep(
  project: string,
  runId: string,
  log = logRef({ project, key: '' }, runId, 'gate'),
): HostStep {
  return { project, key: '', runId, priority: 0, ref: '', log };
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
  const { project, key, runId } = step;
  const workspace = host.workspaces.open(workspaceName(step));
  if (!(await workspace.notes.get<Owner>('owner'))) await workspace.notes.set('owner', { project, key, life: runId });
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
export async function inSlot<T>(
  context: LocalContext,
  slot: Slot | 'git',
  rank: number,
  job: () => Promise<T>,
): Promise<T> {
  const { host, step, heartbeat } = context;
  const tell = (waitsFor: Slot | null): Promise<unknown> | undefined =>
    host.tellWaiting?.(step, waitsFor).catch(() => {});
  let told: Promise<unknown> | undefined;
  const timer = setTimeout(() => {
    if (slot !== 'git') told = tell(slot);
  }, SHORT_WAIT);
  heartbeat.queued = true;
  try {
    return await host.slots[slot].run(step.project, rank, heartbeat.signal, () => {
      clearTimeout(timer);
      told?.then(() => tell(null));
      heartbeat.queued = false;
      return job();
    });
  } finally {
    clearTimeout(timer);
  }
}

/** Set-up may leave services running until teardown. What a turn or a gate starts ends with it. */
export function groupOf({ host, workspace }: LocalContext, purpose: 'step' | 'work' | 'gate'): ProcessGroup {
  return host.processes.group(`${workspace.name}/${purpose}`);
}

/** A longer line is written in pieces, and a secret that lies across two of them would not be masked. */
const LONGEST_LINE = 64 * 1024;

export interface StepLog {
  write(text: string): void;
  line(text: string): void;
  close(): Promise<void>;
}

/** A step's log, masked by whole lines. A log that cannot be stored never fails its step. */
export function maskedLog(log: Omit<StepLog, 'line'>, mask: (text: string) => string): StepLog {
  let unfinished = '';

  function write(text: string): void {
    unfinished += text;
    const end = unfinished.length > LONGEST_LINE ? unfinished.length : unfinished.lastIndexOf('\n') + 1;
    if (end > 0) log.write(mask(unfinished.slice(0, end)));
    unfinished = unfinished.slice(end);
  }

  return {
    write,
    line: (text) => write(`${unfinished ? '\n' : ''}${text}\n`),
    async close() {
      if (unfinished) write('\n');
      await log.close().catch(() => {});
    },
  };
}
