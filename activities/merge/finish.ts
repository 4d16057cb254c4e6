import { wantsChanges } from '../../domain/card/pull-request.ts';
import { redBaseOf } from '../../domain/gate/red-base.ts';
import { receiptRef } from '../../domain/receipts/receipt.ts';
import { statementOf } from '../../domain/receipts/statement.ts';
import type { FinishResult, FinishStep } from '../../domain/steps.ts';
import { withWholeHistory } from '../../domain/work-item/archive.ts';
import { workRefs } from '../../domain/work-item/names.ts';
import { gateAlone } from '../gate/base.ts';
import { charterAt } from '../workspace/checkouts.ts';
import type { StepContext } from '../workspace/context.ts';
import { tearDown } from '../workspace/sweep.ts';
import { inspectLanding } from './receipt.ts';

/** Leaves nothing of a card behind but its commit and that commit's receipt. */
export async function finish(context: StepContext, step: FinishStep): Promise<FinishResult> {
  const { mirror, codeHost } = context.project;
  const { envelope, redBase } = step.merged
    ? await account(context, step, step.merged)
    : { envelope: null, redBase: null };
  await tearDown(context);
  await context.workspace.remove();
  if (envelope) await context.host.signer(step.project).ensurePublished(envelope);
  if (!step.merged && step.pullRequest !== null) await codeHost.pullRequests?.ensureClosed(step.pullRequest);
  // The poll stops at a merge, so a review that came just before it would never be heard.
  const pull = step.merged && step.pullRequest !== null ? await codeHost.pullRequests?.read(step.pullRequest) : null;
  if (pull?.reviews.some(wantsChanges)) await context.host.gateway.inform(step, [{ kind: 'pull', pull }]);
  // Last, since a receipt is worked out from these.
  await mirror.deleteRefs([workRefs(step), ...(step.branch ? [`refs/heads/${step.branch}`] : [])]);
  const releaseDue = step.merged !== null && (await charterAt(context.project, step.merged)).release.length > 0;
  return { redBase, releaseDue };
}

/** Signs the receipt once. Another attempt finds it among the artifacts, and only looks at the base again. */
async function account(
  context: StepContext,
  step: FinishStep,
  commit: string,
): Promise<FinishResult & { envelope: string }> {
  const { artifacts, gateway, mask } = context.host;
  const ref = receiptRef(step, step.runId);
  const [card, kept] = await Promise.all([withWholeHistory(artifacts, await gateway.state(step)), artifacts.read(ref)]);
  const contract = card.kind === 'card' && card.draft.contract;
  if (!contract) throw new Error('A merged card has a contract.');
  const seen = await inspectLanding(context, card, contract, commit);
  const envelope = kept
    ? new TextDecoder().decode(kept).trim()
    : context.host.signer(step.project).sign(statementOf(card, contract, seen, mask));
  if (!kept) await artifacts.put(ref, `${envelope}\n`);
  context.log.line(`The receipt is signed. Check it with \`jidoka receipt ${commit} --verify\`.`);
  return { envelope, redBase: seen.redForCardAlone ? await gateAlone(context, commit) : redBaseOf(commit, seen.gate) };
}
