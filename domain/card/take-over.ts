// A person takes a card's work from its agent, and gives it back.

import { nameOf } from '../access/identity.ts';
import type { CardRefs, HostStep } from '../steps.ts';
import { sayOfPeople } from '../text/take-over.ts';
import type { TurnStep } from '../turn/step.ts';
import { woken } from '../work-item/events.ts';
import { tell } from '../work-item/history.ts';
import type { Ruling } from '../work-item/replies.ts';
import type { Sender } from '../work-item/reply.ts';
import { interrupted, update, withRequesters } from '../work-item/state.ts';
import type { RunningStep, StepRule } from '../work-item/step.ts';
import { isObsolete } from '../work-item/turns.ts';
import { cardStep, cardTurn } from './inputs.ts';
import { branchRef, refsOf, takeBranchOf, withPushes } from './refs.ts';
import { type Card, isTaken, withRoundsReset } from './state.ts';
import type { Work } from './work.ts';

/** It has the input of the turn that was stopped, whose files may still be in the checkout. */
export interface HandOverStep extends TurnStep {
  branch: string;
}

export interface HandOverResult {
  work: Work | null;
  /** Where the branch begins. */
  head: string;
  inClone: boolean;
  /** Why the last turn's files are not on it. */
  hazard: string | null;
}

export interface TakeBackStep extends HostStep {
  work: Work | null;
  refs: CardRefs;
  conflicts: string[];
}

/** Null when nothing was pushed. */
export type TakeBackResult = { work: Work; seen: CardRefs['seen']; conflicts: string[] } | null;

/** Only a fault stops the steps below. Any other park is about the work, and stays until that has changed. */
export const hasFailed = ({ control }: Card): boolean => control.park?.reason === 'failed';

const unblocked = (card: Card): Card =>
  update(woken(card), { control: { faults: 0, ...(hasFailed(card) && { park: null, attempts: 0 }) } });

export function take(card: Card, by: Sender): Ruling<Card> {
  if (!card.draft.contract) return sayOfPeople.noContract(card);
  if (isTaken(card) && !hasFailed(card)) return sayOfPeople.takenAlready(card);
  const count = card.take.count + (isTaken(card) ? 0 : 1);
  const wanted = { phase: 'stopping', by: nameOf(by), account: by.account ?? null, count } as const;
  return { item: update(interrupted(unblocked(card)), { take: wanted }), done: 'Taken over' };
}

/** Null when nobody has the card. */
export function giveBack(card: Card): Ruling<Card> | null {
  if (!isTaken(card)) return null;
  const item = update(unblocked(card), { take: { phase: 'returning' }, control: { paused: false } });
  return { item, done: 'Handed back' };
}

export const handOver = {
  status: 'Handing the work over.',
  log: 'take',
  runsWhilePaused: true,
  input: (card): HandOverStep => ({
    ...cardTurn(card, card.change.job?.role ?? 'implement'),
    ...cardStep(card, 'take'),
    branch: takeBranchOf(card),
  }),
  fold: handedOver,
} satisfies StepRule<Card, HandOverResult>;

function handedOver(card: Card, result: HandOverResult, { began }: RunningStep<Card>, now: number): Card {
  if (card.control.restarts !== began.control.restarts) return card;
  const { work, head, inClone, hazard } = result;
  const seen = { ...card.change.seen, [branchRef(takeBranchOf(began))]: head };
  const kept = update(card, { change: { work: work ?? card.change.work, seen } });
  const told = hazard ? tell(kept, now, hazard) : kept;
  if (card.take.phase !== 'stopping' || card.take.count !== began.take.count) return told;
  const note = sayOfPeople.handed(kept, hazard ?? card.control.park?.text);
  return update(told, { take: { phase: 'taken', inClone, note } });
}

export const takeBack = {
  status: 'Taking in what was pushed.',
  log: 'resume',
  input: (card): TakeBackStep => ({
    ...cardStep(card, 'resume'),
    work: card.change.work,
    refs: refsOf(card),
    conflicts: card.change.conflicts,
  }),
  fold: takenBack,
} satisfies StepRule<Card, TakeBackResult>;

function takenBack(before: Card, result: TakeBackResult, { began }: RunningStep<Card>, now: number): Card {
  if (isObsolete(before, began)) return before;
  const { phase, count, account } = before.take;
  const card = phase === 'returning' && count === began.take.count ? update(before, { take: { phase: null } }) : before;
  if (!result) return tell(card, now, sayOfPeople.nothingPushed(takeBranchOf(began)));

  // The person's work stands for whatever the agent was in the middle of. The gate and the review say what it lacks.
  const revision = began.draft.contract?.revision ?? null;
  return update(withRoundsReset(withPushes(withRequesters(card, [account]), result.work, result.seen, now)), {
    draft: { ready: revision },
    change: { job: null, question: null, needs: null, implemented: revision, conflicts: result.conflicts },
  });
}
