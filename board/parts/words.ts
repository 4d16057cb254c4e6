import type { Ask, ParkReason } from '../../domain/work-item/ask.ts';
import type { Stage } from '../../domain/work-item/stage.ts';

export type Tone = 'plain' | 'blue' | 'green' | 'amber' | 'red' | 'violet';

export const STAGE_NAMES: Record<Stage, string> = {
  backlog: 'Backlog',
  needs_details: 'Needs details',
  todo: 'To do',
  in_progress: 'In progress',
  in_review: 'In review',
  in_staging: 'In staging',
  done: 'Done',
  dropped: 'Dropped',
};

export const PARK_NAMES: Record<ParkReason, string> = {
  plan_wrong: 'Plan is wrong',
  disagreement: 'Claim not borne out',
  out_of_scope: 'Out of scope',
  gate_red: 'Gate is red',
  checks_red: 'Checks are red',
  review_failed: 'Review failed',
  conflict: 'Conflict',
  budget: 'Budget',
  usage_limit: 'Usage limit',
  base_dirty: 'Base is dirty',
  no_host: 'No host',
  checks_missing: 'Checks missing',
  merge_blocked: 'Merge blocked',
  base_red: 'Base is red',
  human_step: 'A step for you',
  reviewer_swap: 'Swap two reviewers',
  report_approval: 'Approve a report',
  setup_changed: 'Set-up has changed',
  maybe_landed: 'May have landed',
  release_failed: 'Release failed',
  failed: 'Failed',
};

const ASK_NAMES = { contract: 'Contract', merge: 'Merge', question: 'Question' };
export const ASK_TONES: Record<Ask['kind'], Tone> = {
  contract: 'blue',
  merge: 'violet',
  question: 'amber',
  park: 'red',
};

export const askName = ({ kind, reason = 'failed' }: Pick<Ask, 'kind' | 'reason'>): string =>
  kind === 'park' ? PARK_NAMES[reason] : ASK_NAMES[kind];

export function spanText(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes}m`;
  const hours = Math.floor(minutes / 60);
  return hours < 24 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

export const momentText = (at: number): string =>
  new Date(at).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
