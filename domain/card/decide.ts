import { planPipeline } from '../plan/decide.ts';
import { directionsOf } from '../plan/orders.ts';
import { FIX_ROUNDS, REPAIRS } from '../policy.ts';
import { say } from '../text/asks.ts';
import { blocks } from '../turn/roles.ts';
import { WATCHDOG } from '../upkeep/inputs.ts';
import { labelled } from '../work-item/labels.ts';
import type { Contract } from './contract.ts';
import { ask, type Next, park, turn, wait } from './next.ts';
import { awaitingSetUp, restrain } from './restrain.ts';
import { type Card, changeName, contractName, headName, needsApproval } from './state.ts';
import type { Failure, Gate, Work } from './work.ts';

/** How long a card that a plan filed waits to hear from it, before it asks a person. */
const ASSIGNMENT_WAIT = 5 * 60_000;

/** What a card does next. The first case that applies wins. */
export function decide(card: Card, now: number): Next {
  return restrain(card, pipeline(card, now), now);
}

function pipeline(card: Card, now: number): Next {
  if (card.plan && directionsOf(card, card.plan).length > 0) return { kind: 'direct', stage: card.stage };
  if (card.doubt && !card.merged && !card.park) return { kind: 'trace', stage: card.stage };
  if (card.merged || card.dropped) return ending(card);
  if (card.source.problem) return park(card.stage, 'failed', card.source.problem);
  if (card.park) return park(card.stage, card.park.reason, card.park.text);
  if (card.question) return ask(card.stage, 'question', card.question);

  const { contract, work } = card;
  const deadEnd = card.source.blockedBy.find(({ state }) => state === 'unknown' || state === 'dropped');
  if (deadEnd) return park(card.stage, 'failed', say.deadBlocker(deadEnd));
  if (card.plan) return blocked(card) ?? planPipeline(card, card.plan);
  if (labelled(card.source, 'planned') && !card.assignment && card.steps === 0 && !card.insisted) {
    const until = card.startedAt + ASSIGNMENT_WAIT;
    return now < until ? wait('backlog', 'Waiting for its plan.', until) : park('backlog', 'failed', say.unclaimed);
  }
  if (!contract || card.drafted !== card.basis) return turn('backlog', 'draft');

  return (
    agreeing(card, contract) ??
    blocked(card) ??
    starting(card, contract) ??
    writing(card, contract) ??
    (work ? (proving(card, contract, work) ?? landing(card, contract, work, now)) : turn('in_progress', 'implement'))
  );
}

function agreeing(card: Card, contract: Contract): Next | null {
  const name = contractName(contract);
  if (contract.questions.length > 0) return ask('needs_details', 'question', say.questions(contract), name);
  if (needsApproval(card, contract, 'contract') && card.contractApproval?.of !== name) {
    return ask('needs_details', 'contract', say.contract(card, contract), name);
  }
  return null;
}

function blocked(card: Card): Next | null {
  const blockers = card.source.blockedBy.filter(({ state }) => state === 'open');
  return blockers.length > 0 ? wait('todo', say.blocked(blockers)) : null;
}

function starting(card: Card, contract: Contract): Next | null {
  const humanSteps = (contract.humanSteps ?? []).filter((step) => !card.stepsDone.includes(step));
  if (humanSteps.length > 0) return park('todo', 'human_step', say.humanSteps(humanSteps));
  if (card.ready !== contract.revision) return turn('todo', 'readiness');
  return null;
}

function writing(card: Card, contract: Contract): Next | null {
  const stage = card.stage === 'in_review' ? 'in_review' : 'in_progress';
  if (card.conflicts.length > 0) return turn('in_progress', 'resolve');
  if (card.job) return turn(stage, card.job.role);
  if (card.settings.policy.frozenTests && card.frozen?.revision !== contract.revision) return turn(stage, 'test');
  if (card.implemented !== contract.revision) return turn('in_progress', 'implement');
  if (card.heard < card.feedback) return turn(stage, 'fix');
  return null;
}

function proving(card: Card, contract: Contract, work: Work): Next | null {
  const { gate, verdict } = card;
  if (gate?.of !== headName(contract, work)) return { kind: 'verify', stage: 'in_progress' };
  if (gate.failure) return repairing(card, gate, gate.failure);
  if (verdict?.of !== changeName(contract, work)) return turn('in_review', 'review');
  if (verdict.findings.some(blocks) && !verdict.waiver) {
    if (card.fixes < FIX_ROUNDS) return turn('in_review', 'fix');
    return park('in_review', 'review_failed', say.reviewFailed(verdict.findings));
  }
  return null;
}

function repairing(card: Card, gate: Gate, failure: Failure): Next {
  const { redBase, policy } = card.settings;
  if (gate.lackedSecrets) return park('in_progress', 'setup_changed', say.setUpChanged(card, failure));
  if (gate.onBaseToo && redBase && !labelled(card.source, 'repair')) {
    if (gate.inSetUp) return awaitingSetUp(card, redBase);
    // The one repair is for a card that is meant to mend the base. A watchdog files a card of its own for that.
    const tried = card.repairedOnRedBase || card.repairs >= REPAIRS || policy.upkeep.includes(WATCHDOG);
    if (tried && !card.insisted) return park('in_progress', 'base_red', say.baseRed(redBase));
  }
  if (card.repairs < REPAIRS) return turn('in_progress', 'repair');
  return park('in_progress', 'gate_red', say.stillRed('The gate', failure));
}

function landing(card: Card, contract: Contract, work: Work, now: number): Next {
  const hosted = card.settings.policy.pullRequests && passingHostedChecks(card, work, now);
  if (hosted) return hosted;
  const name = changeName(contract, work);
  if (needsApproval(card, contract, 'merge') && card.mergeApproval?.of !== name) {
    return ask('in_review', 'merge', say.merge(card, contract), name);
  }
  return { kind: 'enqueue', stage: 'in_review' };
}

function passingHostedChecks(card: Card, work: Work, now: number): Next | null {
  const { pull, checks } = card;
  const { policy } = card.settings;
  if (pull?.head !== work.head || pull.verdict !== card.verdict?.id) return { kind: 'publish', stage: 'in_review' };
  if (policy.checks === 'none') return null;
  if (checks?.head !== work.head) {
    const deadline = pull.publishedAt + policy.timeouts.checks;
    if (now < deadline) return wait('in_review', 'Waiting for hosted checks.', deadline);
    return park('in_review', 'checks_missing', say.checksMissing(pull.url, policy));
  }
  if (!checks.failure) return null;
  if (card.checkRepairs < REPAIRS) return turn('in_review', 'repair');
  return park('in_review', 'checks_red', say.stillRed('A hosted check', checks.failure));
}

function ending(card: Card): Next {
  const stage = card.merged ? 'in_staging' : card.stage;
  if (card.followUps.length > 0) return { kind: 'followUp', stage };
  if (!card.finished) return { kind: 'finish', stage };
  if (card.release?.state === 'failed') return park(stage, 'release_failed', card.release.text);
  if (card.release?.state === 'waiting') return wait(stage, 'Waiting for its release.');
  if (card.release) return { kind: 'release', stage };
  if (card.endedAt === null) return { kind: 'end', stage };
  return { kind: 'close', stage: card.merged ? 'done' : 'dropped' };
}
