import type { HostStep } from '../domain/steps.ts';
import { variablesOf } from '../domain/upkeep/routine-inputs.ts';
import { pastCard } from './backtest/card.ts';
import { examineCommit, likelyCommits } from './backtest/find.ts';
import { hiddenTests } from './backtest/hidden-tests.ts';
import { describe, probe } from './evidence/beside.ts';
import { examineBase, gateAlone, lookForWork, prove, recheckBase } from './gate/base.ts';
import { catchUp } from './gate/catch-up.ts';
import { verify } from './gate/verify.ts';
import { finish } from './merge/finish.ts';
import { gateCandidate, land } from './merge/land.ts';
import { publish } from './merge/publish.ts';
import { revert } from './merge/revert.ts';
import { findReverts } from './merge/reverted.ts';
import { deploy, liveStatus, rollBack } from './release/release.ts';
import { checkDraft } from './turn/check-draft.ts';
import { handOver, takeBack } from './turn/take-over.ts';
import { turn } from './turn/turn.ts';
import type { HostActivities } from './types.ts';
import { readRule, withRules } from './upkeep/rules.ts';
import { discardTrial, hasWork } from './upkeep/trial.ts';
import { inSlot } from './workspace/admission.ts';
import { type Host, inWorkspace, projectStep, type StepContext } from './workspace/context.ts';
import { maskedTexts } from './workspace/mask.ts';

export function createHostActivities(host: Host): HostActivities {
  /** The job, run in the workspace of its step. */
  const onStep =
    <Step extends HostStep, More extends unknown[], T>(
      job: (context: StepContext, step: Step, ...more: More) => Promise<T>,
    ) =>
    (step: Step, ...more: More): Promise<T> =>
      inWorkspace(host, step, (context) => job(context, step, ...more));
  const onRelease =
    <Order extends { project: string; log: string }, T>(job: (context: StepContext, order: Order) => Promise<T>) =>
    (order: Order): Promise<T> =>
      inWorkspace(host, projectStep(order.project, 'release', order.log), (context) => {
        host.releasing.add(order.project);
        return job(context, order).finally(() => host.releasing.delete(order.project));
      });

  return {
    turn: onStep(turn),
    // Not in the card's workspace, which the turn has locked.
    steer: async (log, feedback) => host.mailboxes.of(log).post(maskedTexts(feedback, host.mask)),
    revert: onStep((context, step) => inSlot(context, 'git', step.priority, () => revert(context, step))),
    checkEdit: onStep(async (context, { draft }) =>
      checkDraft(context, draft, (await context.project.mirror.fetchBase()).tip),
    ),
    catchUp: onStep(catchUp),
    verify: onStep(verify),
    probe: (step) => probe(host, step),
    describe: onStep(describe),
    publish: onStep((context, step) => inSlot(context, 'git', step.priority, () => publish(context, step))),
    handOver: onStep((context, step) => inSlot(context, 'git', step.priority, () => handOver(context, step))),
    takeBack: onStep((context, step) => inSlot(context, 'git', step.priority, () => takeBack(context, step))),
    gateCandidate: onStep(gateCandidate),
    land: onStep(land),
    confirmMerge: onStep(land),
    finish: onStep(finish),

    gateBase: (project, known) =>
      inWorkspace(host, projectStep(project, 'base'), (context) => recheckBase(context, known)),
    examineBase: (project, last) =>
      inWorkspace(host, projectStep(project, 'base'), (context) => examineBase(context, last)),
    lookForWork: (project, command, inputs = {}, event) =>
      inWorkspace(host, projectStep(project, 'when'), (context) =>
        lookForWork(context, command, variablesOf(inputs, event)),
      ),
    readRule: (project, path) =>
      inWorkspace(host, projectStep(project, 'rule'), (context) => readRule(context.project, path)),
    withRules: onStep(({ project }, _, commit, changes) => withRules(project, commit, changes)),
    hasWork: onStep(({ project }, _, head) => hasWork(project, head)),
    gatePast: onStep(async (context, { priority: rank }) =>
      gateAlone(context, (await context.project.mirror.fetchBase()).tip, { rank, unremembered: true }),
    ),
    discardTrial: onStep(discardTrial),

    likelyCommits: onStep((context, _, most) => likelyCommits(context, most)),
    examineCommit: onStep((context, _, commit) => examineCommit(context, commit)),
    pastCard: onStep((context, _, commit) => pastCard(context, commit)),
    hiddenTests: onStep((context, _, commit, head) => hiddenTests(context, commit, head)),

    ensureBase: onStep(({ project }) => project.mirror.ensureBase()),
    findReverts: onStep(findReverts),
    prove: onStep(prove),

    liveStatus: onRelease(liveStatus),
    deploy: onRelease(deploy),
    rollBack: onRelease(rollBack),
  };
}
