// What has been proposed from past trouble, and what became of it.

import { clip } from '../limits.ts';
import type { NewCard } from '../ports/tracker.ts';
import { code, fenced, oneLine, paragraphs } from '../text/markdown.ts';
import { LABELS } from '../work-item/labels.ts';
import { type CaseRef, type Comparison, comparisonText } from './trials.ts';

export const RULES_FOLDER = '.claude/rules';

export const LESSON_STATES = {
  untried: 'It could not be tried yet.',
  undecided: 'Two trials ended before they had run enough cards, so it will not be tried again.',
  rejected: 'It did not improve the results in its trials.',
  won: 'It won its trials, and its card is filed.',
  adopted: 'It has been added to the rules.',
  retiring: 'It has stopped helping, and a card to remove it is filed.',
  declined: 'It won its trials, and its card was dropped or the rule was taken out again.',
  removed: 'It stopped helping, and was removed.',
  recorded: 'A person has to decide, because it would change Jidoka or its configuration.',
  nothing: 'There was nothing to learn.',
} as const;

export interface Lesson {
  /** The key of its topic. */
  id: string;
  text: string;
  /** The cards that it was derived from. */
  cards: string[];
  state: keyof typeof LESSON_STATES;
  comparison: Comparison | null;
  /** A trial of it has spent money, and ended with no verdict. */
  cutShort?: boolean;
  /** It is adopted, and two retests in a row have ended so. It stays, and is not tested again. */
  untestable?: boolean;
  /** The card that adds the rule, or removes it. */
  filedAs: string | null;
  at: number;
}

/** One piece of a run's work. With `evidence`, a rule has yet to be proposed. */
export interface Study {
  lesson: Lesson;
  evidence: string | null;
  cases: CaseRef[];
}

export const rulePath = ({ id }: Lesson): string => `${RULES_FOLDER}/learned-${id}.md`;

/** A rule on trial stays as it was until enough cards have been run. A budget that is too small for that is spent twice at most. */
export function afterTrial(lesson: Lesson, comparison: Comparison, at: number, paid = false): Lesson {
  const tried = { ...lesson, comparison, at };
  if (comparison.verdict === 'too_few') {
    // An adopted rule keeps the evidence that it won with.
    if (lesson.state === 'adopted')
      return { ...lesson, at, ...(paid && { cutShort: true, untestable: lesson.cutShort }) };
    return paid ? { ...tried, cutShort: true, state: lesson.cutShort ? 'undecided' : 'untried' } : tried;
  }
  const { cutShort: _, ...decided } = tried;
  if (lesson.state === 'adopted')
    return comparison.wins > comparison.losses ? decided : { ...decided, state: 'retiring' };
  return { ...decided, state: comparison.verdict === 'second' ? 'won' : 'rejected' };
}

/** The rules are a protected path, so a person approves this card whatever the project's autonomy. */
export function cardFor(lesson: Lesson): NewCard | null {
  const { id, state, text, cards, comparison } = lesson;
  if (!comparison || (state !== 'won' && state !== 'retiring')) return null;
  const path = code(rulePath(lesson));
  return {
    id: `rule-${state}-${id}`,
    title: `${state === 'won' ? 'Add' : 'Remove'} the rule: ${clip(oneLine(text), 100)}`,
    body: paragraphs(
      state === 'won'
        ? `Create ${path} with exactly this text, and change nothing else.`
        : `Delete ${path}, which has stopped helping. It says:`,
      fenced(text),
      `It was derived from ${cards.map(code).join(', ')}.`,
      comparisonText(comparison),
    ),
    labels: [LABELS.upkeep],
  };
}

export function lessonText(
  { text, cards, state, filedAs }: Omit<Lesson, 'comparison' | 'at'>,
  evidence: string | null,
): string {
  const lines = [text, `From ${cards.join(', ')}. ${LESSON_STATES[state]}${filedAs ? ` Card: ${filedAs}.` : ''}`];
  return [...lines, ...(evidence ? [evidence] : [])].join('\n').replaceAll('\n', '\n  ');
}
