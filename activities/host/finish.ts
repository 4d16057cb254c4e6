import { wantsChanges } from '../../domain/card/news.ts';
import { workRefs } from '../../domain/names.ts';
import { receiptRef } from '../../domain/receipt.ts';
import { statementOf } from '../../domain/receipt-statement.ts';
import { redBaseOf } from '../../domain/red-base.ts';
import type { FinishResult, FinishStep } from '../../domain/steps.ts';
import { gateAlone } from './base.ts';
import type { Bench } from './bench.ts';
import { charterAt } from './checkouts.ts';
import { inspectLanding } from './receipt.ts';
import { tearDown } from './sweep.ts';

/** Leaves nothing of a card behind but its commit and that commit's receipt. */
export async function finish(bench: Bench, step: FinishStep): Promise<FinishResult> {
  const { mirror, codeHost } = bench.project;
  const { envelope, redBase } = step.merged
    ? await account(bench, step, step.merged)
    : { envelope: null, redBase: null };
  await tearDown(bench);
  await bench.desk.remove();
  if (envelope) await bench.host.notary(step.project).ensurePublished(envelope);
  if (!step.merged && step.pullRequest !== null) await codeHost.pullRequests?.ensureClosed(step.pullRequest);
  // The poll stops at a merge, so a review that came just before it would never be heard.
  const pull = step.merged && step.pullRequest !== null ? await codeHost.pullRequests?.read(step.pullRequest) : null;
  if (pull?.reviews.some(wantsChanges)) await bench.host.switchboard.inform(step, [{ kind: 'pull', pull }]);
  // Last, since a receipt is worked out from these.
  await mirror.deleteRefs([workRefs(step), ...(step.branch ? [`refs/heads/${step.branch}`] : [])]);
  const releaseDue = step.merged !== null && (await charterAt(bench.project, step.merged)).release.length > 0;
  return { redBase, releaseDue };
}

/** Signs the receipt once. Another attempt finds it among the artifacts, and only looks at the base again. */
async function account(bench: Bench, step: FinishStep, commit: string): Promise<FinishResult & { envelope: string }> {
  const { artifacts, switchboard, mask } = bench.host;
  const ref = receiptRef(step, step.life);
  const [card, kept] = await Promise.all([switchboard.card(step), artifacts.read(ref)]);
  const { contract } = card;
  if (!contract) throw new Error('A merged card has a contract.');
  const seen = await inspectLanding(bench, card, contract, commit);
  const envelope = kept
    ? new TextDecoder().decode(kept).trim()
    : bench.host.notary(step.project).sign(statementOf(card, contract, seen, mask));
  if (!kept) await artifacts.put(ref, `${envelope}\n`);
  bench.log.line(`The receipt is signed. Check it with \`jidoka receipt ${commit} --verify\`.`);
  return { envelope, redBase: seen.redForCardAlone ? await gateAlone(bench, commit) : redBaseOf(commit, seen.gate) };
}
