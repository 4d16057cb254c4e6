// A run's history as plain data. Nothing in this folder is part of the workflows' bundle.
import type { Client } from '@temporalio/client';
import { ActivityFailure, type LoadedDataConverter, RetryState, type SerializationContext } from '@temporalio/common';
import {
  decodeArrayFromPayloads,
  decodeMapFromPayloads,
  decodeOptionalFailureToOptionalError,
} from '@temporalio/common/internal/internal-non-workflow';
import { optionalTsToMs } from '@temporalio/common/time';
import type { temporal } from '@temporalio/proto';
import type { CallOutcome, Signal } from '../../domain/migrations/versions.ts';
import { faultOf } from '../calls.ts';
import { CANCEL, CHILD, type RunRef } from '../checkpoints.ts';
import { argumentsOf } from '../envelope.ts';
import { converterAt, keyRequiredAt } from './before-key.ts';

type Payloads = temporal.api.common.v1.IPayloads | null | undefined;
type Id = temporal.api.history.v1.IHistoryEvent['eventId'];

/** An activity, a child or a signal that the run sent, or an update that it took. */
export interface Call extends Signal {
  kind: 'activity' | 'child' | 'signal' | 'update';
  /** The workflow that a signal went to. */
  to?: string;
  /** A child's is the id of its run. */
  outcome?: CallOutcome;
}

export interface MemoChange {
  kind: 'memo';
  memo: Record<string, unknown>;
}

/** What came for a run between two of its tasks. */
export interface Arrivals {
  signals: Signal[];
  ended: Call[];
}

export interface Task extends Arrivals {
  /** What `Date.now()` gave in it. */
  at: number;
  commands: (Call | MemoChange)[];
}

export interface Run {
  type: string;
  taskQueue: string;
  args: unknown[];
  firstRunId: string;
  startedAt: number;
  continued: boolean;
  /** The run that it continued as. */
  next: string | null;
  /** As it stands after the last task. */
  memo: Record<string, unknown>;
  tasks: Task[];
  /** What no task has taken in. */
  pending: Arrivals;
}

export const callsOf = ({ tasks }: Run): Call[] =>
  tasks.flatMap(({ commands }) => commands.filter((command) => command.kind !== 'memo'));

export const succeeded = ({ outcome }: Call): boolean => outcome !== undefined && 'value' in outcome;

export const valueIn = <T>({ outcome }: Call): T | undefined =>
  outcome && 'value' in outcome ? (outcome.value as T) : undefined;

export async function fetchRun({ workflow, options }: Client, { workflowId, runId }: RunRef): Promise<Run> {
  const history = await workflow.getHandle(workflowId, runId || undefined).fetchHistory();
  return decodeRun(history, options.loadedDataConverter, workflowId);
}

