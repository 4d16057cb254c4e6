// What code can tell about a blueprint, whatever its author says.

import { hashOf } from '../hash.ts';
import { LIMITS, overLimit } from '../limits.ts';
import type { Blueprint, PlannedCard, Requirement } from '../schemas/outputs.ts';
import { cycleThrough } from '../work-item/blockers.ts';
import type { Amendment, Plan } from './state.ts';

/** Shorter than this, a quote is found in any brief. */
const SHORTEST_QUOTE = 4;

/** Letters and digits alone, so that line ends, emphasis, curly quotes and letter case make no difference. */
const wordsOf = (text: string): string =>
  (
    text
      .normalize('NFKC')
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}]+/gu) ?? []
  ).join('');

function isQuoted(quote: string | null | undefined, sources: string[]): boolean {
  const words = wordsOf(quote ?? '');
  return words.length >= SHORTEST_QUOTE && sources.some((source) => wordsOf(source).includes(words));
}

/** `sources` are what people wrote: the brief and the decisions. `merged` names the cards that are past checking. */
export function problemsOf({ requirements, cards }: Blueprint, sources: string[], merged: string[] = []): string[] {
  if (cards.length > LIMITS.planCards) {
    return [
      `It has ${cards.length} cards, and a plan may have ${LIMITS.planCards}. Join cards, or ask what to leave out.`,
    ];
  }
  const tooLong = overLimit('With its merged cards, the plan', JSON.stringify({ requirements, cards }), LIMITS.output);
  if (tooLong) return [tooLong];
  const open = cards.filter(({ id }) => !merged.includes(id));
  const blockersOf = new Map(cards.map(({ id, blockedBy }) => [id, blockedBy]));
  const cycle = cards.map(({ id }) => cycleThrough(id, blockersOf)).find(Boolean);
  const served = cards.flatMap((card) => card.requirements);
  return [
    ...[requirements, cards].flatMap(repeatedIds).map((id) => `The id ${id} is used twice.`),
    !requirements.some(({ quote }) => quote) && 'No requirement quotes the brief.',
    ...requirements.flatMap(({ id, quote }) => [
      quote && !isQuoted(quote, sources) && `The quote of ${id} is not in the brief or a decision.`,
      !served.includes(id) && `No card serves ${id}.`,
    ]),
    ...open.flatMap((card) => [
      card.scope.length === 0 && `${card.id} has no scope.`,
      ...card.requirements.map(
        (id) => !requirements.some(has(id)) && `${card.id} serves ${id}, but the plan has no such requirement.`,
      ),
      ...card.blockedBy.map(
        (id) => !cards.some(has(id)) && `${card.id} is blocked by ${id}, but the plan has no such card.`,
      ),
      untraced(card, cards, sources),
    ]),
    cycle && `These cards block each other: ${cycle.join(' → ')}.`,
  ].flatMap((problem) => problem || []);
}

const has =
  (id?: string | null) =>
  (item: { id: string }): boolean =>
    item.id === id;

const repeatedIds = (items: { id: string }[]): string[] =>
  items.filter(({ id }, place) => items.findIndex(has(id)) !== place).map(({ id }) => id);

function untraced(
  { id, quote, derivedFrom, addedBecause }: PlannedCard,
  cards: PlannedCard[],
  sources: string[],
): string | null {
  if (quote) return isQuoted(quote, sources) ? null : `The quote of ${id} is not in the brief or a decision.`;
  if (derivedFrom) {
    return cards.find(has(derivedFrom))?.quote
      ? null
      : `${id} is derived from ${derivedFrom}, but no card with a quote has that id.`;
  }
  return addedBecause?.trim()
    ? null
    : `${id} has no quote, is derived from no card, and gives no reason for being added.`;
}

/**
 * The requirements that a person stated, and that `next` changes or drops. Code cannot tell weaker from stronger, so
 * any change counts. One whose passage a person has taken out of the brief does not.
 */
function amendmentsIn(next: Blueprint, agreed: Blueprint, sources: string[]): Omit<Amendment, 'by'>[] {
  const substance = ({ text, how, check, quote, project }: Requirement): string =>
    hashOf([text, how, check || null, !quote, project ?? null]);
  return agreed.requirements
    .filter(({ quote }) => isQuoted(quote, sources))
    .map((was) => ({ was, now: next.requirements.find(has(was.id)) ?? null }))
    .filter(({ was, now }) => !now || substance(now) !== substance(was));
}

/** All that people wrote for a plan. */
export const sourcesOf = ({ source, guidance }: Plan): string[] => [
  `${source.title}\n${source.body}`,
  ...guidance.map(({ text }) => text),
];

export function pendingAmendments(plan: Plan): Omit<Amendment, 'by'>[] {
  const { proposal, adopted } = plan;
  return proposal && adopted ? amendmentsIn(proposal.blueprint, adopted.blueprint, sourcesOf(plan)) : [];
}
