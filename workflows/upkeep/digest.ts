import { proxyActivities } from '@temporalio/workflow';
import type { UpkeepActivities } from '../../activities/types.ts';
import { job } from '../resumable.ts';

// It is tried again until the schedule's timeout ends the run.
const control = proxyActivities<UpkeepActivities>({
  startToCloseTimeout: '5 minutes',
  heartbeatTimeout: '15 seconds',
  retry: { maximumInterval: '5 minutes' },
  summary: 'Posting the digest.',
});

/** Posts one project's digest to its chat. A schedule starts it. */
export const digest = job((project: string, { runId, startedAt }) =>
  control.postDigest(project, { id: runId, dueAt: startedAt }),
);
