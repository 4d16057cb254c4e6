import { unseal } from '../adapters/local/receipts/envelope.ts';
import { PermanentError, UsageError } from '../domain/faults.ts';
import type { CardRecord } from '../domain/overview/record.ts';
import { receiptRefOf } from '../domain/overview/records.ts';
import type { Artifacts } from '../domain/ports/artifacts.ts';
import type { NewCard } from '../domain/ports/tracker.ts';
import type { CardView } from '../domain/schemas/views.ts';
import { cardCommand } from '../domain/text/commands.ts';
import { revertOf } from '../domain/work-item/undoing.ts';

interface Filer {
  artifacts: Artifacts;
  project(name: string): { standsOnBase(commit: string): Promise<boolean> };
  record(card: CardView): Promise<CardRecord | null>;
  add(card: NewCard & { project: string }): Promise<CardView>;
}

/** Asking again gives the same card, unless that was dropped or has been reverted in turn. */
export async function fileRevert(client: Filer, merged: CardView): Promise<CardView> {
  const { key, project, mergedCommit: commit } = merged;
  if (merged.kind === 'plan')
    throw new UsageError(`${key} is a plan. Revert its cards one by one: see \`${cardCommand('status', key)}\`.`);
  if (!commit) {
    const instead = merged.stage === 'dropped' ? '' : ` To stop it, run \`${cardCommand('cancel', key)}\`.`;
    throw new PermanentError(`${key} has not merged, so there is nothing to revert.${instead}`);
  }

  const wanted = { ...revertOf(merged, { base: await baseBefore(client, merged), commit }), project };
  const isVoid = async ({ stage, mergedCommit }: CardView): Promise<boolean> =>
    stage === 'dropped' || (mergedCommit !== null && !(await client.project(project).standsOnBase(mergedCommit)));
  let card = await client.add(wanted);
  while (await isVoid(card)) card = await client.add({ ...wanted, id: `${wanted.id}-${card.key}` });
  return card;
}

/** A code host may have landed the card as several commits. Its receipt says where they begin. */
async function baseBefore(client: Filer, card: CardView): Promise<string | null> {
  const envelope = await client.artifacts.read(receiptRefOf(card, await client.record(card)));
  const landing = envelope && unseal(new TextDecoder().decode(envelope).trim())?.statement.predicate.landing;
  return landing && landing.method !== 'squash' ? landing.base : null;
}
