import PQueue from 'p-queue';
import { messageOf } from '../faults.ts';
import { migrateRecord, NewerStateError } from '../migrations/migrate.ts';
import { type Artifacts, DamagedError, nullIfDamaged, readJson } from '../ports/artifacts.ts';
import { receiptRef } from '../receipts/receipt.ts';
import type { Turn } from '../work-item/history.ts';
import { type CardId, recordRef, slugOf } from '../work-item/names.ts';
import { mergeOf } from '../work-item/state.ts';
import { type Spender, TRIALS } from './costs.ts';
import type { CardRecord } from './record.ts';

const READS_AT_ONCE = 16;

/** Told of each damaged record that is left out. */
type Warn = (text: string) => void;

const listeners = new WeakMap<Artifacts, Warn>();

/** Names each damaged record of this store once. */
export function onDamage(artifacts: Artifacts, warn: Warn): void {
  const told = new Set<string>();
  listeners.set(artifacts, (text) => {
    if (!told.has(text)) warn(text);
    told.add(text);
  });
}

const isRecord = (ref: string): boolean => ref.endsWith('/record.json');

const finalRecords = new WeakMap<Artifacts, Map<string, unknown>>();

/**
 * The record of every run of every card, the oldest first. Records outlive their workflows. That of a card in
 * flight is as new as its last update of the tracker.
 */
export async function readRecords(artifacts: Artifacts, project?: string): Promise<CardRecord[]> {
  const cards = await recordsAt(artifacts, await artifacts.list('cards/'));
  // A run that only found an earlier one's merge would count that merge twice.
  const worked = (card: CardRecord): boolean => !mergeOf(card)?.earlier || card.turns.length > 0;
  return cards.filter((card) => (!project || card.project === project) && worked(card));
}

/** That of the card's last run. */
export async function latestRecord(artifacts: Artifacts, card: CardId, warn?: Warn): Promise<CardRecord | null> {
  return (await recordsAt(artifacts, await artifacts.list(`cards/${slugOf(card)}/`), warn)).at(-1) ?? null;
}

/** The records of every project's card with this key, the oldest first. */
export async function recordsWithKey(artifacts: Artifacts, key: string): Promise<CardRecord[]> {
  const start = `cards/${slugOf({ project: '', key }).replace(/\w+$/, '')}`;
  const refs = (await artifacts.list('cards/')).filter((ref) => ref.startsWith(start));
  return (await recordsAt(artifacts, refs)).filter((card) => card.key === key);
}

async function recordsAt(artifacts: Artifacts, refs: string[], warn?: Warn): Promise<CardRecord[]> {
  const cards = await readAll(artifacts, refs.filter(isRecord), cardAt, ({ endedAt }) => endedAt, warn);
  return cards.sort((a, b) => a.startedAt - b.startedAt);
}

export const readRecord = (artifacts: Artifacts, card: CardId & { runId: string }): Promise<CardRecord | null> =>
  cardAt(artifacts, recordRef(card, card.runId));

/** For a reader that can do without a record that is damaged. */
export const readRecordOrNull = (artifacts: Artifacts, card: CardId & { runId: string }): Promise<CardRecord | null> =>
  readRecord(artifacts, card).catch(nullIfDamaged);

/** A record stays as it was written, and is migrated each time that it is read. */
async function cardAt(artifacts: Artifacts, ref: string): Promise<CardRecord | null> {
  const record = await readJson<CardRecord>(artifacts, ref);
  if (record === null) return null;
  try {
    const migrated = migrateRecord(record);
    if (migrated.source && migrated.story) return migrated;
  } catch (error) {
    if (error instanceof NewerStateError) throw error;
  }
  throw new DamagedError(ref);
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
      key: TRIALS,
      source: { title: 'Learning, evaluations and backtests' },
      turns: [turn],
    }));
}

/** A record that `isFinal` never changes, so a process reads it once. */
export async function readAll<T>(
  artifacts: Artifacts,
  refs: string[],
  read: (artifacts: Artifacts, ref: string) => Promise<T | null>,
  isFinal: (record: T) => unknown,
  warn = listeners.get(artifacts),
): Promise<T[]> {
  const known = finalRecords.get(artifacts) ?? new Map<string, unknown>();
  finalRecords.set(artifacts, known);

  function passOver(error: unknown): null {
    if (error instanceof DamagedError) warn?.(messageOf(error));
    return nullIfDamaged(error);
  }

  async function recordAt(ref: string): Promise<T | null> {
    const record = (known.get(ref) as T | undefined) ?? (await read(artifacts, ref).catch(passOver));
    if (record && isFinal(record)) known.set(ref, record);
    return record;
  }
  const records = await new PQueue({ concurrency: READS_AT_ONCE }).addAll(refs.map((ref) => () => recordAt(ref)));
  return records.filter((record) => record !== null);
}

/** The receipt lies with the run that landed the card, under the name that its project had then. */
export function receiptRefOf(card: CardId & { life: string }, record: CardRecord | null): string {
  const run = (record && mergeOf(record)?.earlier) ?? record ?? { ...card, runId: card.life };
  return receiptRef(run, run.runId);
}
