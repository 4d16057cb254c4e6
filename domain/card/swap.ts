// A card that offers a shadow a reviewer's seat. It takes no turn, always asks a person, and ends in a report of what was decided.

import { nameOf } from '../access/identity.ts';
import type { Swap } from '../policy.ts';
import { ownReport } from '../report/report.ts';
import { sayOfSwap } from '../text/swap.ts';
import { agentsIn, contestNamed } from '../upkeep/swaps.ts';
import { tell } from '../work-item/history.ts';
import { dropped, update } from '../work-item/state.ts';
import type { StepRule } from '../work-item/step.ts';
import type { Card, SwapOffer } from './state.ts';

/** One that has been to a host was begun as an ordinary card, and stays that. */
export const offersSwap = ({ source, placement }: Card): boolean =>
  placement.count === 0 && contestNamed(source) !== null;

export const weighSwap = {
  status: 'Comparing the reviewers.',
  fold: (card, offer) => (offer ? update(card, { swap: { offer } }) : dropped(card, sayOfSwap.lapsed)),
} satisfies StepRule<Card, SwapOffer | null>;

export function swapOf({ key, settings, swap: { offer, approval } }: Card): Swap {
  if (!offer || !approval) throw new Error('A swap needs an offer and its approval.');
  const names = { shadow: offer.shadow.reviewer, reviewer: offer.reviewer.reviewer };
  const agents = agentsIn(settings.policy.panel, names);
  return { key, ...names, ...(agents && { agents }), by: nameOf(approval.by), at: approval.at };
}

export const swap = {
  status: 'Swapping the reviewers.',
  // The project has been told, so a cancel that came meanwhile is too late.
  fold(card, _, { began }, now) {
    const { offer } = began.swap;
    if (!offer) return card;
    const { title, body: question } = began.source;
    const { commit } = offer;
    const report = sayOfSwap.made(swapOf(began), offer);
    const written = ownReport({ title, question, report, commit });
    const ended = update(card, { report: { written }, closing: { cleanedUp: true } });
    return tell({ ...ended, outcome: { kind: 'reported', commit, at: now } }, now, 'Swapped the reviewers.');
  },
} satisfies StepRule<Card, unknown>;
