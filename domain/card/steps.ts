import type { StepRules } from '../work-item/step.ts';
import { SHARED_STEPS } from '../work-item/steps.ts';
import { writing } from './change.ts';
import { consult } from './consult.ts';
import { checkEdit } from './contract-edit.ts';
import { draft, readiness } from './draft.ts';
import { explain, secondLook } from './evidence.ts';
import { verify } from './gate.ts';
import { confirmMerge, enqueue, findHost, finish, release, withdraw } from './merge.ts';
import { catchUp } from './needed-card.ts';
import { publish } from './pull-request.ts';
import { report, steward } from './report.ts';
import { revert } from './revert.ts';
import { review } from './review.ts';
import type { Card } from './state.ts';
import { swap, weighSwap } from './swap.ts';
import { handOver, takeBack } from './take-over.ts';

/** Every step that a card can take. `decide` picks the next one by its name. */
export const CARD_STEPS = {
  ...SHARED_STEPS,
  findHost,
  revert,
  report,
  weighSwap,
  swap,
  steward,
  draft,
  checkEdit,
  readiness,
  test: writing('test'),
  implement: writing('implement'),
  consult,
  catchUp,
  verify,
  repair: writing('repair'),
  resolve: writing('resolve'),
  explain,
  review,
  secondLook,
  fix: writing('fix'),
  handOver,
  takeBack,
  publish,
  enqueue,
  withdraw,
  confirmMerge,
  finish,
  release,
} satisfies StepRules<Card>;

export type CardStep = keyof typeof CARD_STEPS;
