import { getExternalWorkflowHandle, isCancellation, proxyActivities, sleep } from '@temporalio/workflow';
import type { UpkeepActivities } from '../../activities/types.ts';
import { backoff, workLimit } from '../../domain/policy.ts';
import type { UpkeepInput } from '../../domain/upkeep/inputs.ts';
import { factory, faultOf } from '../calls.ts';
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

/** For a call to a host that costs nothing. Temporal would send it to the same host again, which may be gone. */
export async function retried<T>({ policy }: UpkeepInput, call: () => Promise<T>, givenUp = () => false): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await call();
    } catch (error) {
      const isHopeless = faultOf(error).kind === 'permanent' || attempt >= policy.retry.attempts;
      if (isCancellation(error) || isHopeless || givenUp()) throw error;
      await sleep(backoff(policy, attempt));
    }
  }
}
