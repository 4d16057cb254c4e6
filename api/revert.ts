import { unseal } from '../adapters/local/receipts/envelope.ts';
import { PermanentError, UsageError } from '../domain/faults.ts';
import { receiptRef } from '../domain/receipts/receipt.ts';
import type { CardView } from '../domain/schemas/views.ts';
import { cardCommand } from '../domain/text/commands.ts';
import { revertOf } from '../domain/work-item/undoing.ts';
import type { CardRef, JidokaClient } from './client.ts';

/** Files and starts a card that undoes a merged one. Asking again gives the same card, unless that was dropped. */
export async function revertCard(client: JidokaClient, ref: CardRef): Promise<CardView> {
  const merged = await client.card(ref);
  const { key, project, mergedCommit: commit } = merged;
  if (merged.kind === 'plan')
    throw new UsageError(`${key} is a plan. Revert its cards one by one: see \`${cardCommand('status', key)}\`.`);
  if (!commit) {
    const instead = merged.stage === 'dropped' ? '' : ` To stop it, run \`${cardCommand('cancel', key)}\`.`;
    throw new PermanentError(`${key} has not merged, so there is nothing to revert.${instead}`);
  }

  const wanted = { ...revertOf(merged, { base: await baseBefore(client, merged), commit }), project };
  let card = await client.add(wanted);
  while (card.stage === 'dropped') card = await client.add({ ...wanted, id: `${wanted.id}-${card.key}` });
  return card;
}

/** A code host may have landed the card as several commits. Its receipt says where they begin. */
async function baseBefore({ artifacts }: JidokaClient, card: CardView): Promise<string | null> {
  const envelope = await artifacts.read(receiptRef(card, card.life));
  const landing = envelope && unseal(new TextDecoder().decode(envelope).trim())?.statement.predicate.landing;
  return landing && landing.method !== 'squash' ? landing.base : null;
}
