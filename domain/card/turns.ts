import { hashOf } from '../hash.ts';
import { judged, planned } from '../plan/results.ts';
import { backoff, DISPUTES, REPAIRS } from '../policy.ts';
import type { FrozenFiles, Job, Objection, TurnOutcome, TurnResult } from '../steps.ts';
import { say } from '../text/asks.ts';
import { fenced, paragraphs } from '../text/markdown.ts';
import type { Claim } from '../turn/roles.ts';
import { type Begun, held, type Result } from './begun.ts';
import { turnId } from './orders.ts';
import { nextSeat, voted } from './panel.ts';
import { type Card, contractName, type Turn, tell, textOf, troubled, withContract } from './state.ts';

export const STALLED = { kind: 'failed', message: 'The host stopped answering during the turn.' } as const;

/** Enters what a turn spent, whatever became of it. A turn that is heard from twice is entered once. */
export function bookTurn(card: Card, { step, card: begun, at }: Begun, result: Result, now: number): Card {
  if (step.kind !== 'turn') return card;
  const id = turnId(begun, step.role);
  const earlier = card.turns.find((turn) => turn.id === id);
  const entry = { id, role: step.role, startedAt: earlier?.startedAt ?? at, endedAt: now };
  const enter = (turn: Turn): Turn[] => [...card.turns.filter((other) => other !== earlier), turn];

  if (result.kind === 'fault') {
    const { usage } = result.fault;
    return usage ? { ...card, turns: enter({ ...entry, ...usage, agent: null, ending: 'lost' }) } : card;
  }
  if (result.kind !== 'turn' || result.turn.outcome.kind === 'held') return card;
  const { outcome, agent } = result.turn;
  const usage = earlier && earlier.costUsd > result.turn.usage.costUsd ? earlier : result.turn.usage;
  const turns = enter({ ...usage, ...entry, agent, ending: outcome.kind });
  return { ...card, turns, turnsTaken: card.turnsTaken + 1 };
}

export function afterTurn(before: Card, begun: Begun, turn: TurnResult, now: number): Card {
  const { work, usage } = turn;
  // A host that stalls has its turn stopped, and says so at the next try. If that were free, it could go on for ever.
  const stalled =
    turn.outcome.kind === 'interrupted' && begun.card.faults > 0 && before.interrupts === begun.card.interrupts;
  const outcome = stalled ? STALLED : turn.outcome;
  // A shadow decides nothing, so nothing that befalls it stops the card.
  if (begun.step.kind === 'turn' && begun.step.role === 'review' && nextSeat(begun.card)?.shadow) {
    const review = outcome.kind === 'reviewed' ? outcome : null;
    return outcome.kind === 'interrupted'
      ? before
      : voted(before, begun.card, turnId(begun.card, 'review'), review, now);
  }
  // A retry has had its try at a broken set-up.
  if (outcome.kind === 'held')
    return held({ ...before, insisted: before.insisted && !outcome.redBase }, begun, outcome.hold);
  const answered = outcome.kind !== 'failed' && outcome.kind !== 'interrupted' && outcome.kind !== 'accountStopped';
  const card: Card = {
    ...before,
    work: work ?? before.work,
    attempts: answered ? 0 : before.attempts,
    insisted: before.insisted && outcome.kind === 'interrupted',
  };
  // The contract that this turn worked to is being redrafted, so only its work and its cost count.
  if (card.basis !== begun.card.basis && (outcome.kind !== 'drafted' || card.plan)) return card;

  const next = takeIn(card, begun, outcome, now);
  const { turnUsd } = card.settings.policy.budget;
  // An agent that takes no cap shows only afterwards that it passed one.
  const overspent = usage.costUsd >= turnUsd && !next.park;
  return overspent ? { ...next, park: { reason: 'budget', text: say.turnBudget(next) } } : next;
}

function takeIn(card: Card, begun: Begun, outcome: Exclude<TurnOutcome, { kind: 'held' }>, now: number): Card {
  switch (outcome.kind) {
    case 'drafted':
      return drafted(card, begun, outcome, now);
    case 'planned':
      return card.plan ? planned(card, card.plan, begun, outcome.blueprint, now) : card;
    case 'graded':
      return card.plan ? judged(card, card.plan, outcome.grades, now) : card;
    case 'learned':
      return card;
    case 'judged': {
      const { ready, problem } = outcome.readiness;
      if (ready) return { ...card, ready: begun.card.contract?.revision ?? null };
      return { ...card, park: { reason: 'plan_wrong', text: say.planWrong(problem) } };
    }
    case 'reviewed':
      return voted(card, begun.card, turnId(begun.card, 'review'), outcome, now);
    case 'claimed':
      if (!card.job) return card;
      if (outcome.objection) return objected(card, card.job, outcome.objection, now);
      return claimed(card, begun, card.job, outcome, now);
    case 'hazard': {
      const job = card.job && { ...card.job, correction: outcome.text };
      return { ...card, job, park: { reason: 'out_of_scope', text: outcome.text } };
    }
    case 'failed':
      return failed(card, outcome.message, outcome.permanent ?? false, now);
    case 'capped':
      if (outcome.hold) return held(card, begun, outcome.hold);
      return { ...card, park: { reason: 'budget', text: say.turnBudget(card) } };
    case 'accountStopped':
      // The project is told, and holds this card's next turn with all the others on that account.
      return tell(card, now, outcome.stop.text);
    case 'interrupted':
      return tell(card, now, 'The turn was interrupted.');
  }
}