export async function decodeRun(
  { events }: temporal.api.history.v1.IHistory,
  newest: LoadedDataConverter,
  workflowId = '',
): Promise<Run> {
  const startedAt = optionalTsToMs(events?.[0]?.eventTime) ?? 0;
  let converter = converterAt(newest, startedAt);
  const own = { type: 'workflow', namespace: '', workflowId } as const;
  const activities = new Map<string, SerializationContext>();
  const values = (given: Payloads, owner: SerializationContext = own): Promise<unknown[]> =>
    decodeArrayFromPayloads(converter, given?.payloads, owner);
  const start = events?.[0]?.workflowExecutionStartedEventAttributes;
  if (!events || !start) throw new Error('The history has no start.');
  const run: Run = {
    type: start.workflowType?.name ?? '',
    taskQueue: start.taskQueue?.name ?? '',
    args: await values(start.input),
    firstRunId: start.firstExecutionRunId ?? '',
    startedAt,
    continued: Boolean(start.continuedExecutionRunId),
    next: null,
    memo: (await decodeMapFromPayloads(converter, start.memo?.fields, own)) ?? {},
    tasks: [],
    pending: { signals: [], ended: [] },
  };
  const calls = new Map<string, Call>();
  let taskAt = 0;

  function open(id: Id, call: Call): void {
    calls.set(String(id), call);
    run.tasks.at(-1)?.commands.push(call);
  }
  function end(id: Id, outcome: CallOutcome): void {
    const call = calls.get(String(id));
    if (call) run.pending.ended.push(Object.assign(call, { outcome }));
  }
  async function failed(failure: temporal.api.failure.v1.IFailure | null | undefined): Promise<CallOutcome> {
    const cause = await decodeOptionalFailureToOptionalError(converter, failure);
    return { fault: faultOf(new ActivityFailure('', '', '', RetryState.RETRY_POLICY_NOT_SET, '', cause)) };
  }

  for (const event of events) {
    const [id, at] = [event.eventId, optionalTsToMs(event.eventTime) ?? 0];
    converter = converterAt(newest, at);
    const message = async (
      name: string | null | undefined,
      given: Payloads,
      owner?: SerializationContext,
    ): Promise<Signal[]> => {
      const args = argumentsOf(name ?? '', await values(given, owner), keyRequiredAt(newest, at));
      return args ? [{ name: name ?? '', args }] : [];
    };
    if (event.workflowTaskStartedEventAttributes) taskAt = at;
    if (event.workflowTaskCompletedEventAttributes) {
      run.tasks.push({ ...run.pending, at: taskAt, commands: [] });
      run.pending = { signals: [], ended: [] };
    }
    run.next = event.workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId ?? run.next;

    const signal = event.workflowExecutionSignaledEventAttributes;
    if (signal) run.pending.signals.push(...(await message(signal.signalName, signal.input)));
    if (event.workflowExecutionCancelRequestedEventAttributes) run.pending.signals.push({ name: CANCEL, args: [] });

    const upserted = event.workflowPropertiesModifiedEventAttributes?.upsertedMemo;
    const memo = await decodeMapFromPayloads(converter, upserted?.fields, own);
    if (memo) run.tasks.at(-1)?.commands.push({ kind: 'memo', memo });
    Object.assign(run.memo, memo);

    const scheduled = event.activityTaskScheduledEventAttributes;
    if (scheduled) {
      const owner = { ...own, type: 'activity', activityId: scheduled.activityId ?? '', isLocal: false } as const;
      activities.set(String(id), owner);
      open(id, {
        kind: 'activity',
        name: scheduled.activityType?.name ?? '',
        args: await values(scheduled.input, owner),
      });
    }
    const completed = event.activityTaskCompletedEventAttributes;
    if (completed) {
      const [value] = await values(completed.result, activities.get(String(completed.scheduledEventId)));
      end(completed.scheduledEventId, { value });
    }
    const failure = event.activityTaskFailedEventAttributes ?? event.activityTaskTimedOutEventAttributes;
    if (failure) end(failure.scheduledEventId, await failed(failure.failure));
    const cancelled = event.activityTaskCanceledEventAttributes;
    if (cancelled) end(cancelled.scheduledEventId, await failed({ canceledFailureInfo: {} }));

    const sent = event.signalExternalWorkflowExecutionInitiatedEventAttributes;
    const to = sent?.workflowExecution?.workflowId ?? '';
    for (const each of sent ? await message(sent.signalName, sent.input, { ...own, workflowId: to }) : [])
      open(id, { kind: 'signal', ...each, to });
    const arrived = event.externalWorkflowExecutionSignaledEventAttributes;
    if (arrived) end(arrived.initiatedEventId, { value: null });
    const missed = event.signalExternalWorkflowExecutionFailedEventAttributes;
    if (missed) end(missed.initiatedEventId, await failed({ message: 'The workflow is not running.' }));

    const child = event.startChildWorkflowExecutionInitiatedEventAttributes;
    if (child) open(id, { kind: 'child', name: CHILD, args: [child.workflowId] });
    const begun = event.childWorkflowExecutionStartedEventAttributes;
    if (begun) end(begun.initiatedEventId, { value: begun.workflowExecution?.runId });

    const update = event.workflowExecutionUpdateAcceptedEventAttributes?.acceptedRequest?.input;
    for (const each of update ? await message(update.name, update.args) : []) open(id, { kind: 'update', ...each });
    const answered = event.workflowExecutionUpdateCompletedEventAttributes;
    if (answered) end(answered.acceptedEventId, { value: (await values(answered.outcome?.success))[0] });
  }
  return run;
}
