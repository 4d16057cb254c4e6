import type { Filed } from '../plan/state.ts';
import type { Fault, FinishResult, Hold, ProveResult, PublishResult, TurnResult, VerifyResult } from '../steps.ts';
import { say } from '../text/asks.ts';
import type { Step } from './next.ts';
import type { Card } from './state.ts';

export type PlanResult =
  | { kind: 'file'; filed: Filed[] }
  | { kind: 'direct'; told: { key: string; mark: string; heard: boolean }[] }
  | { kind: 'prove'; proved: ProveResult }
  | { kind: 'found' | 'adopt' | 'replan' | 'mend' | 'conclude' };

export type Result =
  | PlanResult
  | { kind: 'turn'; turn: TurnResult }
  | { kind: 'verify'; verified: VerifyResult }
  | { kind: 'publish'; published: PublishResult }
  | { kind: 'trace'; commit: string | null }
  | { kind: 'place'; host: string | null }
  | { kind: 'finish'; finished: FinishResult }
  | { kind: 'followUp'; key: string }
  | { kind: 'enqueue' | 'withdraw' | 'release' | 'end' }
  | { kind: 'fault'; fault: Fault };

/** A step under way. Replies go on changing the card meanwhile, so its result is read against `card` as it began. */
export interface Begun {
  step: Step;
  card: Card;
  at: number;
  /** For a release: a person asked for it, so a commit that has failed is tried again. */
  again: boolean;
}

/** A step under way as it is saved beside its card. `was` has only the fields that replies have changed since it began. */
export type SavedStep = Omit<Begun, 'card'> & { was: Partial<Card> };

export function saveStep({ card: began, ...step }: Begun, card: Card): SavedStep {
  const changed = Object.entries(began).filter(([field, value]) => {
    const now = card[field as keyof Card];
    return value !== now && JSON.stringify(value) !== JSON.stringify(now);
  });
  return { ...step, was: Object.fromEntries(changed) };
}

export const restoreStep = ({ was, ...step }: SavedStep, card: Card): Begun => ({ ...step, card: { ...card, ...was } });

/** A card that was woken during the step may have missed the end of what holds it, so it looks again. */
export function held(card: Card, begun: Begun, hold: Hold): Card {
  // A plan has no plan above it to ask for more.
  if (hold.starved && card.plan) return { ...card, park: { reason: 'budget', text: say.cardBudget(card) } };
  return card.wakes === begun.card.wakes ? { ...card, hold } : card;
}
