import { FIX_ROUNDS, REPAIRS } from '../policy.ts';
import { say } from '../text/asks.ts';
import { revealed } from '../text/markdown.ts';
import { sayOfSwap } from '../text/swap.ts';
import { sayOfPeople } from '../text/take-over.ts';
import { blocks } from '../turn/roles.ts';
import { WATCHDOG } from '../upkeep/inputs.ts';
import { applyHolds, awaitingSetUp, deadBlocker, openBlockers, standingPark } from '../work-item/holds.ts';
import { labelled } from '../work-item/labels.ts';
import { isPaused, mergeOf } from '../work-item/state.ts';
import { ask, type Next as NextOf, park, step, wait } from '../work-item/step.ts';
import { closing } from '../work-item/steps.ts';
import { needsApproval } from './approvals.ts';
import { isConsultDue } from './consult.ts';
import { type Contract, contractName } from './contract.ts';
import { isExplanationDue, isSecondLookDue } from './evidence.ts';
import { awaitsProbe } from './probe.ts';
import { takeBranchOf } from './refs.ts';
import { isReport, needsReportApproval, reporterOf } from './report.ts';
import { isRevertDue } from './revert.ts';
import { type Card, changeName, currentContract, headName, pathRequestOf } from './state.ts';
import { CARD_STEPS, type CardStep } from './steps.ts';
import { offersSwap } from './swap.ts';
import { hasFailed } from './take-over.ts';
import type { Failure, Gate, Work } from './work.ts';

type Next = NextOf<CardStep>;

/** How long a card that a plan filed waits to hear from it, before it asks a person. */
const ASSIGNMENT_WAIT = 5 * 60_000;

/** What a card does next. The first case that applies wins. */
export function decide(card: Card, now: number): Next {
  if (card.becomesPlan) return { kind: 'close', stage: card.display.stage };
  const next = pipeline(card, now);
  return applyHolds(card, inMergeQueue(card, next) ?? next, CARD_STEPS, { now, hasWork: card.change.work !== null });
}

function pipeline(card: Card, now: number): Next {
  const contract = currentContract(card);
  const { work, question } = card.change;
  const { stage } = card.display;
  if (card.merge.unconfirmed && !mergeOf(card) && !card.control.park) return step(stage, 'confirmMerge');
  if (card.outcome) return closing(card, releasing(card));

  const stopped =
    takenOver(card) ??
    standingPark(card) ??
    (question ? ask(stage, 'question', say.withEarlierAnswers(question, card), question) : null) ??
    deadBlocker(card) ??
    unassigned(card, now);
  if (stopped) return stopped;
  if (card.draft.edit) return step(stage, 'checkEdit');
  if (offersSwap(card)) return swapping(card);
  if (isReport(card)) return reporting(card);
  if (isRevertDue(card)) return step(card.draft.contract ? 'in_progress' : 'backlog', 'revert');
  if (!contract) return step('backlog', 'draft');

  return (
    agreeing(card, contract) ??
    openBlockers(card) ??
    starting(card, contract) ??
    writing(card, contract) ??
    (work ? (proving(card, contract, work) ?? landing(card, contract, work, now)) : step('in_progress', 'implement'))
  );
}

function takenOver(card: Card): Next | null {
  const { phase } = card.take;
  const { stage } = card.display;
  if (phase === 'taken') return wait(stage, sayOfPeople.waiting(card, takeBranchOf(card)));
  if (!phase || hasFailed(card)) return null;
  return step(stage, phase === 'stopping' ? 'handOver' : 'takeBack');
}

function unassigned({ source, assignment, control, startedAt }: Card, now: number): Next | null {
  if (!labelled(source, 'planned') || assignment || control.steps > 0 || control.manualRetry) return null;
  const until = startedAt + ASSIGNMENT_WAIT;
  return now < until ? wait('backlog', 'Waiting for its plan.', until) : park('backlog', 'failed', say.unclaimed);
}

function swapping({ key, swap: { offer, approval } }: Card): Next {
  if (!offer) return step('backlog', 'weighSwap');
  return approval ? step('in_progress', 'swap') : park('needs_details', 'reviewer_swap', sayOfSwap.offer(key, offer));
}

function reporting(card: Card): Next {
  if (needsReportApproval(card)) return park('needs_details', 'report_approval', say.reportApproval(card));
  return openBlockers(card) ?? step('in_progress', reporterOf(card));
}

function agreeing(card: Card, contract: Contract): Next | null {
  const name = contractName(contract);
  if (contract.questions.length > 0)
    return ask('needs_details', 'question', say.withEarlierAnswers(say.questions(contract), card), name);
  if (needsApproval(card, contract, 'contract') && card.draft.approval?.of !== name) {
    return ask('needs_details', 'contract', say.contract(card, contract, pathRequestOf(card)), name);
  }
  return null;
}

function starting({ draft, settings }: Card, contract: Contract): Next | null {
  const humanSteps = (contract.humanSteps ?? []).filter((text) => !draft.stepsDone.includes(text));
  if (humanSteps.length > 0) return park('todo', 'human_step', say.humanSteps(humanSteps));
  if (settings.policy.readiness !== false && draft.ready !== contract.revision) return step('todo', 'readiness');
  return null;
}

