import { withSource } from '../access/cards.ts';
import { outsideDecisions } from '../access/other-projects.ts';
import { clip } from '../limits.ts';
import type { Assignment, Progress } from '../work-item/assignment.ts';
import { applySharedEvent, type CardEvent, woken } from '../work-item/events.ts';
import { tell } from '../work-item/history.ts';
import { labelled } from '../work-item/labels.ts';
import type { Rules } from '../work-item/rules.ts';
import { interrupted, mergeOf, type Shortage, type Source, update } from '../work-item/state.ts';
import { decide } from './decide.ts';
import { probed } from './evidence.ts';
import { landed, released } from './merge.ts';
import { waitEnded } from './needed-card.ts';
import { checksSeen, pullSeen } from './pull-request.ts';
import { refsSeen } from './refs.ts';
import { CARD_REPLIES, redraft } from './replies.ts';
import { isReport } from './report.ts';
import { type Card, currentContract } from './state.ts';
import { CARD_STEPS } from './steps.ts';

export const CARD_RULES: Rules<Card> = { steps: CARD_STEPS, replies: CARD_REPLIES, decide, applyEvent };

function applyEvent(card: Card, event: CardEvent, now: number): Card {
  const { pull } = card.pullRequest;
  switch (event.kind) {
    case 'pull':
      return pull?.number === event.pull.number ? pullSeen(card, pull, event.pull, now) : card;
    case 'refs':
      return refsSeen(card, event.tips);
    case 'checks':
      return checksSeen(card, event.head, event.failure, now);
    case 'probe':
      return probed(card, event.of, event.result, now);
    case 'described':
      return update(card, { pullRequest: { pull: pull && { ...pull, shows: event.shows } } });
    case 'landing':
      return landed(card.display.log ? card : waitingInQueue(card, null), event.ticket, event.result, now);
    case 'released':
      return released(card, event, now);
    case 'waitEnded':
      return waitEnded(card, event.key, event.ending, now);
    case 'assignment':
      return assigned(card, event.assignment);
  }
  // The merge queue's gates are no steps of the card, and wait for a slot like any other.
  if (event.kind === 'slot' && card.merge.ticket && !card.display.log) return waitingInQueue(card, event.waitsFor);
  if (event.kind === 'source' && becomesPlan(card, event.source)) {
    const plan = { ...withSource(interrupted(redraft(card)), event.source), becomesPlan: true };
    return tell(plan, now, 'The card has become a plan.');
  }
  const next = applySharedEvent(card, event, redraft, now);
  // Its label has come or gone, so what it was doing, or was parked for, no longer counts.
  if (!next.outcome && isReport(next) !== isReport(card) && next.input.revision === card.input.revision) {
    return interrupted(redraft(next));
  }
  // A turn that works to the old contract is paid for nothing. A draft goes on, so that several saves cost one more.
  if (currentContract(card) && next.input.revision !== card.input.revision) return interrupted(next);
  // What was red on a red base says nothing about the card.
  const excused = card.gate.result?.failure && card.settings.redBase && !next.settings.redBase;
  return excused ? update(next, { gate: { result: null, again: true } }) : next;
}

const waitingInQueue = (card: Card, waitsFor: Shortage | null): Card => update(card, { display: { waitsFor } });

/** Two labels are seldom added at once, so the plan label still counts while no work has begun. */
function becomesPlan(card: Card, source: Source): boolean {
  const untouched =
    !card.change.work &&
    !card.change.job &&
    card.take.count === 0 &&
    !card.assignment &&
    !card.outcome &&
    !card.becomesPlan;
  return untouched && !source.problem && labelled(source, 'plan');
}

function assigned(card: Card, assignment: Assignment): Card {
  const stops = assignment.paused && assignment.interrupts !== card.assignment?.interrupts;
  const next = { ...woken(stops ? interrupted(card) : card), assignment };
  // Whoever approved the contract has not seen what an outsider now tells its agents.
  const isUnseen = outsideDecisions(next).length > outsideDecisions(card).length;
  return isUnseen && !card.outcome ? update(next, { draft: { approval: null } }) : next;
}

/** Whether the card still wants this ticket merged. The merge queue asks at the last moment. */
export function standsBy(card: Card, ticketId: string, now: number): boolean {
  const { ticket } = card.merge;
  if (ticket?.id !== ticketId || ticket.withdrawing) return false;
  const next = decide(update(card, { merge: { ticket: null }, control: { hold: null } }), now);
  return next.kind === 'step' && next.name === 'enqueue';
}

export function progressOf(card: Card): Progress {
  const { stage, ask } = card.display;
  return {
    ...(card.assignment?.from && { project: card.project }),
    key: card.key,
    runId: card.runId,
    stage,
    ask: ask && { ...ask, text: clip(ask.text, 2000) },
    costUsd: card.spend.usd,
    mergedCommit: mergeOf(card)?.commit ?? null,
    starvedAt: card.control.hold?.starved ? (card.assignment?.fund.capUsd ?? null) : null,
    // Whatever takes a dropped card's place would know nothing of its feedback.
    answers: card.guidance.filter(({ question }) => question || card.outcome?.kind === 'dropped'),
  };
}
