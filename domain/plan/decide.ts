import { isTrusted } from '../access/cards.ts';
import { contractName } from '../card/contract.ts';
import { LIMITS, overLimit } from '../limits.ts';
import { asksToApprove } from '../policy.ts';
import { say } from '../text/asks.ts';
import { paragraphs } from '../text/markdown.ts';
import { sayOfPlan } from '../text/plan.ts';
import { applyHolds, deadBlocker, openBlockers, standingPark } from '../work-item/holds.ts';
import { hasRoomFor } from '../work-item/replies.ts';
import { hasEnded } from '../work-item/stage.ts';
import { capOf, isSpent } from '../work-item/state.ts';
import { ask, type Next as NextOf, park, step, wait } from '../work-item/step.ts';
import { closing } from '../work-item/steps.ts';
import { pendingAmendments } from './checks.ts';
import { unmergedMembers, untoldEvents } from './members.ts';
import { closedProjects } from './projects.ts';
import { isRevertCheckDue } from './reverts.ts';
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
import { stewardChore, withSteward } from './steward.ts';

type Next = NextOf<PlanStep>;

/** How long a plan that was dropped waits to hear the last of its cards. One whose workflow is lost never answers. */
const STOPPING_WAIT = 10 * 60_000;

/** What a plan does next. The first case that applies wins. */
export function decide(plan: Plan, now: number): Next {
  // Nothing keeps a plan from telling its cards, since a pause and a raised budget reach them that way.
  if (untoldEvents(plan).length > 0) return step(plan.display.stage, 'informCards');
  const chore = stewardChore(plan);
  if (chore) return step(plan.display.stage, chore);
  const next = applyHolds(plan, pipeline(plan, now), PLAN_STEPS, { now, hasWork: false });
  return withSteward(plan, withProgress(plan, next), now);
}

/** A plan that has stopped says what it has merged. Its ask stays the same one while more cards merge. */
function withProgress(plan: Plan, next: Next): Next {
  if (next.kind !== 'ask' || next.ask.kind !== 'park' || plan.outcome) return next;
  return { ...next, ask: { ...next.ask, text: paragraphs(next.ask.text, sayOfPlan.halfway(plan)) } };
}

/** A card's merge may be under way, and the plan's ending has to name it. */
function stopping(plan: Plan, now: number): Next | null {
  const until = (plan.history.story.at(-1)?.at ?? 0) + STOPPING_WAIT;
  const waits = unmergedMembers(plan).length > 0 && !plan.closing.cleanedUp && now < until;
  return waits ? wait(plan.display.stage, 'Waiting for its cards to stop.', until) : null;
}

function pipeline(plan: Plan, now: number): Next {
  if (plan.outcome) return stopping(plan, now) ?? closing(plan);
  const stopped = standingPark(plan) ?? deadBlocker(plan) ?? openBlockers(plan);
  if (stopped) return stopped;

  const { body } = plan.source;
  const tooLong = overLimit('The brief', body, LIMITS.brief);
  if (tooLong) return park(plan.display.stage, 'failed', tooLong);
  if (!body.trim() && plan.guidance.length === 0) return ask('needs_details', 'question', sayOfPlan.empty);
  if (!plan.hasBase) return step('backlog', 'ensureBase');
  const proposal = currentProposal(plan);
  if (!proposal) return step(plan.adopted ? 'in_progress' : 'backlog', afterReverts(plan, 'plan'));
  return agreeing(plan, proposal) ?? shutOut(plan) ?? building(plan) ?? proving(plan);
}

const afterReverts = (plan: Plan, name: PlanStep): PlanStep => (isRevertCheckDue(plan) ? 'findReverts' : name);

function agreeing(plan: Plan, proposal: Proposal): Next | null {
  const { blueprint, revision, approval } = proposal;
  const name = contractName(proposal);
  if (plan.adopted?.revision === revision) return null;
  if (blueprint.questions.length > 0) return ask('needs_details', 'question', say.questions(blueprint), name);
  const supervised = asksToApprove(plan.settings.policy, 'contract') || !isTrusted(plan);
  if ((supervised || pendingAmendments(plan).length > 0) && !approval) {
    return ask('needs_details', 'contract', sayOfPlan.approve(plan, proposal), name);
  }
  return step('todo', 'adopt');
}

function shutOut(plan: Plan): Next | null {
  const closed = closedProjects(plan);
  return closed.length > 0 ? park('in_progress', 'failed', sayOfPlan.shutOut(closed)) : null;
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
  if (wrongMember(plan) && dropped.length === 0) return step('in_progress', afterReverts(plan, 'replan'));
  if (ready.length > 0) return step('in_progress', afterReverts(plan, 'fileCards'));
  if (open.length > 0) return wait('in_progress', sayOfPlan.building(plan, open));
  // The merge of a card that a revision has replaced may have been under way.
  if (unmergedMembers(plan).length > 0) return wait('in_progress', 'Waiting for the replaced cards to stop.');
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
