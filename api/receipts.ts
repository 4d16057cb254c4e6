import { unseal } from '../adapters/local/receipts/envelope.ts';
import { NotFoundError, PermanentError } from '../domain/faults.ts';
import { attestedIn, type ReceiptCheck } from '../domain/receipts/checks.ts';
import { type Receipt, receiptRef } from '../domain/receipts/receipt.ts';
import { receiptFacts } from '../domain/receipts/wording.ts';
import type { CardRef, JidokaClient } from './client.ts';

export interface CardReceipt extends Receipt {
  /** The signed DSSE envelope, as it is in the commit's note. */
  envelope: string;
  /** What it says, for people. */
  facts: [label: string, text: string][];
  /** What it says of the gate, the review and the approvals, judged. Checks against git take `jidoka receipt`. */
  attested: ReceiptCheck[];
}

/** The copy of a merged card's receipt that is kept among its artifacts. */
export async function receiptOf(client: JidokaClient, ref: CardRef): Promise<CardReceipt> {
  const card = await client.card(ref);
  const bytes = card.mergedCommit && (await client.artifacts.read(receiptRef(card, card.life)));
  if (!bytes) throw new NotFoundError(`${card.key} has no receipt. One is written after its merge. ${card.status}`);
  const envelope = new TextDecoder().decode(bytes).trim();
  const receipt = unseal(envelope);
  if (!receipt?.authentic) {
    throw new PermanentError(
      `The copy of ${card.key}'s receipt is damaged. Run \`jidoka receipt ${card.mergedCommit} --verify\` in a clone.`,
    );
  }
  return { ...receipt, envelope, facts: receiptFacts(receipt), attested: attestedIn(receipt.statement.predicate) };
}
