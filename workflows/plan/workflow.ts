import { workflowInfo } from '@temporalio/workflow';
import { untoldEvents } from '../../domain/plan/members.ts';
import { PLAN_RULES } from '../../domain/plan/rules.ts';
import { newPlan, type Plan } from '../../domain/plan/state.ts';
import type { PLAN_STEPS } from '../../domain/plan/steps.ts';
import type { CardStart } from '../../domain/work-item/state.ts';
import { inform, onControl } from '../calls.ts';
import { resumable } from '../resumable.ts';
import type { Performers } from '../work-item/perform.ts';
import { ItemRun } from '../work-item/run.ts';
import { stateFor } from '../work-item/state.ts';

const PERFORMERS: Performers<Plan, typeof PLAN_STEPS> = {
  fileCards: ({ project, key, settings, display }) =>
    onControl(settings.policy, display.status).fileCards({ project, key }),
  informCards: (plan) =>
    Promise.all(
      untoldEvents(plan).map(async ({ key, event, hash }) => {
        return { key, hash, delivered: await inform({ project: plan.project, key }, event) };
      }),
    ),
};

/** One plan, from its brief to its proof. */
export const plan = resumable(
  (start: CardStart) => stateFor(newPlan(start, workflowInfo().firstExecutionRunId, Date.now())),
  (state) => new ItemRun(PLAN_RULES, state, PERFORMERS).untilClosed(),
);