function writing(card: Card, contract: Contract): Next | null {
  const { change, display, settings } = card;
  const stage = display.stage === 'in_review' ? 'in_review' : 'in_progress';
  if (change.needs?.ending === null) return wait('todo', say.waitsFor(change.needs));
  if (change.needs?.behind) return step(stage, 'catchUp');
  if (isConsultDue(card)) return step(stage, 'consult');
  if (change.conflicts.length > 0) return step('in_progress', 'resolve');
  if (change.job) return step(stage, change.job.role);
  if (settings.policy.frozenTests && change.frozen?.revision !== contract.revision) return step(stage, 'test');
  if (change.implemented !== contract.revision) return step('in_progress', 'implement');
  if (change.feedbackApplied < change.feedback) return step(stage, 'fix');
  return null;
}

function proving(card: Card, contract: Contract, work: Work): Next | null {
  const { result } = card.gate;
  const { verdict, fixes } = card.review;
  if (result?.of !== headName(contract, work)) return step('in_progress', 'verify');
  if (result.failure) return repairing(card, result, result.failure);
  if (awaitsProbe(card)) return probing(card);
  if (isExplanationDue(card)) return step('in_review', 'explain');
  if (verdict?.of !== changeName(contract, work)) return step('in_review', 'review');
  if (verdict.findings.some(blocks) && !verdict.waiver) {
    if (fixes < FIX_ROUNDS) return step('in_review', 'fix');
    return park('in_review', 'review_failed', say.reviewFailed(verdict.findings));
  }
  return null;
}

/** The probe runs beside the steps, on the card's host. */
function probing(card: Card): Next {
  if (isPaused(card)) return wait(card.display.stage, say.paused(card));
  return card.placement.host ? wait('in_review', 'Waiting for the test probe.') : step('in_review', 'findHost');
}

function repairing(card: Card, result: Gate, failure: Failure): Next {
  const { redBase, policy } = card.settings;
  const { repairs, repairedOnRedBase } = card.gate;
  if (result.lackedSecrets) return park('in_progress', 'setup_changed', say.setUpChanged(card, failure));
  if (result.onBaseToo && redBase && (redBase.inImage || !labelled(card.source, 'repair'))) {
    if (result.inSetUp) return awaitingSetUp(card, redBase);
    // The one repair is for a card that is meant to mend the base. A watchdog files a card of its own for that.
    const tried = repairedOnRedBase || repairs >= REPAIRS || policy.upkeep.includes(WATCHDOG);
    if (tried && !card.control.manualRetry) return park('in_progress', 'base_red', say.baseRed(redBase));
  }
  if (repairs < REPAIRS) return step('in_progress', 'repair');
  return park('in_progress', 'gate_red', say.stillRed('The gate', failure));
}

function landing(card: Card, contract: Contract, work: Work, now: number): Next {
  const hosted = card.settings.policy.pullRequests && passingHostedChecks(card, work, now);
  if (hosted) return hosted;
  const name = changeName(contract, work);
  if (needsApproval(card, contract, 'merge') && card.merge.approval?.of !== name) {
    const asking = ask('in_review', 'merge', say.merge(card, contract), name);
    if (asking.kind !== 'ask' || !isSecondLookDue(card)) return asking;
    // The ask goes out first, with all that is known, and stays open during the turn.
    return card.display.ask?.text === revealed(asking.ask.text)
      ? step('in_review', 'secondLook')
      : { ...asking, until: now };
  }
  return step('in_review', 'enqueue');
}

function passingHostedChecks(card: Card, work: Work, now: number): Next | null {
  const { pull, checks, repairs, ejections } = card.pullRequest;
  const { policy } = card.settings;
  if (pull?.head !== work.head || pull.verdict !== card.review.verdict?.id) return step('in_review', 'publish');
  if (policy.checks === 'none' && (ejections === 0 || checks?.head !== work.head)) return null;
  if (checks?.head !== work.head) {
    const deadline = pull.publishedAt + policy.timeouts.checks;
    if (now < deadline) return wait('in_review', 'Waiting for hosted checks.', deadline);
    return park('in_review', 'checks_missing', say.checksMissing(pull.url, policy));
  }
  if (!checks.failure) return null;
  if (repairs < REPAIRS) return step('in_review', 'repair');
  return park('in_review', 'checks_red', say.stillRed('A hosted check', checks.failure));
}

function releasing({ merge: { release } }: Card): Next | null {
  if (release?.state === 'failed') return park('in_staging', 'release_failed', release.text);
  if (release?.state === 'waiting') return wait('in_staging', 'Waiting for its release.');
  return release && step('in_staging', 'release');
}

/** A card in the merge queue does nothing else until the queue has let go of it: its merge may be under way. */
function inMergeQueue(card: Card, next: Next): Next | null {
  const { ticket } = card.merge;
  const { stage } = card.display;
  if (!ticket) return null;
  // The queue keeps a ticket until it knows that it has not merged, and may be unable to find out.
  if (ticket.withdrawing && ticket.held?.reason === 'failed') return park(stage, 'failed', ticket.held.text);
  if (ticket.withdrawing) return wait(stage, 'Leaving the merge queue.');
  const wanted = next.kind === 'step' && next.name === 'enqueue' && !isPaused(card);
  if (!wanted || ticket.of !== card.gate.result?.of) return step(stage, 'withdraw');
  if (ticket.held?.reason) return park('in_review', ticket.held.reason, ticket.held.text);
  return wait('in_review', ticket.held?.text ?? 'In the merge queue.');
}
