import type { Action, Next } from '../card/next.ts';
import type { Card } from '../card/state.ts';
import { short } from '../card/work.ts';
import { clip } from '../limits.ts';
import type { Role } from '../turn/roles.ts';
import type { Ask } from '../work-item/ask.ts';
import { oneLine } from './markdown.ts';

const DOING: Record<Role | Exclude<Action['kind'], 'turn'>, string> = {
  draft: 'Drafting the contract.',
  readiness: 'Checking that the contract can be met.',
  implement: 'Implementing.',
  repair: 'Repairing.',
  fix: 'Fixing.',
  resolve: 'Resolving conflicts with the base.',
  review: 'Reviewing.',
  test: 'Writing the acceptance tests.',
  plan: 'Planning.',
  judge: 'Judging the requirements.',
  learn: 'Looking for a lesson.',
  setup: 'Working out the set-up and the gate.',
  found: 'Looking at the repository.',
  adopt: 'Taking up the plan.',
  file: 'Filing cards.',
  direct: 'Telling its cards.',
  replan: 'Going back to the plan.',
  prove: 'Checking the requirements.',
  mend: 'Planning a repair.',
  conclude: 'Closing the proof.',
  release: 'Asking for its release.',
  place: 'Finding a host.',
  verify: 'Running the gate.',
  publish: 'Publishing the pull request.',
  enqueue: 'Joining the merge queue.',
  withdraw: 'Leaving the merge queue.',
  trace: 'Looking whether it has merged.',
  followUp: 'Filing a follow-up.',
  finish: 'Clearing up.',
  end: 'Writing the ending to the tracker.',
};

const AWAITING = {
  contract: 'Waiting for approval of the contract.',
  merge: 'Waiting for approval of the merge.',
  question: 'Waiting for an answer.',
};

export function statusLine(card: Card, next: Next): string {
  if (next.kind === 'close') return endingLine(card);
  if (next.kind === 'wait') return firstLine(next.text);
  if (next.kind === 'ask' && next.ask.kind === 'contract' && card.plan) return 'Waiting for approval of the plan.';
  if (next.kind === 'ask') return askLine(next.ask);
  return DOING[next.kind === 'turn' ? next.role : next.kind];
}

function askLine({ kind, reason, text }: Omit<Ask, 'id'>): string {
  return kind === 'park' ? `Parked, ${reason}: ${firstLine(text)}` : AWAITING[kind];
}

export function endingLine({ merged, dropped, plan }: Card): string {
  if (merged && plan?.proof?.waiver) return `Accepted at ${short(merged.commit)}, though not all of it was checked.`;
  return merged ? `${plan ? 'Proved at' : 'Merged as'} ${short(merged.commit)}.` : `Dropped. ${dropped}`;
}

export function firstLine(text: string): string {
  return clip(oneLine(text.trim().split('\n')[0] ?? ''), 200);
}
