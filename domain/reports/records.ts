import PQueue from 'p-queue';
import { migrateRecord } from '../migrations/migrate.ts';
import { type Artifacts, readJson } from '../ports/artifacts.ts';
import type { Turn } from '../work-item/history.ts';
import { type CardId, recordRef, slugOf } from '../work-item/names.ts';
import type { Spender } from './costs.ts';
import type { CardRecord } from './record.ts';

const READS_AT_ONCE = 16;

const finalRecords = new WeakMap<Artifacts, Map<string, unknown>>();

/**
 * The record of every run of every card, the oldest first. Records outlive their workflows. That of a card in
 * flight is as new as its last report to the tracker.
 */
export async function readRecords(artifacts: Artifacts, project?: string): Promise<CardRecord[]> {
  const refs = (await artifacts.list('cards/')).filter((ref) => ref.endsWith('/record.json'));
  const cards = await readAll(artifacts, refs, cardAt, ({ endedAt }) => endedAt);
  return cards.filter((card) => !project || card.project === project).sort((a, b) => a.startedAt - b.startedAt);
}

export const readRecord = (artifacts: Artifacts, card: CardId & { runId: string }): Promise<CardRecord | null> =>
  cardAt(artifacts, recordRef(card, card.runId));

/** A record stays as it was written, and is migrated each time that it is read. */
async function cardAt(artifacts: Artifacts, ref: string): Promise<CardRecord | null> {
  const record = await readJson<CardRecord>(artifacts, ref);
  return record && migrateRecord(record);
}

/** One turn of a trial. Trials run side by side, so each turn has a file of its own. */
export interface TrialRecord {
  version: 1;
  project: string;
  turn: Turn;
}

export const trialRef = ({ project, turn }: TrialRecord): string => `trials/${slugOf({ project, key: turn.id })}.json`;

export async function readTrials(artifacts: Artifacts, only?: string): Promise<Spender[]> {
  const records = await readAll(artifacts, await artifacts.list('trials/'), readJson<TrialRecord>, () => true);
  return records
    .filter(({ project }) => !only || project === only)
    .map(({ project, turn }) => ({
      project,
      key: '(trials)',
      source: { title: 'Learning and evaluations' },
      turns: [turn],
    }));
}

/** A record that `isFinal` never changes, so a process reads it once. */
async function readAll<T>(
  artifacts: Artifacts,
  refs: string[],
  read: (artifacts: Artifacts, ref: string) => Promise<T | null>,
  isFinal: (record: T) => unknown,
): Promise<T[]> {
  const known = finalRecords.get(artifacts) ?? new Map<string, unknown>();
  finalRecords.set(artifacts, known);

  async function recordAt(ref: string): Promise<T | null> {
    const record = (known.get(ref) as T | undefined) ?? (await read(artifacts, ref));
    if (record && isFinal(record)) known.set(ref, record);
    return record;
  }
  const records = await new PQueue({ concurrency: READS_AT_ONCE }).addAll(refs.map((ref) => () => recordAt(ref)));
  return records.filter((record) => record !== null);
}
