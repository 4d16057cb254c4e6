import { addUsd } from '../budget/usage.ts';
import { byteLength } from '../limits.ts';
import type { CardRecord } from '../reports/record.ts';
import { isOrdinary } from './reports.ts';
import type { Case, CaseRef } from './trials.ts';

/** A case travels in a workflow's history several times. */
const LARGEST = 64 * 1024;

export function caseOf(card: CardRecord): Case | null {
  const { source, contract, guidance, work, outcome } = card;
  if (outcome?.kind !== 'merged' || !contract || !work || !isOrdinary(card)) return null;
  const found = { title: source.title, body: source.body, contract, guidance, base: work.base };
  return byteLength(JSON.stringify(found)) <= LARGEST ? found : null;
}

/** The newest merged cards. At most half are among `drawnFrom`, the cards that gave rise to what is on trial. */
export function chooseCases(records: CardRecord[], most: number, drawnFrom: string[] = []): CaseRef[] {
  const all = records
    .filter(caseOf)
    .map(({ project, key, runId }) => ({ project, key, runId, heldOut: !drawnFrom.includes(key) }))
    .reverse();
  const drawn = all.filter(({ heldOut }) => !heldOut).slice(0, Math.floor(most / 2));
  return [...drawn, ...all.filter(({ heldOut }) => heldOut)].slice(0, most);
}

/** Each case is implemented and reviewed twice, at what that cost the first time. */
export function expectedUsd(records: CardRecord[], cases: CaseRef[]): number {
  const turns = records
    .filter(({ runId }) => cases.some((ref) => ref.runId === runId))
    .flatMap(({ turns }) => ['implement', 'review'].map((role) => turns.find((turn) => turn.role === role)));
  return turns.reduce((usd, turn) => addUsd(usd, 2 * (turn?.costUsd ?? 0)), 0);
}
