import { endProbe } from '../evidence/beside.ts';
import { forgetConversations } from '../turn/conversation-store.ts';
import type { StepContext } from '../workspace/context.ts';
import { tearDown } from '../workspace/sweep.ts';

/** Its logs and its diffs stay among the artifacts. */
export async function discardTrial(context: StepContext): Promise<void> {
  const { host, step, workspace } = context;
  await endProbe(context);
  await tearDown(context);
  if (step.past) await host.project(step.project).pasts.close(step.past);
  await workspace.remove();
  await forgetConversations(context);
}
