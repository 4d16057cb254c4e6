// The reviewers vote one after another, each in a fresh context. Code computes the verdict.
import type { Seat } from '../policy.ts';
import { say } from '../text/asks.ts';
import { blocks, type Review } from '../turn/roles.ts';
import { isSpent } from './money.ts';
import { type Card, changeName, tell, troubled, type Vote } from './state.ts';

const VOTES_KEPT = 30;

const changeOf = ({ contract, work }: Card): string => (contract && work ? changeName(contract, work) : '');

function emptySeats(card: Card, ballot: Vote[]): Seat[] {
  const voted = ({ name }: Seat): boolean => ballot.some((vote) => vote.name === name);
  return card.settings.policy.panel.filter((seat) => !voted(seat) && !(seat.shadow && isSpent(card)));
}

const ballotOf = (card: Card): Vote[] => card.ballot.filter(({ of }) => of === changeOf(card));

/** Who reviews next. Where the panel has shrunk to those who have voted, its first votes again and closes the ballot. */
export const nextSeat = (card: Card): Seat | undefined =>
  emptySeats(card, ballotOf(card))[0] ?? card.settings.policy.panel[0];

/** Enters the vote of the turn `id`, which began as `begun`. Only a shadow's may be missing. */
export function voted(card: Card, begun: Card, id: string, review: Review | null, now: number): Card {
  const seat = nextSeat(begun);
  if (!seat) return card;
  const of = changeOf(begun);
  const vote = { ...seat, id, of, findings: review?.findings ?? null, notExercised: review?.notExercised ?? [] };
  const ballot = [...ballotOf(begun).filter(({ name }) => name !== seat.name), vote];
  const next = { ...card, ballot, votes: [...card.votes, vote].slice(-VOTES_KEPT) };
  if (emptySeats(card, ballot).length > 0) return next;

  const votes = ballot.filter(({ shadow }) => !shadow);
  const findings = votes.flatMap((counted) => counted.findings ?? []);
  const panel = votes.map(({ name, notExercised }) => ({ name, notExercised }));
  const verdict = { of, id, findings, panel, waiver: null };
  const closed = { ...next, ballot: [], verdict, fixes: findings.some(blocks) ? card.fixes : 0 };
  const noted = findings.filter(blocks).reduce((all: Card, { text }) => troubled(all, 'finding', text, now), closed);
  return tell(noted, now, say.verdict(findings));
}
