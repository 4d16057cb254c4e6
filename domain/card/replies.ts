import { dollars } from '../budget/usage.ts';
import { byteLength, LIMITS, overLimit } from '../limits.ts';
import { retriedPlan } from '../plan/state.ts';
import { refusal } from '../text/refusals.ts';
import type { Ask } from '../work-item/ask.ts';
import { accepted, type Outcome, type Reply, refused } from '../work-item/reply.ts';
import type { Approval, Guidance } from './contract.ts';
import { isSpent, totalOf } from './money.ts';
import { endAsk } from './present.ts';
import { type Card, changeName, contractName, isPaused, NO_WORK, ruled, tell, UNSTOPPED } from './state.ts';

const OUTCOMES_KEPT = 200;

/** The card after a reply and what was done, or why the reply is refused. */
type Ruling = { card: Card; done: string; keepsAsk?: boolean } | string;
type Control = Extract<Reply, { kind: 'control' }>;

/** Judges a reply once, and keeps the outcome for its sender. */
export function hear(card: Card, reply: Reply, now: number): Card {
  if (card.outcomes.some(({ id }) => id === reply.id)) return card;
  const ruling = judge(card, reply, now);
  const sender = `${reply.by.name} (${reply.by.via})`;
  if (typeof ruling === 'string') {
    return keepOutcome(tell(card, now, `Refused a reply from ${sender}: ${ruling}`), reply.id, refused(ruling));
  }
  const settled = `${ruling.done} by ${sender}.`;
  const heard = ruling.keepsAsk ? ruling.card : endAsk(ruling.card, now, settled);
  return keepOutcome(tell(heard, now, settled), reply.id, accepted(`${ruling.done}.`));
}

export function keepOutcome(card: Card, id: string, outcome: Outcome): Card {
  return { ...card, outcomes: [...card.outcomes, { id, ...outcome }].slice(-OUTCOMES_KEPT) };
}

function judge(card: Card, reply: Reply, now: number): Ruling {
  const { ask } = card;
  const unfit = 'text' in reply && unfitText(card, reply.text);
  if (unfit) return unfit;
  if (card.merged && reply.kind === 'feedback') {
    const followUps = [...card.followUps, guidanceOf(reply)];
    return { card: { ...card, followUps }, done: 'Filed as a follow-up', keepsAsk: true };
  }
  const retries = reply.kind === 'control' && reply.action === 'retry' && ask;
  if ((card.merged || card.dropped) && !retries) return refusal.ended(card.key, card.merged ? 'done' : 'dropped');
  if (reply.askId !== null && reply.askId !== ask?.id) return refusal.stale(card);

  if (reply.kind === 'control') return control(card, reply);
  if (reply.kind === 'feedback') return { card: withFeedback(card, guidanceOf(reply)), done: 'Feedback given' };
  if (!ask) return refusal.nothingAsked(card);
  if (reply.askId === null) return refusal.unseen(card.key, ask);
  if (reply.kind === 'answer') return answer(card, ask, guidanceOf(reply));
  return approve(card, ask, { by: reply.by, at: now, id: reply.id });
}

function unfitText(card: Card, text: string): string | null {
  if (!text.trim()) return 'The reply has no text.';
  const full = byteLength(JSON.stringify(card.guidance) + text) > LIMITS.guidance;
  return overLimit('The reply', text, LIMITS.reply) ?? (full ? refusal.tooMuchGuidance : null);
}

function guidanceOf({ id, by, text }: Extract<Reply, { text: string }>): Guidance {
  return { id, by: by.name, text: text.trim() };
}

function approve(card: Card, ask: Ask, given: Omit<Approval, 'of'>): Ruling {
  const { contract, work, verdict, plan } = card;
  if (contract && ask.kind === 'contract') {
    const contractApproval = { ...given, of: contractName(contract) };
    return { card: { ...card, contractApproval }, done: plan ? 'Plan approved' : 'Contract approved' };
  }
  if (plan?.proof && ask.reason === 'review_failed') {
    const proof = { ...plan.proof, waiver: { ...given, of: plan.proof.of } };
    return { card: { ...card, plan: { ...plan, proof } }, done: 'Accepted unchecked' };
  }
  if (contract && work && ask.kind === 'merge') {
    const mergeApproval = { ...given, of: changeName(contract, work) };
    return { card: { ...ruled(card, true), mergeApproval }, done: 'Merge approved' };
  }
  if (verdict && ask.reason === 'review_failed') {
    return {
      card: { ...ruled(card, true), verdict: { ...verdict, waiver: { ...given, of: verdict.of } } },
      done: 'Findings waived',
    };
  }
  if (work && ask.reason === 'setup_changed') {
    return { card: { ...card, setUpApproval: { ...given, of: work.head }, gate: null }, done: 'Set-up approved' };
  }
  if (contract && ask.reason === 'human_step') {
    return { card: { ...card, stepsDone: contract.humanSteps ?? [] }, done: 'Marked as done' };
  }
  return refusal.wrongReply(card.key, ask);
}

