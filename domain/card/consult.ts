// A writing turn's question for another agent. That agent answers in a turn of its own, which the card pays for.
import { clip } from '../limits.ts';
import { CONSULTS } from '../policy.ts';
import { say } from '../text/asks.ts';
import type { Job, TurnOutcome } from '../turn/step.ts';
import { tell } from '../work-item/history.ts';
import { update } from '../work-item/state.ts';
import { isObsolete, outcomeOf, type TurnRule } from '../work-item/turns.ts';
import { cardTurn } from './inputs.ts';
import type { Card } from './state.ts';
import { unlessLanded } from './turn.ts';

const LONGEST = { question: 4000, advice: 8000 };

export const mayConsult = ({ settings, change }: Card): boolean =>
  Boolean(settings.policy.consults) && change.consults < CONSULTS;

export const isConsultDue = ({ change: { job } }: Card): boolean => job?.consults?.at(-1)?.advice === null;

/** A question that no agent may be asked goes to a person. */
export function askedForAdvice(card: Card, job: Job, question: string, now: number): Card {
  if (!mayConsult(card)) return update(card, { change: { question } });
  const asked = { question: clip(question, LONGEST.question), advice: null };
  const change = { consults: card.change.consults + 1, job: { ...job, consults: [...(job.consults ?? []), asked] } };
  return tell(update(card, { change }), now, `The agent asks for advice: ${asked.question}`);
}

const consulting = unlessLanded('consult', {
  input: (card) => cardTurn(card, 'consult'),
  answered(card, outcome, _, now) {
    const question = card.change.job?.consults?.at(-1)?.question;
    if (outcome.kind !== 'advised' || !question) return card;
    const advice = clip(outcome.advice, LONGEST.advice);
    const advised = tell(withAdvice(card, advice), now, `The advice: ${advice}`);
    return outcome.needsPerson ? update(advised, { change: { question: say.unadvised(question, advice) } }) : advised;
  },
});

/** The writer does as well as it can without advice, so a consultant that fails is not tried again and parks nothing. */
export const consult: TurnRule<Card> = {
  ...consulting,
  fold(card, turn, running, now) {
    const why = isObsolete(card, running.began) ? null : failureIn(outcomeOf(turn, card, running.began));
    if (why === null) return consulting.fold(card, turn, running, now);
    return tell(withAdvice(card, ''), now, `The consult gave no advice: ${why}`);
  },
};

/** Null for what would hold the writer too, such as a spent day. */
function failureIn(outcome: TurnOutcome): string | null {
  switch (outcome.kind) {
    case 'failed':
    case 'overloaded':
      return outcome.message;
    case 'accountStopped':
      return outcome.stop.text;
    case 'capped':
      return 'It reached its cap.';
    case 'held':
      return outcome.hold.account ? outcome.hold.text : null;
    default:
      return null;
  }
}

function withAdvice(card: Card, advice: string): Card {
  const { job } = card.change;
  const consults = job?.consults?.map((asked) => ({ ...asked, advice: asked.advice ?? advice }));
  return update(card, { change: { job: job && { ...job, consults } } });
}
