import type { FinishStep } from '../merge-steps.ts';
import type { StepRules } from '../work-item/step.ts';
import { cleanedUp, SHARED_STEPS } from '../work-item/steps.ts';
import { hostStep } from '../work-item/turns.ts';
import { filed, informed } from './members.ts';
import { adopted, planning, replanned } from './planning.ts';
import { concluded, judge, prove, withRepairCards } from './proof.ts';
import { findReverts } from './reverts.ts';
import type { Plan } from './state.ts';
import { STEWARD_STEPS } from './steward.ts';

/** Every step that a plan can take. `decide` picks the next one by its name. */
export const PLAN_STEPS = {
  ...SHARED_STEPS,
  ensureBase: {
    status: 'Looking at the repository.',
    input: (plan) => hostStep(plan, 'base'),
    fold: (plan, _: unknown) => ({ ...plan, hasBase: true }),
  },
  plan: planning,
  adopt: { status: 'Starting the approved plan.', fold: adopted },
  findReverts,
  // Where it fails, the next try may come much later.
  fileCards: { status: 'Filing cards.', begin: (plan) => ({ ...plan, revertsChecked: undefined }), fold: filed },
  // It takes a moment, and changes nothing of what the plan asks.
  informCards: { status: null, fold: informed },
  replan: { status: 'Revising the plan.', fold: replanned },
  ...STEWARD_STEPS,
  prove,
  judge,
  planRepair: { status: 'Planning a repair.', fold: withRepairCards },
  conclude: { status: 'Recording the results of the checks.', fold: concluded },
  finish: {
    status: 'Cleaning up.',
    log: 'finish',
    input: (plan): FinishStep => ({ ...hostStep(plan, 'finish'), merged: null, pullRequest: null }),
    fold: cleanedUp<Plan>,
  },
} satisfies StepRules<Plan>;

export type PlanStep = keyof typeof PLAN_STEPS;
