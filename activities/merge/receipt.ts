import { type Contract, checksOf } from '../../domain/card/contract.ts';
import { type Card, changeName } from '../../domain/card/state.ts';
import type { Gate, Work } from '../../domain/card/work.ts';
import { CHARTER_FILE } from '../../domain/gate/charter.ts';
import type { Mirror } from '../../domain/ports/git.ts';
import type { Landed } from '../../domain/receipts/receipt.ts';
import type { Evidence } from '../../domain/receipts/statement.ts';
import { mergeOf } from '../../domain/work-item/state.ts';
import { gate } from '../gate/gate.ts';
import { charterAt } from '../workspace/checkouts.ts';
import type { StepContext } from '../workspace/context.ts';

export interface Inspection extends Evidence {
  /** The red gate is the card's own acceptance check, or a charter that the change has replaced. */
  redForCardAlone: boolean;
}

/** Works out from git what landed, and which of the card's gates, verdicts and approvals are of exactly that. */
export async function inspectLanding(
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
  return {
    landed,
    gate: gated,
    // A remembered gate keeps the log of the step that ran it, which may be an earlier attempt at this one.
    gatedAfter: gated.log.endsWith('-finish.log'),
    protectedPaths: charter.protected,
    reviewed: await landedAs(card.review.verdict?.of),
    approved: await landedAs(card.merge.approval?.of),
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
