import * as z from 'zod';
import { type Ending, hasEnded, STAGES, type Stage } from '../../../domain/work-item/stage.ts';
import type { LinearOptions } from '../options.ts';
import { selection } from './api.ts';

export const State = selection(
  'id name type position',
  z.object({ id: z.string(), name: z.string(), type: z.string(), position: z.number() }),
);
export type State = z.infer<typeof State.shape>;
type Chosen = LinearOptions['states'];

/** The types of state that close an issue. */
export const CLOSING: Record<string, Ending> = { completed: 'done', canceled: 'dropped', duplicate: 'dropped' };

const DEFAULTS: Record<Stage, { names: string[]; type: string }> = {
  backlog: { names: [], type: 'backlog' },
  needs_details: { names: ['Needs Details'], type: 'unstarted' },
  todo: { names: ['Todo'], type: 'unstarted' },
  in_progress: { names: ['In Progress'], type: 'started' },
  in_review: { names: ['In Review'], type: 'started' },
  in_staging: { names: ['In Staging', 'In Review'], type: 'started' },
  done: { names: ['Done'], type: 'completed' },
  dropped: { names: ['Canceled'], type: 'canceled' },
};

/** A closed issue is how an ending is kept, so endings need closed states and no other stage may have one. */
function fitting(stage: Stage, states: State[]): State[] {
  return states
    .filter(({ type }) => type in CLOSING === hasEnded(stage))
    .sort((one, other) => one.position - other.position);
}

function named(name: string | undefined, states: State[]): State | undefined {
  return states.find((state) => state.name.toLowerCase() === name?.toLowerCase());
}

/** A chosen state that has been renamed gives way to the default, so that cards keep moving. */
export function stateFor(stage: Stage, states: State[], chosen: Chosen): State | undefined {
  const candidates = fitting(stage, states);
  const { names, type } = DEFAULTS[stage];
  const byName = [chosen[stage], ...names].map((name) => named(name, candidates)).find(Boolean);
  return byName ?? candidates.find((state) => state.type === type);
}

/** Each chosen state that cannot be used, with the names that could. */
export function unusableChoices(states: State[], chosen: Chosen): { stage: Stage; usable: string[] }[] {
  return STAGES.filter((stage) => chosen[stage] && !named(chosen[stage], fitting(stage, states))).map((stage) => ({
    stage,
    usable: fitting(stage, states).map(({ name }) => name),
  }));
}
