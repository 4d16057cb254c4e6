// Which approvals a card needs.
import { isTrusted } from '../access/cards.ts';
import { asksToApprove } from '../policy.ts';
import type { Contract } from './contract.ts';
import { failsProbe } from './probe.ts';
import { type Card, currentChange } from './state.ts';

/** A revert that git alone has made takes away only the tests that came with the reverted commit. */
export const weakensTests = ({ gate, review }: Card): boolean =>
  Boolean(gate.overview?.weakensOldTests) && !review.verdict?.cleanRevert;

const changesChecks = (card: Card): boolean => Boolean(card.gate.overview?.redefined?.length) || weakensTests(card);

/** Autonomy selects the approvals. A protected path forces both, a stranger's text the first, and a changed check or a blocking probe the second. */
export function needsApproval(card: Card, contract: Contract, approval: 'contract' | 'merge'): boolean {
  if (contract.grants.length > 0 || (approval === 'contract' && !isTrusted(card))) return true;
  if (approval === 'merge' && (changesChecks(card) || failsProbe(card))) return true;
  return asksToApprove(card.settings.policy, approval);
}

export const isMergeApproved = (card: Card): boolean => card.merge.approval?.of === currentChange(card);
