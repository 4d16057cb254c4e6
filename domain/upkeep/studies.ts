import { clip } from '../limits.ts';
import type { CardRecord } from '../reports/record.ts';
import { paragraphs } from '../text/markdown.ts';
import { chooseCases } from './cases.ts';
import type { Lesson, Study } from './lessons.ts';
import { cardsOf, reportsIn, topicsOf } from './reports.ts';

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
  const fresh = topicsOf(reportsIn(records).filter(({ kind }) => kind !== 'friction'))
    .map((topic) => ({ ...topic, cards: cardsOf(topic.reports) }))
    .filter(({ key, cards }) => cards.length >= 2 && !known.some(({ id }) => id === key))
    .sort((a, b) => b.cards.length - a.cards.length)
    .slice(0, PROPOSALS_A_RUN)
    .map(({ key: id, cards, reports }) => {
      const evidence = reports.slice(-10).map(({ card, kind, text }) => `${card}, ${kind}:\n${clip(text, 1000)}`);
      return studyOf(
        { id, text: '', cards, state: 'untried', comparison: null, filedAs: null, at: now },
        paragraphs(...evidence),
      );
    });

  const oldest = known.toSorted((a, b) => a.at - b.at);
  const again = [
    oldest.find(({ state }) => state === 'untried'),
    oldest.find(({ state, at }) => state === 'adopted' && now - at >= options.retestAfter),
  ];
  return [...fresh, ...again.flatMap((lesson) => (lesson ? studyOf(lesson) : []))];
}

/** A rule that has won is adopted or declined, and a tired one removed, by what becomes of its card. */
export function standingOf(lessons: Lesson[], records: CardRecord[]): Lesson[] {
  return lessons.map((lesson) => {
    const card = records.findLast(({ key }) => key === lesson.filedAs);
    if (lesson.state === 'retiring' && card?.outcome?.kind === 'merged') return { ...lesson, state: 'removed' };
    if (lesson.state !== 'won' || !card?.endedAt) return lesson;
    return { ...lesson, state: card.outcome?.kind === 'merged' ? 'adopted' : 'declined' };
  });
}
