// The reviewers vote one after another, each in a fresh context. Code computes the verdict.

import { byteLength, LIMITS } from '../limits.ts';
import type { Seat } from '../policy.ts';
import { say } from '../text/asks.ts';
import { blocks, distinct, type Finding, type Review } from '../turn/roles.ts';
import type { EarlierReview, TurnStep } from '../turn/step.ts';
import { panelOf } from '../upkeep/swaps.ts';
import { append, tell, troubled, type Vote } from '../work-item/history.ts';
import { isSpent, update } from '../work-item/state.ts';
import { isObsolete, outcomeOf, type TurnRule, turnRule } from '../work-item/turns.ts';
import { newChecksOf } from './contract.ts';
import { forReviewer, shownToReviewer } from './evidence.ts';
import { cardTurn } from './inputs.ts';
import { type Card, currentChange } from './state.ts';

const TROUBLES_A_VERDICT = 10;

const counted = turnRule<Card>('review', {
  input,
  answered: (card, outcome, began, now) => (outcome.kind === 'reviewed' ? voted(card, began, outcome, now) : card),
});

export const review: TurnRule<Card> = {
  ...counted,
  fold(card, turn, running, now) {
    const { began } = running;
    const outcome = outcomeOf(turn, card, began);
    const unfinished = outcome.kind === 'interrupted' || (outcome.kind === 'held' && outcome.hold.queued);
    if (!nextSeat(began)?.shadow || unfinished || isObsolete(card, began))
      return counted.fold(card, turn, running, now);
    // A shadow decides nothing, so nothing that befalls it stops the card.
    return voted(card, began, outcome.kind === 'reviewed' ? outcome : null, now);
  },
};

function input(card: Card): TurnStep {
  const { result, passOnBase } = card.gate;
  const fresh = card.draft.contract ? newChecksOf(card.draft.contract) : [];
  return {
    ...cardTurn(card, 'review'),
    agentName: nextSeat(card)?.name,
    checked: {
      commands: result?.commands ?? [],
      passOnBase: passOnBase?.checks.filter((check) => fresh.includes(check)) ?? [],
    },
    ...forReviewer(card),
    flaky: result?.flakyFailure,
    pictures: card.gate.pictures,
    earlierReview: earlierReview(card),
    resolutions: card.review.resolutions,
  };
}

/** A reviewer is shown its own last review, and never another's. */
const earlierReview = (card: Card): EarlierReview | undefined =>
  card.review.earlier.find(({ name }) => name === nextSeat(card)?.name);

/** An earlier finding that still holds keeps its words, so that it is not reported as a new one. */
function findingsOf({ findings, stillOpen }: Review, earlier?: EarlierReview): Finding[] {
  const open = earlier?.findings.filter((_, index) => stillOpen?.includes(index + 1)) ?? [];
  return open.length > 0 ? distinct([...open, ...findings]) : findings;
}

const mismatchesIn = ({ mismatches }: Review, began: Card): Finding[] =>
  (forReviewer(began).explanation ? (mismatches ?? []) : []).map((mismatch) => ({
    ...mismatch,
    severity: 'major',
    text: `The diff does not do what the contract says: ${mismatch.text}`,
  }));

/** Keeps a vote for its reviewer's next review, blocking findings first. One that has no room has to be found again. */
function remembered(card: Card, { change: { work } }: Card, { name, findings }: Vote): Card {
  if (!work || !findings) return card;
  const panel = panelOf(card.settings);
  let room = LIMITS.earlierFindings / panel.length;
  const kept = [...findings.filter(blocks), ...findings.filter((finding) => !blocks(finding))].filter((finding) => {
    room -= byteLength(JSON.stringify(finding));
    return room >= 0;
  });
  const others = card.review.earlier.filter(
    (each) => each.name !== name && panel.some((seat) => seat.name === each.name),
  );
  return update(card, { review: { earlier: [...others, { name, base: work.base, head: work.head, findings: kept }] } });
}

function emptySeats(card: Card, ballot: Vote[]): Seat[] {
  // What it said as a shadow, before a swap, is not kept in the ballot.
  const hasVoted = ({ name, shadow }: Seat): boolean =>
    ballot.some((vote) => vote.name === name && (shadow || !vote.shadow));
  return panelOf(card.settings).filter((seat) => !hasVoted(seat) && !(seat.shadow && isSpent(card)));
}

const ballotOf = (card: Card): Vote[] => card.review.ballot.filter(({ of }) => of === currentChange(card));

/** Who reviews next. Where the panel has shrunk to those who have voted, its first votes again and closes the ballot. */
const nextSeat = (card: Card): Seat | undefined => emptySeats(card, ballotOf(card))[0] ?? panelOf(card.settings)[0];

/** Only a shadow's review may be missing. */
function voted(card: Card, began: Card, given: Review | null, now: number): Card {
  const seat = nextSeat(began);
  if (!seat) return card;
  const { id } = input(began);
  const of = currentChange(began) ?? '';
  const found = given && [...findingsOf(given, earlierReview(began)), ...mismatchesIn(given, began)];
  const vote = {
    name: seat.name,
    shadow: seat.shadow,
    id,
    of,
    findings: found,
    notExercised: given?.notExercised ?? [],
  };
  const ballot = withinLimit([...ballotOf(began).filter(({ name }) => name !== seat.name), vote]);
  const noted = remembered(append(seat.shadow ? card : shownToReviewer(card, began), 'votes', vote), began, vote);
  if (emptySeats(card, ballot).length > 0) return update(noted, { review: { ballot } });

  const votes = ballot.filter(({ shadow }) => !shadow);
  const findings = votes.flatMap((each) => each.findings ?? []);
  const panel = votes.map(({ name, notExercised }) => ({ name, notExercised }));
  const blocking = findings.filter(blocks);
  const verdict = { of, id, findings, panel, waiver: null };
  const fixes = blocking.length > 0 ? card.review.fixes : 0;
  let closed = update(noted, { review: { ballot: [], verdict, fixes, resolutions: [] } });
  for (const { text } of blocking.slice(0, TROUBLES_A_VERDICT)) closed = troubled(closed, 'finding', text, now);
  return tell(closed, now, say.verdict(findings));
}

/** A panel together keeps as much as one reviewer may write, blocking findings first. The history has every vote whole. */
function withinLimit(ballot: Vote[]): Vote[] {
  const votes = ballot.map((vote) => (vote.shadow ? { ...vote, findings: null, notExercised: [] } : vote));
  const findings = votes.flatMap((vote) => vote.findings ?? []);
  const byWeight = [
    ...findings.filter(blocks),
    ...votes.flatMap((vote) => vote.notExercised),
    ...findings.filter((finding) => !blocks(finding)),
  ];
  const kept = new Set<Finding | string>();
  let room: number = LIMITS.output;
  for (const entry of byWeight) {
    room -= byteLength(JSON.stringify(entry));
    // The first is kept whatever its size, so that a verdict which blocks still does.
    if (room >= 0 || kept.size === 0) kept.add(entry);
  }
  return votes.map((vote) => ({
    ...vote,
    findings: vote.findings?.filter((finding) => kept.has(finding)) ?? null,
    notExercised: vote.notExercised.filter((what) => kept.has(what)),
  }));
}

/** Notes a person's word on the change under review. */
export function ruled(card: Card, sound: boolean): Card {
  const of = card.review.verdict?.of;
  if (!of) return card;
  const rulings = [...card.history.rulings.filter((ruling) => ruling.of !== of), { of, sound }];
  return update(card, { history: { rulings } });
}
