// The refs that hold a card's work. Anyone who can push to the repository may have pushed to any of them.

import { hashOf } from '../hash.ts';
import type { CardRefs } from '../steps.ts';
import { sayOfPeople } from '../text/take-over.ts';
import { tell } from '../work-item/history.ts';
import { slugOf } from '../work-item/names.ts';
import { update, withRequesters } from '../work-item/state.ts';
import { liveWorkRefs } from '../work-item/turns.ts';
import type { Card } from './state.ts';
import type { Work } from './work.ts';

export const branchOf = (card: Card): string =>
  card.pullRequest.branch ?? `jidoka/${slugOf(card)}-${hashOf(card.runId, 4)}`;

/** Each take gets a new branch, so that the factory never moves one that a person has checked out. */
export const takeBranchOf = (card: Card, nth = card.take.count): string =>
  `${branchOf(card)}-take${nth > 1 ? `-${nth}` : ''}`;

/** How often a card may have been taken between a backup and its restore. */
const FORGOTTEN_TAKES = 10;

/** All that it may have in the repository. */
export function takeBranchesOf(card: Card): string[] {
  const length = card.take.count + (card.display.restoredAt ? FORGOTTEN_TAKES : 0);
  return Array.from({ length }, (_, index) => takeBranchOf(card, index + 1));
}

export const branchRef = (branch: string): string => `refs/heads/${branch}`;
export const isBranch = (ref: string): boolean => ref.startsWith('refs/heads/');

export const commitsIn = (work: Work | null): string[] => work?.authors?.flatMap(({ commits }) => commits) ?? [];

export function refsOf(card: Card): CardRefs {
  const { work, seen } = card.change;
  const published = card.pullRequest.pull?.head;
  return {
    live: liveWorkRefs(card),
    seen: {
      ...(published && { [branchRef(branchOf(card))]: published }),
      ...seen,
      ...(work && { [work.ref]: work.head }),
    },
  };
}

/** Whether what is pushed to the ref goes into the card's change. A restart leaves all earlier refs behind. */
export const isLive = ({ live, seen }: CardRefs, ref: string): boolean =>
  ref.startsWith(live) || Object.hasOwn(seen, ref);

export const hasMoved = (refs: CardRefs, ref: string, tip: string): boolean =>
  isLive(refs, ref) && refs.seen[ref] !== tip;

/** Takes in what a step has found on the refs. Whoever wrote a part of the change counts among those who asked for it. */
export function withPushes(card: Card, work: Work, seen: CardRefs['seen'] | undefined, now: number): Card {
  const { work: before } = card.change;
  const known = commitsIn(before);
  const authors = work.authors?.filter(({ commits }) => commits.some((commit) => !known.includes(commit))) ?? [];
  // On another host the work goes to a new ref, and the old one stays.
  const left = before && before.ref !== work.ref && { [before.ref]: before.head };
  const next = update(card, { change: { work, seen: { ...card.change.seen, ...left, ...seen } } });
  if (authors.length === 0) return next;
  const emails = authors.map(({ email }) => email);
  return tell(withRequesters(next, emails), now, sayOfPeople.takenIn(authors));
}

/** The poll has seen these tips. Verifying takes in whatever a person pushed. */
export function refsSeen(card: Card, tips: Record<string, string>): Card {
  const moved = Object.entries(tips).some(([ref, tip]) => hasMoved(refsOf(card), ref, tip));
  return moved && awaitsPushes(card) ? update(card, { gate: { result: null } }) : card;
}

/** A card that is on its way finds pushes itself, before each gate and before its merge. */
export const awaitsPushes = ({ display, gate, change, outcome }: Card): boolean =>
  Boolean(display.ask && gate.result && !change.job && !outcome);
