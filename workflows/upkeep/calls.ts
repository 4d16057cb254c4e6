import { getExternalWorkflowHandle, proxyActivities } from '@temporalio/workflow';
import type { UpkeepActivities } from '../../activities/types.ts';
import { workLimit } from '../../domain/policy.ts';
import type { UpkeepInput } from '../../domain/upkeep/inputs.ts';
import { factory } from '../calls.ts';
import { ids, toProject } from '../messages.ts';

/** Each of these is safe to run twice, and spends nothing. */
export function onUpkeep({ policy }: UpkeepInput): UpkeepActivities {
  const retry = { maximumAttempts: policy.retry.attempts, initialInterval: policy.retry.backoff };
  return proxyActivities({ startToCloseTimeout: workLimit(policy, 'control'), heartbeatTimeout: '15 seconds', retry });
}

/** Replaces all that `source` has raised. */
export async function raise({ project }: UpkeepInput, source: string, alarms: string[]): Promise<void> {
  await getExternalWorkflowHandle(ids.project(factory(), project)).signal(toProject.alarms, source, alarms);
}
