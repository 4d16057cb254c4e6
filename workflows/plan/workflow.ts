import { ApplicationFailure, workflowInfo } from '@temporalio/workflow';
import { untoldEvents } from '../../domain/plan/members.ts';
import { proofsElsewhere, prove } from '../../domain/plan/proof.ts';
import { PLAN_RULES } from '../../domain/plan/rules.ts';
import { newPlan, type Plan } from '../../domain/plan/state.ts';
import type { PLAN_STEPS } from '../../domain/plan/steps.ts';
import type { CardStart } from '../../domain/work-item/state.ts';
import type { ResultOf } from '../../domain/work-item/step.ts';
import { findHost, inform, onControl, onHost } from '../calls.ts';
import { resumable } from '../resumable.ts';
import type { Performers } from '../work-item/perform.ts';
import { ItemRun } from '../work-item/run.ts';
import { stateFor } from '../work-item/state.ts';

/** Each project's requirements are checked as its cards are: on a host that has its labels, with its set-up and its limits. */
async function proveEverywhere(plan: Plan): Promise<ResultOf<typeof prove>> {
  const { settings, placement, display } = plan;
  const proof: ResultOf<typeof prove> = await onHost(placement.host ?? '', settings.policy, display.status).prove(
    prove.input(plan),
  );
  for (const step of proofsElsewhere(plan)) {
    const { project } = step;
    const policy = await onControl(settings.policy, display.status).policyOf(project);
    const host = await findHost({ project, policy }, placement.host);
    if (!host) throw ApplicationFailure.retryable(`No host can take ${project}, to check its requirements.`);
    const { work, grades } = await onHost(host, policy, display.status).prove(step);
    proof.elsewhere = { ...proof.elsewhere, [project]: work };
    proof.grades.push(...grades);
  }
  return proof;
}

const PERFORMERS: Performers<Plan, typeof PLAN_STEPS> = {
  fileCards: ({ project, key, settings, display }) =>
    onControl(settings.policy, display.status).fileCards({ project, key }),
  informCards: (plan) =>
    Promise.all(
      untoldEvents(plan).map(async ({ key, to, event, hash }) => ({ key, hash, delivered: await inform(to, event) })),
    ),
  prove: proveEverywhere,
  fileSteward: ({ project, key, settings }) =>
    onControl(settings.policy, 'Asking the steward.').fileSteward({ project, key }),
  dismissSteward: ({ project, key, steward }) =>
    inform({ project, key: steward.key ?? '' }, { kind: 'withdrawn', why: `The plan ${key} was dropped.` }),
};

/** One plan, from its brief to its proof. */
export const plan = resumable(
  (start: CardStart) => stateFor(newPlan(start, workflowInfo().firstExecutionRunId, Date.now()), start.quietUntil),
  (state) => new ItemRun(PLAN_RULES, state, PERFORMERS).untilClosed(),
);
