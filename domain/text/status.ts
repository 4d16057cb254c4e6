import { short } from '../card/work.ts';
import { cardName } from '../work-item/names.ts';
import type { Shortage, WorkItem } from '../work-item/state.ts';
import type { Next } from '../work-item/step.ts';
import { firstLine } from './markdown.ts';

export const TURN_STATUS = {
  draft: 'Drafting the contract.',
  readiness: 'Checking that the contract can be met.',
  test: 'Writing the acceptance tests.',
  implement: 'Implementing.',
  repair: 'Repairing.',
  fix: 'Fixing.',
  resolve: 'Resolving conflicts with the base.',
  consult: 'Consulting another agent.',
  review: 'Reviewing.',
  explain: 'Reading the diff back.',
  report: 'Investigating.',
  steward: 'Holding the plan against its brief.',
  plan: 'Planning.',
  judge: 'Judging the requirements.',
};

export const GATE_STATUS = 'Running the gate.';

export const WAITING_FOR: Record<Shortage | 'budget', string> = {
  agent: 'Waiting for an agent slot.',
  gate: 'Waiting for a gate slot.',
  room: 'Waiting for memory or CPU on its host.',
  disk: "Waiting for space on its host's disk, which is nearly full. `jidoka clean` frees some.",
  budget: 'Waiting for budget, which running turns have reserved.',
};

const AWAITING = {
  contract: 'Waiting for approval of the contract.',
  merge: 'Waiting for approval of the merge.',
  question: 'Waiting for an answer.',
};

/** The status between steps. A step has its own. */
export function statusLine(item: WorkItem, next: Exclude<Next, { kind: 'step' }>): string {
  if (next.kind === 'close') return endingLine(item);
  if (next.kind === 'wait') return firstLine(next.text);
  const { kind, reason, text } = next.ask;
  if (kind === 'contract' && item.kind === 'plan') return 'Waiting for approval of the plan.';
  return kind === 'park' ? `Parked, ${reason}: ${firstLine(text)}` : AWAITING[kind];
}

export const endingLine = (item: WorkItem): string =>
  [outcomeLine(item), mergedLine(item), item.closing.note].filter(Boolean).join(' ');

/** Dropping a plan undoes none of its merges. */
function mergedLine({
  outcome,
  members = [],
}: WorkItem & { members?: { project?: string; key: string; mergedCommit: string | null }[] }): string {
  const merged = outcome?.kind === 'dropped' ? members.filter(({ mergedCommit }) => mergedCommit) : [];
  return merged.length > 0 ? `Merged before that: ${merged.map(cardName).join(', ')}.` : '';
}

function outcomeLine({ outcome, display }: WorkItem): string {
  if (!outcome) return display.status;
  if (outcome.kind === 'dropped') return `Dropped. ${outcome.why}`;
  const commit = short(outcome.commit);
  if (outcome.kind === 'merged') return `Merged as ${commit}.`;
  if (outcome.kind === 'reported') return `Reported at ${commit}.`;
  return outcome.unchecked ? `Accepted at ${commit}, though not all of it was checked.` : `Proved at ${commit}.`;
}
