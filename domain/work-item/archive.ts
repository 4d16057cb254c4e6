// The older part of a history, in the artifact store. Each artifact is named by its content, and so never changes.
import { messageOf } from '../faults.ts';
import { hashOf } from '../hash.ts';
import { type Artifacts, nullIfDamaged, readJson } from '../ports/artifacts.ts';
import { EMPTY_HISTORY, type History, joinHistory } from './history.ts';
import { type CardId, historyRef } from './names.ts';
import type { WorkItem } from './state.ts';

export async function archiveHistory(
  artifacts: Artifacts,
  of: CardId & { runId: string },
  older: History,
): Promise<string> {
  const ref = historyRef(of, of.runId, hashOf(older, 16));
  await artifacts.put(ref, JSON.stringify(older));
  return ref;
}

/** An archive that is deleted or damaged ends the history there. */
export async function withWholeHistory<Item extends WorkItem>(artifacts: Artifacts, item: Item): Promise<Item> {
  const parts = [item.history];
  for (let { archive } = item.history; archive; ) {
    const read: Partial<History> | null = await readJson<History>(artifacts, archive).catch(
      (error: unknown) => nullIfDamaged(error) ?? { story: [{ at: item.startedAt, text: messageOf(error) }] },
    );
    const older = { ...EMPTY_HISTORY, ...read };
    parts.unshift(older);
    archive = older.archive;
  }
  return { ...item, history: joinHistory(parts) };
}
