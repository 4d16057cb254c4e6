import { endProbe } from '../evidence/beside.ts';
import { forgetConversations } from '../turn/conversation-store.ts';
import type { HostProject, StepContext } from '../workspace/context.ts';
import { tearDown } from '../workspace/sweep.ts';

/** A change that Jidoka 0.1.0 wrote is in the project's own mirror, and is copied into the trial's. */
export const hasWork = ({ mirror }: HostProject, head: string): Promise<boolean> =>
  mirror.ensureCommit(head, '').then(
    () => true,
    () => false,
  );

/** Its logs and its diffs stay among the artifacts. */
export async function discardTrial(context: StepContext): Promise<void> {
  const { host, step, workspace } = context;
  await endProbe(context);
  await tearDown(context);
  if (step.past) await host.project(step.project).pasts.close(step.past);
  await workspace.remove();
  await forgetConversations(context);
}
