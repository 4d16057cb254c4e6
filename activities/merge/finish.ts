import { type Contract, checksOf } from '../../domain/card/contract.ts';
import type { EarlierLanding } from '../../domain/card/identity.ts';
import { wantsChanges } from '../../domain/card/pull-request.ts';
import { type Card, changeName } from '../../domain/card/state.ts';
import type { Gate, Work } from '../../domain/card/work.ts';
import { evidenceOf, evidenceRef } from '../../domain/evidence/evidence.ts';
import { messageOf } from '../../domain/faults.ts';
import { CHARTER_FILE } from '../../domain/gate/charter.ts';
import { redBaseOf } from '../../domain/gate/red-base.ts';
import type { FinishResult, FinishStep } from '../../domain/merge-steps.ts';
import { nullIfDamaged, readJson } from '../../domain/ports/artifacts.ts';
import type { Mirror } from '../../domain/ports/git.ts';
import { type Landed, receiptRef } from '../../domain/receipts/receipt.ts';
import { statementOf, type Witnessed } from '../../domain/receipts/statement.ts';
import { withWholeHistory } from '../../domain/work-item/archive.ts';
import { mergeOf } from '../../domain/work-item/state.ts';
import { endProbe } from '../evidence/beside.ts';
import { gateAlone } from '../gate/base.ts';
import { gate } from '../gate/gate.ts';
import { forgetConversations } from '../turn/conversation-store.ts';
import { factsAt } from '../turn/recall.ts';
import { charterAt, type StepContext } from '../workspace/context.ts';
import { heldBy, removeRefs } from '../workspace/refs.ts';
import { tearDown } from '../workspace/sweep.ts';
import { landedBefore } from './landed.ts';
import { fromTemplate } from './publish.ts';
import { readPull } from './pull.ts';

/** Leaves nothing of a card behind but its commit, that commit's receipt, and people's commits that did not land. */
export async function finish(context: StepContext, step: FinishStep): Promise<FinishResult> {
  const { mirror } = context.project;
  await endProbe(context);
  const forgotten = !step.merged && (await ownLanding(context, step));
  if (forgotten) return { redBase: null, forgotten };
  if (step.landedBefore) await mirror.fetchBase();
  const merged = step.landedBefore ? null : step.merged;
  const { envelope, redBase } = merged ? await account(context, step, merged) : { envelope: null, redBase: null };
  await tearDown(context);
  await forgetConversations(context).catch(() => {});
  // The next turn would end them too, but people would see them until then.
  if (merged) await factsAt(context, merged).catch(() => {});
  if (envelope) await context.host.signer(step.project).ensurePublished(envelope);
  const mergedMeanwhile = !merged && (await closePull(context, step));
  if (mergedMeanwhile && !step.merged) return { redBase: null, mergedMeanwhile };
  await describeLast(context, step);
  // The poll stops at a merge, so a review that came just before it would never be heard.
  const pull = merged ? await readPull(context, step.pullRequest) : null;
  if (pull?.reviews.some(wantsChanges)) await context.host.gateway.inform(step, [{ kind: 'pull', pull }]);
  // Last, since a receipt is worked out from these.
  const kept = await removeRefs(context, step, merged ? landedIn(step, pull?.head) : []);
  await context.workspace.remove();
  const releaseDue = step.merged !== null && (await charterAt(context.project, step.merged)).release.length > 0;
  return { redBase, releaseDue, kept };
}

/** Gives its commit if it has merged, which a person or the code host's queue can do up to the moment that it closes. */
async function closePull(context: StepContext, { pullRequest }: FinishStep): Promise<string | null> {
  const pulls = context.project.codeHost.pullRequests;
  if (!pulls || pullRequest === null) return null;
  await pulls.ensureClosed(pullRequest);
  return (await readPull(context, pullRequest))?.mergedCommit ?? null;
}

/** A pull request that takes no edit, as when it is locked, must not keep its card from ending. */
async function describeLast({ project, log }: StepContext, step: FinishStep): Promise<void> {
  const { pullRequest, description, work } = step;
  if (pullRequest === null || !description) return;
  const describe = async (): Promise<void> => {
    const template = await fromTemplate(project.mirror, work?.base ?? (await project.mirror.fetchBase()).tip, step);
    await project.codeHost.pullRequests?.ensureDescribed?.(pullRequest, description, template);
  };
  await describe().catch((error: unknown) => {
    log.line(`The pull request's description could not be updated: ${messageOf(error)}`);
  });
}

/** A person may have merged the pull request at another commit than the card's newest. */
function landedIn({ work }: FinishStep, pullHead?: string): string[] {
  return pullHead && pullHead !== work?.head ? [pullHead] : heldBy(work);
}

