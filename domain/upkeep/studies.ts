import { sumUsd } from '../budget/usage.ts';
import { byteLength, clip } from '../limits.ts';
import type { CardRecord } from '../overview/record.ts';
import { paragraphs } from '../text/markdown.ts';
import { mergeOf } from '../work-item/state.ts';
import { mergedReverts, revertedBy } from '../work-item/undoing.ts';
import { cardsOf, complaintsIn, isOrdinary, topicsOf } from './complaints.ts';
import type { Lesson, Study } from './lessons.ts';
import type { Case, CaseRef } from './trials.ts';

const PROPOSALS_A_RUN = 3;

export interface LearningOptions {
  cards: number;
  retestAfter: number;
}

/** New topics come first, so that a proposal which cannot be tried holds up none. */
export function studiesFor(records: CardRecord[], known: Lesson[], options: LearningOptions, now: number): Study[] {
  const studyOf = (lesson: Lesson, evidence: string | null = null): Study => ({
    lesson,
    evidence,
    cases: chooseCases(records, options.cards, lesson.cards),
  });
  const fresh = topicsOf(complaintsIn(records).filter(({ kind }) => kind !== 'friction'))
    .map((topic) => ({ ...topic, cards: cardsOf(topic.complaints) }))
    .filter(({ key, cards }) => cards.length >= 2 && !known.some(({ id }) => id === key))
    .sort((a, b) => b.cards.length - a.cards.length)
    .slice(0, PROPOSALS_A_RUN)
    .map(({ key: id, cards, complaints }) => {
      const evidence = complaints.slice(-10).map(({ card, kind, text }) => `${card}, ${kind}:\n${clip(text, 1000)}`);
      return studyOf(
        { id, text: '', cards, state: 'untried', comparison: null, filedAs: null, at: now },
        paragraphs(...evidence),
      );
    });

  const oldest = known.toSorted((a, b) => a.at - b.at);
  const again = [
    oldest.find(({ state }) => state === 'untried'),
    oldest.find(({ state, at, untestable }) => state === 'adopted' && !untestable && now - at >= options.retestAfter),
  ];
  return [...fresh, ...again.flatMap((lesson) => (lesson ? studyOf(lesson) : []))];
}

/** A rule that has won is adopted or declined, and a tired one removed, by what becomes of its card. */
export function standingOf(lessons: Lesson[], records: CardRecord[]): Lesson[] {
  const reverts = mergedReverts(records);
  return lessons.map((lesson) => {
    const card = records.findLast(({ key }) => key === lesson.filedAs);
    const isReverted = reverts.some(({ undoes }) => card && mergeOf(card)?.commit.startsWith(undoes));
    if (isReverted && (lesson.state === 'won' || lesson.state === 'adopted')) return { ...lesson, state: 'declined' };
    if (lesson.state === 'retiring' && card?.outcome?.kind === 'merged') return { ...lesson, state: 'removed' };
    if (lesson.state !== 'won' || !card?.endedAt) return lesson;
    return { ...lesson, state: card.outcome?.kind === 'merged' ? 'adopted' : 'declined' };
  });
}

/** A case travels in a workflow's history several times. */
const LARGEST = 64 * 1024;

export function caseOf(card: CardRecord): Case | null {
  const { source, contract, work, outcome } = card;
  const guidance = card.guidance.map(({ deliveredAt: _, ...given }) => given);
  if (outcome?.kind !== 'merged' || !contract || !work || !isOrdinary(card)) return null;
  // Git makes a revert, so no agent could do it better.
  if (revertedBy(source)) return null;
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
  return sumUsd(turns.map((turn) => 2 * (turn?.costUsd ?? 0)));
}
