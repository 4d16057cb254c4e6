// For code that takes either.
import { CARD_RULES } from './card/rules.ts';
import { type Card, newCard } from './card/state.ts';
import { PLAN_RULES } from './plan/rules.ts';
import { newPlan, type Plan } from './plan/state.ts';
import type { Rules } from './work-item/rules.ts';
import type { CardStart } from './work-item/state.ts';

export type CardOrPlan = Card | Plan;

export const rulesOf = ({ kind }: CardOrPlan): Rules<CardOrPlan> => (kind === 'plan' ? PLAN_RULES : CARD_RULES);

export const newItem = (kind: CardOrPlan['kind'], start: CardStart, runId: string, now: number): CardOrPlan =>
  (kind === 'plan' ? newPlan : newCard)(start, runId, now);
