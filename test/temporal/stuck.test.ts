import { defaultFailureConverter, defaultPayloadConverter } from '@temporalio/common';
import proto from '@temporalio/proto';
import { expect, it } from 'vitest';
import { StuckRuns } from '../../workflows/stuck.ts';

const CAUSES = proto.temporal.api.enums.v1.WorkflowTaskFailedCause;
const loadedDataConverter = {
  failureConverter: defaultFailureConverter,
  payloadConverter: defaultPayloadConverter,
  payloadCodecs: [],
};

// No test can make a signal arrive just as a run closes, so this is the server's answer to that.
it.each([
  ['WORKFLOW_TASK_FAILED_CAUSE_UNHANDLED_COMMAND', null],
  ['WORKFLOW_TASK_FAILED_CAUSE_WORKFLOW_WORKER_UNHANDLED_FAILURE', 'It failed.'],
])('a run whose task failed with %s is stuck because of: %s', async (cause, said) => {
  const workflowTaskFailedEventAttributes = { cause: CAUSES[cause], failure: { message: 'It failed.' } };
  const history = { events: [{ workflowTaskFailedEventAttributes }, { workflowTaskCompletedEventAttributes: {} }] };
  const workflowService = { getWorkflowExecutionHistoryReverse: async () => ({ history }) };
  const run = { runId: 'run', status: { name: 'RUNNING' }, raw: { pendingWorkflowTask: { attempt: 2 } } };
  expect(await new StuckRuns({ workflowService, options: { loadedDataConverter } }).causeOf(run)).toBe(said);
});