function drafted(card: Card, begun: Begun, outcome: Extract<TurnOutcome, { kind: 'drafted' }>, now: number): Card {
  const { draft, grants, inPlan } = outcome;
  // A question that comes back after its answer would be asked and paid for without end.
  const answered = (question: string): boolean => card.guidance.some((given) => given.question?.includes(question));
  const settled = { ...draft, questions: draft.questions.filter((question) => !answered(question)) };
  const next = withContract(card, begun.card.basis, { ...settled, hash: hashOf(settled), grants });
  const told = tell(next, now, `Drafted revision ${next.contract?.revision} of the contract.`);
  return inPlan ? coveredByPlan(told, begun.card) : told;
}

/** A plan's approval covers the card as it was planned. It never covers a protected path. */
function coveredByPlan(card: Card, { assignment, source }: Card): Card {
  const { contract } = card;
  if (!contract || contract.grants.length > 0 || !assignment?.approval || textOf(source) !== assignment.text)
    return card;
  const { approval, plan } = assignment;
  const by = { ...approval.by, via: `${approval.by.via}, with the plan ${plan}` };
  return { ...card, contractApproval: { ...approval, by, of: contractName(contract) } };
}

function objected(card: Card, job: Job, { kind, text }: Objection, now: number): Card {
  const corrected = tell({ ...card, job: { ...job, correction: text, corrected: true } }, now, text);
  if (!job.corrected) return corrected;
  const reason = kind === 'scope' ? 'out_of_scope' : job.role === 'resolve' ? 'conflict' : 'disagreement';
  return { ...corrected, park: { reason, text } };
}

function disputed(
  card: Card,
  job: Job,
  { reason, reproduction }: Extract<Claim, { status: 'dispute' }>,
  now: number,
): Card {
  const { frozen, disputes } = card;
  const note = paragraphs(reason, fenced(reproduction));
  if (!frozen || job.role === 'test') return { ...card, park: { reason: 'plan_wrong', text: say.planWrong(reason) } };
  if (disputes >= DISPUTES) return { ...card, park: { reason: 'plan_wrong', text: say.testsDisputed(note) } };
  const back = { ...card, job: null, disputes: disputes + 1, frozen: { ...frozen, revision: null, note } };
  return tell(back, now, `The frozen tests are disputed: ${reason}`);
}

function claimed(
  card: Card,
  begun: Begun,
  job: Job,
  outcome: { claim: Claim; frozen?: FrozenFiles },
  now: number,
): Card {
  const { claim, frozen: files = {} } = outcome;
  if (claim.status === 'needs_input') return { ...card, question: claim.question };
  if (claim.status === 'dispute') return disputed(card, job, claim, now);
  const unchanged = claim.status === 'no_change';
  const nothingAtAll = !card.work || card.work.head === card.work.base;
  if (claim.status === 'plan_wrong' || (unchanged && nothingAtAll)) {
    return { ...card, park: { reason: 'plan_wrong', text: say.planWrong(claim.reason) } };
  }

  const said = claim.status === 'done' ? claim.summary : `No change: ${claim.reason}`;
  const noted = claim.status === 'done' && claim.friction ? troubled(card, 'friction', claim.friction, now) : card;
  const done = tell({ ...noted, job: null }, now, said);
  const revision = begun.card.contract?.revision ?? null;
  if (job.role === 'test') return { ...done, frozen: { revision, files, note: card.frozen?.note ? said : null } };
  const heard = begun.card.feedback;
  if (job.role === 'resolve') return { ...done, conflicts: [] };
  if (job.role === 'implement') return { ...done, heard, implemented: revision };
  if (job.role === 'fix') return { ...done, heard, ...(unchanged && { verdict: null, ballot: [] }) };
  if (!unchanged) return done;
  // The factory cannot run a hosted check again, so a person has to.
  return card.gate?.failure ? { ...done, gate: null, gateAgain: true } : { ...done, checkRepairs: REPAIRS };
}

export function failed(card: Card, message: string, permanent: boolean, now: number): Card {
  const { policy } = card.settings;
  const attempts = card.attempts + 1;
  const told = tell({ ...card, attempts }, now, `Attempt ${attempts} failed: ${message}`);
  if (permanent || attempts >= policy.retry.attempts) {
    return { ...told, park: { reason: 'failed', text: say.failed(message, attempts) } };
  }
  return { ...told, hold: { reason: null, text: say.triesAgain(message), until: now + backoff(policy, attempts) } };
}
