import type { Contract } from '../card/contract.ts';
import { capOf, isSpent } from '../card/money.ts';
import { ask, type Next, park, turn, wait } from '../card/next.ts';
import { type Card, contractName, needsApproval } from '../card/state.ts';
import { LIMITS, overLimit } from '../limits.ts';
import { say } from '../text/asks.ts';
import { sayOfPlan } from '../text/plan.ts';
import { hasEnded } from '../work-item/stage.ts';
import { pendingAmendments } from './checks.ts';
import { wrongMember } from './orders.ts';
import { currentMembers, graded, type Plan, proofName, REPAIR_CARDS, readyCards, ungraded } from './state.ts';

/** What a plan does next, once nothing stops it as it would stop any card. The first case that applies wins. */
export function planPipeline(card: Card, plan: Plan): Next {
  const { contract, source } = card;
  const tooLong = overLimit('The brief', source.body, LIMITS.brief);
  if (tooLong) return park(card.stage, 'failed', tooLong);
  if (!source.body.trim() && card.guidance.length === 0) return ask('needs_details', 'question', sayOfPlan.empty);
  if (!plan.founded) return { kind: 'found', stage: 'backlog' };
  if (!contract || card.drafted !== card.basis) return turn(plan.adopted ? 'in_progress' : 'backlog', 'plan');
  return agreeing(card, plan, contract) ?? building(card, plan) ?? proving(card, plan);
}

function agreeing(card: Card, plan: Plan, contract: Contract): Next | null {
  const name = contractName(contract);
  if (plan.adopted?.revision === contract.revision) return null;
  if (contract.questions.length > 0) return ask('needs_details', 'question', say.questions(contract), name);
  const needed = needsApproval(card, contract, 'contract') || pendingAmendments(card, plan).length > 0;
  if (needed && card.contractApproval?.of !== name) {
    return ask('needs_details', 'contract', sayOfPlan.approve(card, plan, contract), name);
  }
  return { kind: 'adopt', stage: 'todo' };
}

function building(card: Card, plan: Plan): Next | null {
  const members = currentMembers(plan);
  const open = members.filter(({ stage }) => !hasEnded(stage));
  const dropped = members.filter(({ stage }) => stage === 'dropped');
  const ready = readyCards(plan);
  if (open.some(({ starvedAt }) => starvedAt === capOf(card)) || (ready.length > 0 && isSpent(card))) {
    return park('in_progress', 'budget', say.cardBudget(card));
  }
  // A revision of its own could file again what a person has dropped.
  if (wrongMember(plan) && dropped.length === 0) return { kind: 'replan', stage: 'in_progress' };
  if (ready.length > 0) return { kind: 'file', stage: 'in_progress' };
  if (open.length > 0) return wait('in_progress', sayOfPlan.building(plan, open));
  // The merge of a card that a revision has replaced may have been under way.
  const leaving = plan.members.some(({ stage, mergedCommit }) => !hasEnded(stage) && !mergedCommit);
  if (leaving) return wait('in_progress', 'Waiting for the cards that it has replaced to end.');
  return dropped.length > 0 ? park('in_progress', 'plan_wrong', sayOfPlan.dropped(dropped)) : null;
}

function proving(card: Card, plan: Plan): Next {
  const { proof } = plan;
  if (proof?.of !== proofName(plan)) return { kind: 'prove', stage: 'in_review' };
  if (ungraded(plan).length > 0) return turn('in_review', 'judge');
  if (graded(proof, 'unmet').length > 0) {
    if (card.repairs < REPAIR_CARDS) return { kind: 'mend', stage: 'in_progress' };
    return park('in_review', 'gate_red', sayOfPlan.stillUnmet(plan, proof));
  }
  if (graded(proof, 'unknown').length > 0 && !proof.waiver) {
    return park('in_review', 'review_failed', sayOfPlan.unchecked(plan, proof));
  }
  return { kind: 'conclude', stage: 'in_review' };
}
