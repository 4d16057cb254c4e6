import type { Fund } from '../budget/ledger.ts';
import { addUsd } from '../budget/usage.ts';
import { costOfMembers } from '../plan/state.ts';
import type { Policy } from '../policy.ts';
import { labelled } from '../work-item/labels.ts';
import type { Card } from './state.ts';

export const costOf = (card: Card): number => card.turns.reduce((sum, turn) => addUsd(sum, turn.costUsd), 0);
/** With a plan's cards. */
export const totalOf = (card: Card): number => addUsd(costOf(card), card.plan ? costOfMembers(card.plan) : 0);
export const capOf = (card: Card): number =>
  card.cardUsd ?? card.settings.policy.budget[card.plan ? 'planUsd' : 'cardUsd'];
export const isSpent = (card: Card): boolean => totalOf(card) >= capOf(card);

export const planFund = (plan: Card): Fund => ({ name: plan.life, capUsd: capOf(plan), daily: false });

export const upkeepFund = ({ budget }: Policy): Fund => ({ name: 'upkeep', capUsd: budget.upkeepUsd, daily: true });

export function fundsOf(card: Card): Fund[] {
  const upkeep = labelled(card.source, 'upkeep') ? upkeepFund(card.settings.policy) : undefined;
  return [card.plan ? planFund(card) : card.assignment?.fund, upkeep].flatMap((fund) => fund ?? []);
}
