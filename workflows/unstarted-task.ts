// A query that waits for a worker is handed the history as it is by then, which may end in a task that has not started.
// Temporal's SDK runs that task as a replay, at the time of the one before, and later sends its commands as the real
// task's. Such a history has lost a checkpoint, and may never replay. So the query fails, which makes the worker forget the run.
import { type ActivateInput, workflowInfo } from '@temporalio/workflow';
import { UNSTARTED_TASK } from './checkpoints.ts';

/** Gives a check for each activation of one run. */
export function refusingUnstartedTasks(): (input: ActivateInput) => void {
  let last = { historyLength: 0, historySize: 0 };
  return ({ activation: { jobs } }) => {
    // Neither of these comes with a task of its own.
    if (jobs?.some((job) => job.queryWorkflow || job.resolveActivity?.isLocal)) return;
    const { historyLength, historySize, unsafe } = workflowInfo();
    // The size is recorded only when a task starts.
    const isUnstarted = historyLength > last.historyLength && historySize > 0 && historySize === last.historySize;
    last = { historyLength, historySize };
    if (isUnstarted && unsafe.isReplaying) throw new Error(UNSTARTED_TASK);
  };
}
