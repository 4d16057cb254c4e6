// What went wrong on past cards, and which of it is the same thing.

import { hashOf } from '../hash.ts';
import type { CardRecord } from '../overview/record.ts';
import { shared } from '../recall/words.ts';
import type { Trouble } from '../work-item/history.ts';
import { labelled } from '../work-item/labels.ts';

/** The share of their words that two complaints of one thing have in common. */
const ALIKE = 0.5;

export interface Complaint {
  card: string;
  kind: Trouble['kind'] | 'feedback';
  text: string;
  at: number;
}

export interface Topic {
  /** It comes from the earliest complaint, so later ones do not change it. */
  key: string;
  complaints: Complaint[];
}

/** Upkeep's own cards are left out, or it would feed on itself. */
export const isOrdinary = (card: CardRecord): boolean => !card.plan && !labelled(card.source, 'upkeep');

export const cardsOf = (complaints: { card: string }[]): string[] => [...new Set(complaints.map(({ card }) => card))];

export function complaintsIn(records: CardRecord[]): Complaint[] {
  return records
    .filter(isOrdinary)
    .flatMap(({ key: card, troubles, guidance, startedAt }): Complaint[] => [
      ...troubles.map((trouble) => ({ ...trouble, card })),
      ...guidance
        .filter(({ question }) => !question)
        .map(({ text }) => ({ card, kind: 'feedback' as const, text, at: startedAt })),
    ])
    .sort((a, b) => a.at - b.at);
}

const segmenter = new Intl.Segmenter('und', { granularity: 'word' });

/** Words with digits are mostly hashes, lines and times, which differ between complaints of one thing. */
function wordsOf(text: string): Set<string> {
  const words = [...segmenter.segment(text.normalize('NFKC').toLowerCase())].filter(({ isWordLike }) => isWordLike);
  return new Set(words.map(({ segment }) => segment).filter((word) => !/\d/.test(word)));
}

function likeness(a: Set<string>, b: Set<string>): number {
  const both = shared(a, b);
  return both / (a.size + b.size - both);
}

/**
 * The places of the topics that may be alike, in order. One that is has `ALIKE` of these words at least. So the
 * commonest, which nearly every topic has, need not be looked up.
 */
function candidatesFor(words: Set<string>, byWord: Map<string, number[]>, count: number): number[] {
  const needed = Math.ceil(words.size * ALIKE);
  const skipped = Math.floor(needed * 0.75);
  const lists = [...words].map((word) => byWord.get(word) ?? []).sort((a, b) => b.length - a.length);
  const [hits, found] = [new Uint16Array(count), [] as number[]];
  for (const list of lists.slice(skipped)) {
    for (const place of list) {
      hits[place] = (hits[place] ?? 0) + 1;
      if (hits[place] === needed - skipped) found.push(place);
    }
  }
  return found.sort((a, b) => a - b);
}

export function topicsOf(complaints: Complaint[]): Topic[] {
  const topics: (Topic & { words: Set<string> })[] = [];
  const byWord = new Map<string, number[]>();
  for (const complaint of complaints) {
    const words = wordsOf(complaint.text);
    const candidates = candidatesFor(words, byWord, topics.length).flatMap((place) => topics[place] ?? []);
    const topic = candidates.find((known) => likeness(known.words, words) >= ALIKE);
    topic?.complaints.push(complaint);
    if (topic || words.size === 0) continue;
    for (const word of words) {
      const places = byWord.get(word) ?? [];
      places.push(topics.length);
      byWord.set(word, places);
    }
    topics.push({ key: hashOf([...words].sort(), 10), complaints: [complaint], words });
  }
  return topics.map(({ words: _, ...topic }) => topic);
}
