export const PARK_REASONS = [
  'plan_wrong',
  'disagreement',
  'out_of_scope',
  'gate_red',
  'checks_red',
  'review_failed',
  'conflict',
  'budget',
  'usage_limit',
  'base_dirty',
  'no_host',
  'checks_missing',
  'merge_blocked',
  'base_red',
  'human_step',
  'setup_changed',
  'report_approval',
  'reviewer_swap',
  'maybe_landed',
  'release_failed',
  'failed',
] as const;
export type ParkReason = (typeof PARK_REASONS)[number];

export const ASK_KINDS = ['contract', 'merge', 'question', 'park'] as const;

export const DAILY_BUDGETS = ['dayUsd', 'upkeepUsd'] as const;
export type DailyBudget = (typeof DAILY_BUDGETS)[number];

/** A wait on a person. Its id changes whenever the thing asked about changes. */
export interface Ask {
  id: string;
  kind: (typeof ASK_KINDS)[number];
  /** Markdown that holds users' and models' words, so every surface has to make it inert. */
  text: string;
  reason?: ParkReason;
  /** Set when a plan asks. Its `contract` is then the plan itself. */
  of?: 'plan';
  /** Set when this budget of the project's is spent, and not the card's own. */
  daily?: DailyBudget;
}

/** A wait that ends by itself. */
export interface Hold {
  /** Null when no person is needed, so that no ask is raised. */
  reason: ParkReason | null;
  text: string;
  /** When to look again. Null: when woken. */
  until: number | null;
  /** The plan's budget is what holds it, and the plan asks for more. */
  starved?: boolean;
  daily?: DailyBudget;
  /** The account of the turn's agent is stopped. */
  account?: boolean;
  /** It waits for budget that running turns have reserved. */
  queued?: boolean;
}

export type Choice = 'approve' | 'answer' | 'feedback' | 'retry' | 'redraft' | 'cancel';

const PARK_CHOICES: Partial<Record<ParkReason, Choice[]>> = {
  plan_wrong: ['feedback', 'retry', 'cancel'],
  out_of_scope: ['feedback', 'retry', 'cancel'],
  review_failed: ['feedback', 'retry', 'approve', 'cancel'],
  human_step: ['approve', 'feedback', 'cancel'],
  report_approval: ['approve', 'feedback', 'cancel'],
  reviewer_swap: ['approve', 'cancel'],
  setup_changed: ['approve', 'feedback', 'cancel'],
  disagreement: ['retry', 'feedback', 'redraft', 'cancel'],
  gate_red: ['retry', 'feedback', 'redraft', 'cancel'],
  checks_red: ['retry', 'feedback', 'redraft', 'cancel'],
  conflict: ['retry', 'feedback', 'cancel'],
  maybe_landed: ['approve', 'retry', 'cancel'],
  release_failed: ['retry', 'feedback'],
};

/** What a person can do about an ask, the likeliest first. */
export function choicesFor(ask: Ask): Choice[] {
  if (ask.kind === 'question') return ['answer', 'cancel'];
  if (ask.kind !== 'park') return ['approve', 'feedback', 'cancel'];
  return PARK_CHOICES[ask.reason ?? 'failed'] ?? ['retry', 'cancel'];
}

/** What the button that approves a park says. */
export const APPROVAL_LABELS: Partial<Record<ParkReason, string>> = {
  review_failed: 'Waive the findings',
  human_step: 'It is done',
  report_approval: 'Have it answered',
  reviewer_swap: 'Swap them',
  setup_changed: 'Let it run with the secrets',
  maybe_landed: 'It has landed',
};
