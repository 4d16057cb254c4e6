// A query that waits for a worker is handed the history as it is by then, which may end in a task that has not started.
// Temporal's SDK runs that task as a replay, at the time of the one before, and later sends its commands as the real
// task's. Such a history has lost a checkpoint, and may never replay. So the query fails, which makes the worker forget the run.
import { type ActivateInput, workflowInfo } from '@temporalio/workflow';
import { UNSTARTED_TASK } from './checkpoints.ts';

/** The id of a query that comes without a task of the workflow's. */
const ALONE = 'legacy_query';

/**
 * Gives a check for each activation of one run. A task that did start may look the same, so only the query is ever
 * failed. To fail the task would stop the workflow at every replay.
 */
export function refusingUnstartedTasks(): (input: ActivateInput) => void {
  let last = { historyLength: 0, start: '', seemsUnstarted: false };
  return ({ activation: { jobs, timestamp } }) => {
    if (last.seemsUnstarted && jobs?.some((job) => job.queryWorkflow?.queryId === ALONE))
      throw new Error(UNSTARTED_TASK);
    // Neither of these comes with a task of its own.
    if (jobs?.some((job) => job.queryWorkflow || job.resolveActivity?.isLocal)) return;
    const { historyLength, historySize, unsafe } = workflowInfo();
    // These are recorded only when a task starts.
    const start = [historySize, timestamp?.seconds, timestamp?.nanos].join();
    const seemsUnstarted = unsafe.isReplaying && historyLength > last.historyLength && start === last.start;
    last = { historyLength, start, seemsUnstarted };
  };
}
