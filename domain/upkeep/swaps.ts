// A shadow that agrees with people more than a reviewer does is offered that reviewer's seat.

import { hashOf } from '../hash.ts';
import type { Seat, Settings, Swap } from '../policy.ts';
import type { NewCard } from '../ports/tracker.ts';
import { paragraphs } from '../text/markdown.ts';
import { LABELS } from '../work-item/labels.ts';
import { lastLine, namedInLastLine } from '../work-item/last-line.ts';
import { type Contest, TRUSTED } from './contests.ts';

const UNDONE_KEPT = 20;

/** Seats of one name are numbered by their place, so other agents may come to have these two names. */
export const agentsIn = (panel: Seat[], { shadow, reviewer }: Pick<Swap, 'shadow' | 'reviewer'>): string =>
  [shadow, reviewer].map((wanted) => panel.find(({ name }) => name === wanted)?.agent ?? '').join('');

/** The configured panel after the swaps that stand. One has no effect once the configuration seats its two in another way. */
export function panelOf({ policy, swaps = [] }: Pick<Settings, 'policy' | 'swaps'>): Seat[] {
  return swaps.reduce((panel, swap) => {
    const rising = panel.find(({ name, shadow, barred }) => name === swap.shadow && shadow && !barred);
    const falling = panel.find(({ name, shadow }) => name === swap.reviewer && !shadow);
    const isOfOthers = swap.agents && swap.agents !== agentsIn(panel, swap);
    if (swap.undone || isOfOthers || !rising || !falling) return panel;
    return panel.map((seat) =>
      seat === rising ? { ...falling, shadow: true } : seat === falling ? { ...rising, shadow: false } : seat,
    );
  }, policy.panel);
}

/** Takes in a swap or its undoing, once. */
export function withSwap(swaps: Swap[] = [], given: Swap): Swap[] {
  const isSame = ({ key, at }: Swap): boolean => key === given.key && at === given.at;
  const all = swaps.some(isSame)
    ? swaps.map((swap) => (isSame(swap) && !swap.undone ? given : swap))
    : [...swaps, given];
  const forgotten = all.filter(({ undone }) => undone).slice(0, -UNDONE_KEPT);
  return all.filter((swap) => !forgotten.includes(swap));
}

export const contestId = ({ shadow, reviewer }: Contest): string => hashOf([shadow.reviewer, reviewer.reviewer], 16);

/** The card's text only names the contest. Its evidence is worked out again, so nobody can write it. */
export const contestNamed = (card: { body: string }): string | null => namedInLastLine(card, 'Swap');

/** An offer that was refused or undone is made again only once the shadow has twice the cases. */
export function offerCard(contest: Contest): NewCard {
  const { shadow, reviewer } = contest;
  return {
    id: `swap-${contestId(contest)}-${Math.floor(Math.log2(shadow.cases / TRUSTED.cases))}`,
    title: `Let ${shadow.reviewer} review in place of ${reviewer.reviewer}`,
    body: paragraphs(
      'A shadow reviewer has agreed with people more often than a reviewer. This card asks whether they change places. It changes no code.',
      lastLine('Swap', contestId(contest)),
    ),
    labels: [LABELS.upkeep],
  };
}
