import type { Role } from '../turn/roles.ts';
import type { Ask, ParkReason } from '../work-item/ask.ts';
import type { Stage } from '../work-item/stage.ts';

export type PlanAction = 'found' | 'adopt' | 'file' | 'direct' | 'replan' | 'prove' | 'mend' | 'conclude';

/** Something to do now. */
export type Action =
  | { kind: 'turn'; role: Role }
  | { kind: 'place' | 'verify' | 'publish' | 'enqueue' | 'withdraw' | 'trace' }
  | { kind: 'followUp' | 'finish' | 'release' | 'end' }
  | { kind: PlanAction };

/** Nothing to do until a message comes, or until `until`. */
export type Wait =
  | { kind: 'wait'; text: string; until: number | null }
  /** The ask keeps its id while `about` stays the same. */
  | { kind: 'ask'; ask: Omit<Ask, 'id'>; about: string; until: number | null };

export type Next = (Action | Wait | { kind: 'close' }) & { stage: Stage };
export type Step = Action & { stage: Stage };

export function isStep(next: Next): next is Step {
  return next.kind !== 'wait' && next.kind !== 'ask' && next.kind !== 'close';
}

export const turn = (stage: Stage, role: Role): Next => ({ kind: 'turn', role, stage });

export function wait(stage: Stage, text: string, until: number | null = null): Next {
  return { kind: 'wait', stage, text, until };
}

export function ask(stage: Stage, kind: Ask['kind'], text: string, about = text): Next {
  return { kind: 'ask', stage, ask: { kind, text }, about, until: null };
}

export function park(stage: Stage, reason: ParkReason, text: string, until: number | null = null): Next {
  return { kind: 'ask', stage, ask: { kind: 'park', reason, text }, about: `${reason}:${text}`, until };
}