/** A card may have been cancelled because its repository cannot be read, so that must not keep it open. */
async function ownLanding(context: StepContext, step: FinishStep): Promise<EarlierLanding | null> {
  const base = step.identity && (await context.project.mirror.fetchBase().catch(() => null));
  const landing = base && (await landedBefore(context, step, base.tip));
  // Its tracker has closed it, so its release is behind it.
  return landing?.runId === step.runId ? { ...landing, ended: true } : null;
}

/** Signs the receipt once. Another attempt finds it among the artifacts, and only looks at the base again. */
async function account(
  context: StepContext,
  step: FinishStep,
  commit: string,
): Promise<FinishResult & { envelope: string }> {
  const { artifacts, gateway, mask } = context.host;
  const ref = receiptRef(step, step.runId);
  const [card, kept] = await Promise.all([
    withWholeHistory(artifacts, await gateway.state(step)),
    readJson<object>(artifacts, ref).catch(nullIfDamaged),
  ]);
  const contract = card.kind === 'card' && card.draft.contract;
  if (!contract) throw new Error('A merged card has a contract.');
  const seen = await inspectLanding(context, card, contract, commit);
  if (!kept && seen.evidence) await artifacts.put(evidenceRef(step, step.runId), JSON.stringify(seen.evidence));
  const envelope = kept
    ? JSON.stringify(kept)
    : context.host.signer(step.project).sign(statementOf(card, contract, seen, mask));
  if (!kept) await artifacts.put(ref, `${envelope}\n`);
  context.log.line(`The receipt is signed. Check it with \`jidoka receipt ${commit} --verify\`.`);
  return { envelope, redBase: seen.redForCardAlone ? await gateAlone(context, commit) : redBaseOf(commit, seen.gate) };
}

interface Inspection extends Witnessed {
  /** The red gate is the card's own acceptance check, or a charter that the change has replaced. */
  redForCardAlone: boolean;
}

/** Works out from git what landed, and which of the card's gates, verdicts and approvals are of exactly that. */
async function inspectLanding(
  context: StepContext,
  card: Card,
  contract: Contract,
  commit: string,
): Promise<Inspection> {
  const { mirror } = context.project;
  await mirror.ensureCommit(commit, `refs/heads/${(await mirror.fetchBase()).branch}`);
  const work = await fetched(mirror, card.change.work);
  const [landed, tree] = await Promise.all([
    context.host.signer(card.project).trace(commit, card.runId, work),
    mirror.treeOf(commit),
  ]);
  const [charter, gated] = await Promise.all([
    charterAt(context.project, landed.base),
    gateOf(context, card, contract, landed, tree),
  ]);

  /** Whether the change that `name` names, put on the base as it was, gives the landed tree. */
  async function landedAs(name = ''): Promise<boolean> {
    const [revision, change] = name.split(':');
    if (!work || !change || Number(revision) !== contract.revision) return false;
    const head = name === changeName(contract, work) ? work.head : change;
    const merged = await mirror.merge(landed.base, head);
    return merged.conflicts.length === 0 && merged.tree === tree;
  }

  const red = gated.failure?.name;
  const replaced = async (): Promise<boolean> =>
    (await mirror.readFile(landed.base, CHARTER_FILE)) !== (await mirror.readFile(commit, CHARTER_FILE));
  const whole = work !== null && (await landedAs(changeName(contract, work)));
  return {
    landed,
    evidence: whole ? evidenceOf(card) : null,
    gate: gated,
    // A remembered gate keeps the log of the step that ran it, which may be an earlier attempt at this one.
    gatedAfter: gated.log.endsWith('-finish.log'),
    protectedPaths: charter.protected,
    reviewed: await landedAs(card.review.verdict?.of),
    approved: await landedAs(card.merge.approval?.of),
    authors: whole ? work.authors : [],
    redForCardAlone:
      red !== undefined && ((checksOf(contract).includes(red) && !charter.gate.includes(red)) || (await replaced())),
  };
}

/** Null when its ref is gone from the repository. Any other fault is worth another attempt. */
async function fetched(mirror: Mirror, work: Work | null): Promise<Work | null> {
  if (!work) return null;
  try {
    await mirror.ensureCommit(work.head, work.ref);
    return work;
  } catch (error) {
    if ((await mirror.fetchRef(work.ref)) === work.head) throw error;
    return null;
  }
}

/** A hosted merge pins the head and not the base, and a person may merge by hand. Either can land an unseen tree. */
async function gateOf(
  context: StepContext,
  card: Card,
  contract: Contract,
  landed: Landed,
  tree: string,
): Promise<Gate> {
  const seen = [mergeOf(card)?.gate, card.gate.result].find((known) => known?.tree === tree && !known.failure);
  return seen ?? gate(context, { commit: landed.commit, base: landed.base, checks: checksOf(contract), rank: 0 });
}
