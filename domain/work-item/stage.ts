export const STAGES = [
  'backlog',
  'needs_details',
  'todo',
  'in_progress',
  'in_review',
  'in_staging',
  'done',
  'dropped',
] as const;

export type Stage = (typeof STAGES)[number];
export type Ending = Extract<Stage, 'done' | 'dropped'>;

export function hasEnded(stage: Stage): stage is Ending {
  return stage === 'done' || stage === 'dropped';
}

/** Why a card no longer waits for another. `keys` lead from the card back to itself. */
export type WaitEnding = { kind: 'merged' | 'finished' | 'dropped' | 'unknown' } | { kind: 'circle'; keys: string[] };

/** How many of the cards that ended last are listed until a person asks for all. The board has so many of each project. */
export const ENDED_SHOWN = { status: 50, board: 200 };
