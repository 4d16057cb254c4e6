// A workflow whose task keeps failing cannot say so itself, and its memo stays as it was. This reads it from outside.
// It is no part of the workflows' bundle.
import type { Client } from '@temporalio/client';
import { decodeOptionalFailureToOptionalError } from '@temporalio/common/internal/internal-non-workflow';
import { optionalTsToMs } from '@temporalio/common/time';
import type { temporal } from '@temporalio/proto';
import { LRUCache } from 'lru-cache';
import { firstLine } from '../domain/text/markdown.ts';
import { FOREIGN_RUN } from './checkpoints.ts';
import { type Described as Run, rawInfoOf } from './migrations/before-key.ts';

type Event = temporal.api.history.v1.IHistoryEvent;

/** The server sets it after some failed tasks in a row, and it comes with every list. */
const REPORTED = 'TemporalReportedProblems';
/** A task may fail once and pass at once, and another build's run is about to be taken over. */
const PATIENCE = { failed: 2000, foreign: 60_000 };
/** One bad build can stop every card. A list reads the histories of only so many. */
const CAUSES_PER_LIST = 25;
/** `WORKFLOW_TASK_FAILED_CAUSE_UNHANDLED_COMMAND`: a signal came just as the run was closing, which is no fault. */
const SIGNAL_AT_CLOSE = 1;
const UNREAD = 'Ask for the status of this card to see why.';
const TIMES_OUT = 'Its task times out. The worker may be overloaded or out of memory.';

const attemptOf = ({ raw }: Run): number => ('pendingWorkflowTask' in raw && raw.pendingWorkflowTask?.attempt) || 0;

function isReported(run: Run): boolean {
  const info = rawInfoOf(run);
  return new TextDecoder().decode(info?.searchAttributes?.indexedFields?.[REPORTED]?.data ?? undefined).includes('=');
}

const isSuspect = (run: Run): boolean => run.status.name === 'RUNNING' && (attemptOf(run) > 1 || isReported(run));

/** Why runs are stuck. One that is well costs no call, and no call here is billed. */
export class StuckRuns {
  private readonly known = new LRUCache<string, Promise<string | null>>({ max: 1000, ttl: 1000 });

  constructor(private readonly client: Client) {}

  /** The causes of those that are stuck, by run id. */
  async among(runs: Run[]): Promise<Map<string, string>> {
    const found = runs.filter(isSuspect).map(async (run, nth) => {
      const cause = nth < CAUSES_PER_LIST ? await this.causeOf(run) : UNREAD;
      return cause ? [[run.runId, cause] as const] : [];
    });
    return new Map((await Promise.all(found)).flat());
  }

  /** A line for each of these workflows that is stuck. They are given by their type. */
  async alarms(workflowIds: Record<string, string>): Promise<string[]> {
    const lines = Object.entries(workflowIds).map(async ([type, workflowId]) => {
      const described = this.client.workflow.getHandle(workflowId).describe();
      const cause = await this.causeOf(await described.catch(() => null));
      return cause ? `The \`${type}\` workflow is stuck, because it keeps failing: ${cause}` : [];
    });
    return (await Promise.all(lines)).flat();
  }

  async causeOf(run: Run | null): Promise<string | null> {
    if (!run || !isSuspect(run)) return null;
    const reading = this.known.get(run.runId) ?? this.read(run).catch(() => null);
    if (!this.known.has(run.runId)) this.known.set(run.runId, reading);
    return reading;
  }

  private async read(run: Run): Promise<string | null> {
    const problems = await this.problemsOf(run);
    const failed = problems.find((event) => event.workflowTaskFailedEventAttributes?.failure);
    // A worker that was killed leaves one task to time out.
    if (!failed) return problems.length > 0 && (attemptOf(run) > 2 || isReported(run)) ? TIMES_OUT : null;
    const { failure } = failed.workflowTaskFailedEventAttributes ?? {};
    const error = await decodeOptionalFailureToOptionalError(this.client.options.loadedDataConverter, failure);
    const message = error?.message || 'It gave no reason.';
    const age = Date.now() - (optionalTsToMs(problems.at(-1)?.eventTime) ?? 0);
    return age < PATIENCE[message.includes(FOREIGN_RUN) ? 'foreign' : 'failed'] ? null : firstLine(message);
  }

  /** The tasks that have failed or timed out since the last that completed, the newest first. */
  private async problemsOf({ workflowId, runId }: Run): Promise<Event[]> {
    const { workflowService, options } = this.client;
    const request = { namespace: options.namespace, execution: { workflowId, runId }, maximumPageSize: 20 };
    const problems: Event[] = [];
    let nextPageToken: Uint8Array | undefined;
    do {
      const page = await workflowService.getWorkflowExecutionHistoryReverse({ ...request, nextPageToken });
      for (const event of page.history?.events ?? []) {
        if (event.workflowTaskCompletedEventAttributes) return problems;
        if (event.workflowTaskFailedEventAttributes?.cause === SIGNAL_AT_CLOSE) continue;
        if (event.workflowTaskFailedEventAttributes || event.workflowTaskTimedOutEventAttributes) problems.push(event);
      }
      ({ nextPageToken } = page);
    } while (nextPageToken?.length);
    return problems;
  }
}
