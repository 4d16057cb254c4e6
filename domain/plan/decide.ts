import { isTrusted } from '../access/cards.ts';
import { contractName } from '../card/contract.ts';
import { LIMITS, overLimit } from '../limits.ts';
import { say } from '../text/asks.ts';
import { sayOfPlan } from '../text/plan.ts';
import { applyHolds, deadBlocker, openBlockers, standingPark } from '../work-item/holds.ts';
import { hasRoomFor } from '../work-item/replies.ts';
import { hasEnded } from '../work-item/stage.ts';
import { capOf, isSpent } from '../work-item/state.ts';
import { ask, type Next as NextOf, park, step, wait } from '../work-item/step.ts';
import { closing } from '../work-item/steps.ts';
import { pendingAmendments } from './checks.ts';
import { untoldEvents } from './members.ts';
import {
  currentMembers,
  currentProposal,
  graded,
  type Plan,
  type Proposal,
  proofName,
  REPAIR_CARDS,
  readyCards,
  ungraded,
  wrongMember,
} from './state.ts';
import { PLAN_STEPS, type PlanStep } from './steps.ts';

type Next = NextOf<PlanStep>;

/** What a plan does next. The first case that applies wins. */
export function decide(plan: Plan, now: number): Next {
  // Nothing keeps a plan from telling its cards, since a pause and a raised budget reach them that way.
  if (untoldEvents(plan).length > 0) return step(plan.display.stage, 'informCards');
  return applyHolds(plan, pipeline(plan), PLAN_STEPS, { now, hasWork: false });
}

function pipeline(plan: Plan): Next {
  if (plan.outcome) return closing(plan);
  const stopped = standingPark(plan) ?? deadBlocker(plan) ?? openBlockers(plan);
  if (stopped) return stopped;

  const { body } = plan.source;
  const tooLong = overLimit('The brief', body, LIMITS.brief);
  if (tooLong) return park(plan.display.stage, 'failed', tooLong);
  if (!body.trim() && plan.guidance.length === 0) return ask('needs_details', 'question', sayOfPlan.empty);
  if (!plan.hasBase) return step('backlog', 'ensureBase');
  const proposal = currentProposal(plan);
  if (!proposal) return step(plan.adopted ? 'in_progress' : 'backlog', 'plan');
  return agreeing(plan, proposal) ?? building(plan) ?? proving(plan);
}

function agreeing(plan: Plan, proposal: Proposal): Next | null {
  const { blueprint, revision, approval } = proposal;
  const name = contractName(proposal);
  if (plan.adopted?.revision === revision) return null;
  if (blueprint.questions.length > 0) return ask('needs_details', 'question', say.questions(blueprint), name);
  const { autonomy } = plan.settings.policy;
  const supervised = autonomy === 'supervised' || autonomy === 'approve-contract' || !isTrusted(plan);
  if ((supervised || pendingAmendments(plan).length > 0) && !approval) {
    return ask('needs_details', 'contract', sayOfPlan.approve(plan, proposal), name);
  }
  return step('todo', 'adopt');
}

function building(plan: Plan): Next | null {
  const members = currentMembers(plan);
  const open = members.filter(({ stage }) => !hasEnded(stage));
  const dropped = members.filter(({ stage }) => stage === 'dropped');
  const ready = readyCards(plan);
  if (open.some(({ starvedAt }) => starvedAt === capOf(plan)) || (ready.length > 0 && isSpent(plan))) {
    return park('in_progress', 'budget', say.cardBudget(plan));
  }
  // A revision of its own could file again what a person has dropped.
  if (wrongMember(plan) && dropped.length === 0) return step('in_progress', 'replan');
  if (ready.length > 0) return step('in_progress', 'fileCards');
  if (open.length > 0) return wait('in_progress', sayOfPlan.building(plan, open));
  // The merge of a card that a revision has replaced may have been under way.
  const leaving = plan.members.some(({ stage, mergedCommit }) => !hasEnded(stage) && !mergedCommit);
  if (leaving) return wait('in_progress', 'Waiting for the replaced cards to stop.');
  return dropped.length > 0 ? park('in_progress', 'plan_wrong', sayOfPlan.dropped(dropped)) : null;
}

function proving(plan: Plan): Next {
  const { proof } = plan;
  if (proof?.of !== proofName(plan)) return step('in_review', 'prove');
  if (ungraded(plan).length > 0) return step('in_review', 'judge');
  if (graded(proof, 'unmet').length > 0) {
    // Each retry allows more repairs, and each repair makes the state larger.
    if (plan.repairRounds < REPAIR_CARDS && hasRoomFor(plan, '')) return step('in_progress', 'planRepair');
    return park('in_review', 'gate_red', sayOfPlan.stillUnmet(plan, proof));
  }
  if (graded(proof, 'unknown').length > 0 && !proof.waiver) {
    return park('in_review', 'review_failed', sayOfPlan.unchecked(plan, proof));
  }
  return step('in_review', 'conclude');
}