function answer(card: Card, ask: Ask, given: Guidance): Ruling {
  if (ask.kind !== 'question') return refusal.wrongReply(card.key, ask);
  const guidance = [...card.guidance, { ...given, question: ask.text }];
  // A turn's question goes back to that turn. A contract's question changes the contract.
  const basis = card.question ? card.basis : card.basis + 1;
  return { card: { ...card, guidance, question: null, basis }, done: 'Answered' };
}

/** Feedback revises the contract until that is agreed or when it has proved wrong. Otherwise it revises the work. */
export function withFeedback(card: Card, given: Guidance): Card {
  const seen = card.ask?.kind === 'merge' || card.ask?.reason === 'review_failed';
  const guided = { ...(seen ? ruled(card, false) : card), guidance: [...card.guidance, given] };
  const agreed = !card.plan && card.contract && card.drafted === card.basis && card.stage !== 'needs_details';
  const reason = card.ask?.reason;
  if (!agreed || reason === 'plan_wrong' || reason === 'out_of_scope' || reason === 'human_step') {
    return backToContract(guided);
  }
  return { ...afresh(guided), question: null, feedback: card.feedback + 1, mergeApproval: null };
}

export function backToContract(card: Card): Card {
  const setback = card.ask?.kind === 'park' ? card.ask.text : card.setback;
  return { ...afresh(card), question: null, job: null, setback, basis: card.basis + 1 };
}

/** A person has stepped in, so every count starts again. */
function afresh(card: Card): Card {
  const job = card.job && { ...card.job, corrected: false };
  return { ...card, ...UNSTOPPED, job, repairs: 0, checkRepairs: 0, fixes: 0, disputes: 0, sentBack: null };
}

export function drop(card: Card, why: string): Card {
  if (card.merged || card.dropped) return card;
  // A card that never reached a host has left nothing to clear away.
  return { ...card, ...UNSTOPPED, dropped: why, finished: card.placement === 0, interrupts: card.interrupts + 1 };
}

function control(card: Card, reply: Control): Ruling {
  const interrupts = card.interrupts + 1;
  switch (reply.action) {
    case 'retry':
      return retry(card, reply);
    case 'redraft':
      return { card: backToContract(card), done: 'Sent back to the contract' };
    case 'restart': {
      if (card.plan) return refusal.planRestart;
      const pull = card.pull && { ...card.pull, head: null };
      const restarted = { ...afresh(card), ...NO_WORK, question: null, pull, gateAgain: true, interrupts };
      return { card: { ...restarted, restarts: card.restarts + 1 }, done: 'Restarted' };
    }
    case 'cancel':
      return { card: drop(card, `Cancelled by ${reply.by.name}.`), done: 'Cancelled' };
    case 'pause':
      return { card: { ...card, paused: true }, done: 'Paused', keepsAsk: true };
    case 'pause_now':
      return { card: { ...card, paused: true, interrupts }, done: 'Paused', keepsAsk: true };
    case 'resume':
      if (!card.paused && isPaused(card)) return refusal.pausedAbove(card);
      return { card: { ...card, paused: false }, done: 'Resumed', keepsAsk: true };
  }
}

function retry(before: Card, { cardUsd }: Control): Ruling {
  const card = { ...before, cardUsd: cardUsd ?? before.cardUsd };
  const reason = card.ask?.reason;
  if ((cardUsd || reason === 'budget') && isSpent(card)) return refusal.spent(card.key, totalOf(card));
  if (!reason && cardUsd) return { card, done: `Cap set to ${dollars(cardUsd)}`, keepsAsk: true };
  if (!reason) return refusal.notParked(card);

  const retried: Card = { ...afresh(card), insisted: true };
  if (reason === 'release_failed') return { card: { ...retried, release: { state: 'again' } }, done: 'Retried' };
  // Only the park that names a plan's dropped cards brings them back.
  const refile = reason === 'plan_wrong' && !card.park;
  if (card.plan) return { card: { ...retried, plan: retriedPlan(card.plan, refile) }, done: 'Retried' };
  // The cause may have been outside the code, so look again before paying for a repair.
  if (reason === 'gate_red' || reason === 'base_red' || reason === 'setup_changed')
    return { card: { ...retried, gate: null, gateAgain: true }, done: 'Retried' };
  if (reason === 'checks_red') return { card: { ...retried, checks: null }, done: 'Retried' };
  // A held ticket is withdrawn and filed again, which puts its next attempt at once.
  return { card: { ...retried, ticket: card.ticket && { ...card.ticket, of: '' } }, done: 'Retried' };
}
