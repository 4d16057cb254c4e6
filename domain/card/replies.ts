// What each reply means to a card.

import { answersTo, SAME } from '../recall/recalled.ts';
import { say } from '../text/asks.ts';
import { paragraphs } from '../text/markdown.ts';
import { sayOfPeople } from '../text/take-over.ts';
import { contestId } from '../upkeep/swaps.ts';
import type { Ask, ParkReason } from '../work-item/ask.ts';
import { type ReplyRules, type Ruling, withNewInput } from '../work-item/replies.ts';
import { UNSTOPPED, update } from '../work-item/state.ts';
import { type Approval, contractName, type Guidance } from './contract.ts';
import { editContract } from './contract-edit.ts';
import { landedBefore, withTicketRenewed } from './merge.ts';
import { awaitedCard } from './needed-card.ts';
import { commitsIn } from './refs.ts';
import { isReport } from './report.ts';
import { ruled } from './review.ts';
import { type Card, currentChange, currentContract, isTaken, newCard, withRoundsReset } from './state.ts';
import { giveBack, take } from './take-over.ts';

export const CARD_REPLIES: ReplyRules<Card> = {
  approve,
  answered,
  feedback: withFeedback,
  editContract,
  redraft,
  restart,
  retry,
  take,
  giveBack,
};

function approve(card: Card, ask: Ask, given: Omit<Approval, 'of'>): Ruling<Card> | null {
  const { contract } = card.draft;
  const { work } = card.change;
  const { verdict } = card.review;
  const change = currentChange(card);
  const of = (name: string): Approval => ({ ...given, of: name });
  if (contract && ask.kind === 'contract') {
    return { item: update(card, { draft: { approval: of(contractName(contract)) } }), done: 'Contract approved' };
  }
  if (change && ask.kind === 'merge') {
    return { item: update(ruled(card, true), { merge: { approval: of(change) } }), done: 'Merge approved' };
  }
  if (verdict && ask.reason === 'review_failed') {
    const waived = { ...verdict, waiver: of(verdict.of) };
    return { item: update(ruled(card, true), { review: { verdict: waived } }), done: 'Findings waived' };
  }
  if (work && ask.reason === 'setup_changed') {
    return { item: update(card, { gate: { setUpApproval: of(work.head), result: null } }), done: 'Set-up approved' };
  }
  if (ask.reason === 'report_approval') {
    return { item: update(card, { report: { approvedAt: card.input.revision } }), done: 'Report approved' };
  }
  if (card.swap.offer && ask.reason === 'reviewer_swap') {
    return { item: update(card, { swap: { approval: of(contestId(card.swap.offer)) } }), done: 'Swap approved' };
  }
  if (card.merge.earlier && ask.reason === 'maybe_landed') {
    return { item: landedBefore(card, { ...card.merge.earlier, unsure: null }, given.at), done: 'Marked as merged' };
  }
  if (contract && ask.reason === 'human_step') {
    return { item: update(card, { draft: { stepsDone: contract.humanSteps ?? [] } }), done: 'Marked as done' };
  }
  return null;
}

/** The answer is kept with the question alone, and with the earlier answer where it takes that. */
function withoutOffer(card: Card): Card {
  const [last, { contract }] = [card.guidance.at(-1), card.draft];
  const question = card.change.question ?? (contract ? say.questions(contract) : '');
  const earlier = answersTo(question, card.recalled);
  if (!last || earlier.length === 0) return card;
  const takes = last.text.replace(/[\s.`]/g, '').toLowerCase() === SAME;
  const text = takes ? paragraphs(...new Set(earlier.map((answer) => answer.text))) : last.text;
  return { ...card, guidance: [...card.guidance.slice(0, -1), { ...last, question, text }] };
}

/** A turn's question goes back to that turn. A contract's question changes the contract. */
function answered(given: Card): Card {
  const card = withoutOffer(given);
  if (card.change.question) return update(card, { change: { question: null } });
  return update(card, { input: { revision: card.input.revision + 1 } });
}

/** Feedback revises a report, or a contract that is not agreed or has proved wrong. Otherwise it revises the work. */
export function withFeedback(before: Card, given: Guidance): Card {
  const { ask, stage } = before.display;
  const seen = ask?.kind === 'merge' || ask?.reason === 'review_failed';
  const card = { ...(seen ? ruled(before, false) : before), guidance: [...before.guidance, given] };
  const agreed = currentContract(card) && stage !== 'needs_details';
  const provedWrong = ask?.reason === 'plan_wrong' || ask?.reason === 'out_of_scope' || ask?.reason === 'human_step';
  if (!agreed || provedWrong || isReport(card)) return redraft(card);
  const change = { feedback: card.change.feedback + 1 };
  const deliveries = [...card.deliveries, { id: given.id, at: null }];
  return update(withRoundsReset(unwaiting({ ...card, deliveries })), { change, merge: { approval: null } });
}

export function redraft(card: Card): Card {
  return update(withNewInput(withRoundsReset(unwaiting(card))), { change: { job: null } });
}

/** A person's word takes the place of the answer or the card that a writer waited for. */
const unwaiting = (card: Card): Card =>
  update(card, { change: { question: null, ...(awaitedCard(card) && { needs: null }) } });

/** The contract and its approval stay. The work and all that was found out about it go. */
function restart(card: Card): Ruling<Card> {
  if (isTaken(card)) return sayOfPeople.noRestart(card);
  const { change, gate, evidence, review, pullRequest, report } = newCard(card, card.runId, card.startedAt);
  const { restarts, interrupts } = card.control;
  const { pull } = card.pullRequest;
  const item = update(card, {
    control: { ...UNSTOPPED, restarts: restarts + 1, interrupts: interrupts + 1 },
    draft: { ready: null },
    change: { ...change, feedback: card.change.feedback, feedbackApplied: card.change.feedbackApplied },
    gate: { ...gate, again: true, flakyTrees: card.gate.flakyTrees },
    evidence,
    review,
    report,
    pullRequest: { ...pullRequest, pull: pull && { ...pull, head: null } },
    merge: { approval: null, sentBack: null },
    take: { phase: null, setAside: [...commitsIn(card.change.work), ...card.take.setAside].slice(0, 200) },
  });
  return { item, done: 'Restarted' };
}

function retry(before: Card, reason: ParkReason): Card {
  const card = withRoundsReset(before);
  switch (reason) {
    case 'release_failed':
      return update(card, { merge: { release: { state: 'due', again: true } } });
    // The cause may have been outside the code, so look again before paying for a repair.
    case 'gate_red':
    case 'base_red':
    case 'setup_changed':
      return update(card, { gate: { result: null, again: true } });
    case 'maybe_landed':
      return update(card, { merge: { dismissed: card.merge.earlier?.commit ?? null, earlier: null } });
    case 'checks_red':
      return update(card, { pullRequest: { checks: null } });
    default:
      return withTicketRenewed(card);
  }
}
