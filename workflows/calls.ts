// How workflows call activities and each other.
import {
  ActivityCancellationType,
  ActivityFailure,
  ApplicationFailure,
  getExternalWorkflowHandle,
  isCancellation,
  proxyActivities,
  TimeoutFailure,
  workflowInfo,
} from '@temporalio/workflow';
import type { ControlActivities, HostActivities } from '../activities/types.ts';
import type { Usage } from '../domain/budget/usage.ts';
import { messageOf } from '../domain/faults.ts';
import { tail } from '../domain/limits.ts';
import { POLL_SHIFT, type Policy, SLOT_WAIT, workLimit } from '../domain/policy.ts';
import type { Fault } from '../domain/steps.ts';
import type { UpkeepInput } from '../domain/upkeep/inputs.ts';
import type { CardEvent } from '../domain/work-item/events.ts';
import type { CardId } from '../domain/work-item/names.ts';
import { ids, toCard } from './messages.ts';

const HEARTBEAT = 15_000;
const LONGEST_HISTORY = 2000;
/** A workflow may have only so many signals under way. */
export const WOKEN_AT_ONCE = 500;
const RECORDED_FAULT = 'RecordedFault';

/** Workflows count attempts themselves, so that each one is seen and keeps its cost. */
const ONCE = {
  retry: { maximumAttempts: 1 },
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
} as const;

export const factory = (): string => workflowInfo().taskQueue;

export function onControl(policy: Policy, summary: string): ControlActivities {
  const heartbeatTimeout = Math.min(HEARTBEAT, policy.timeouts.host);
  return proxyActivities({ ...ONCE, startToCloseTimeout: workLimit(policy, 'control'), heartbeatTimeout, summary });
}

/** The poll never ends, and Temporal Cloud bills each heartbeat, so it may be silent for as long as a host. */
export function onWatch(policy: Policy): Pick<ControlActivities, 'watch'> {
  return proxyActivities({
    ...ONCE,
    startToCloseTimeout: POLL_SHIFT + policy.poll + workLimit(policy, 'control'),
    heartbeatTimeout: policy.timeouts.host,
    summary: 'Watching the tracker.',
  });
}

/** A host takes every task at once and queues it inside, so one that is not taken means a host that is gone. */
export function onHost(host: string, policy: Policy, summary: string): HostActivities {
  return proxyActivities({
    ...ONCE,
    taskQueue: ids.hostQueue(factory(), host),
    scheduleToStartTimeout: policy.timeouts.host,
    startToCloseTimeout: SLOT_WAIT + workLimit(policy, 'host'),
    heartbeatTimeout: Math.min(HEARTBEAT, policy.timeouts.host),
    summary,
  });
}

/** A `card` that finds none is woken when one comes. */
export function findHost(
  { project, policy }: UpkeepInput,
  prefer: string | null,
  card: CardId | null = null,
): Promise<string | null> {
  return onControl(policy, 'Finding a host.').place({ project, labels: policy.labels, prefer }, card);
}

/** For work that belongs to no card. It gives a name, since a promise would take the activities' proxy for another. */
export async function anyHost(input: UpkeepInput, prefer: string | null = null): Promise<string> {
  const host = await findHost(input, prefer);
  if (!host) throw ApplicationFailure.retryable('No host can take the project.');
  return host;
}

/** The error for a fault that an earlier run of the workflow met. */
export const recordedFault = (fault: Fault): ApplicationFailure =>
  ApplicationFailure.nonRetryable(fault.message, RECORDED_FAULT, fault);

export function faultOf(error: unknown): Fault {
  if (isCancellation(error)) return { kind: 'interrupted', message: 'It was interrupted.' };
  const cause = error instanceof ActivityFailure ? error.cause : error;
  if (cause instanceof TimeoutFailure) {
    if (cause.timeoutType === 'SCHEDULE_TO_START') return { kind: 'hostLost', message: 'The host is gone.' };
    const message = cause.timeoutType === 'HEARTBEAT' ? 'Its worker stopped answering.' : 'It did not end in time.';
    return { kind: 'passing', message, usage: usageIn(cause.lastHeartbeatDetails) };
  }
  if (!(cause instanceof ApplicationFailure)) return { kind: 'passing', message: messageOf(cause) };
  if (cause.type === RECORDED_FAULT) return cause.details?.[0] as Fault;
  if (cause.type === 'WorkerShutdown') return { kind: 'interrupted', message: 'Its worker was stopped.' };
  if (cause.type === 'HostDraining') return { kind: 'hostLost', message: cause.message };
  return {
    kind: cause.nonRetryable ? 'permanent' : 'passing',
    message: tail(cause.message),
    usage: usageIn(cause.details?.[0]),
  };
}

function usageIn(details: unknown): Usage | undefined {
  return details && typeof details === 'object' && 'costUsd' in details ? (details as Usage) : undefined;
}

/** False when the card has ended, and so need not be told. */
export function inform(card: CardId, event: CardEvent): Promise<boolean> {
  return getExternalWorkflowHandle(ids.card(factory(), card))
    .signal(toCard.events, [event])
    .then(
      () => true,
      () => false,
    );
}

export function historyIsLong(): boolean {
  return workflowInfo().continueAsNewSuggested || workflowInfo().historyLength > LONGEST_HISTORY;
}
