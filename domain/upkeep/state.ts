// What upkeep remembers between runs. Each part has one writer: the one workflow of its kind that may run at a time.

import type { RedBase } from '../policy.ts';
import { type Artifacts, readJson } from '../ports/artifacts.ts';
import type { RoutineView } from '../schemas/upkeep-view.ts';
import { slugOf } from '../work-item/names.ts';
import type { Lesson } from './lessons.ts';
import type { Reaction } from './reactions.ts';
import type { Values } from './routine-inputs.ts';

export interface WatchdogState {
  lastGreen: string | null;
  /** The red base that was last seen, and when its cause first was. */
  red: { redBase: RedBase; cause: string | null; since: number } | null;
  /** The last card for each signal's key. */
  filed: Record<string, { card: string; count: number; endedAt: number | null }>;
}

export interface LastRound extends Omit<WatchdogState, 'filed'> {
  /** A card has found the base red. */
  suspect: boolean;
}

export interface FiledFor {
  card: string;
  /** Their hash. */
  inputs: string;
}

export interface RoutineState extends Pick<RoutineView, 'last' | 'card'> {
  cards?: string[];
  /** What `card` was filed with. */
  inputs?: Values;
  /** The last card for each other set of inputs. */
  earlier?: FiledFor[];
  /** In a row. */
  failures: number;
}

export interface Stored<T> {
  read(): Promise<T>;
  write(content: T): Promise<void>;
}

interface UpkeepState {
  watchdog: Stored<WatchdogState>;
  lessons: Stored<Lesson[]>;
  routine(name: string): Stored<RoutineState>;
  reactions(routine: string): Stored<Reaction[]>;
  /** Since when each routine has had its present filter. A control worker writes it when it takes a configuration. */
  listening: Stored<Record<string, { filter: string; since: number }>>;
}

export function upkeepStateOf(artifacts: Artifacts, project: string): UpkeepState {
  function stored<T>(name: string, empty: T): Stored<T> {
    const ref = `upkeep/${slugOf({ project, key: name })}.json`;
    return {
      read: async () => (await readJson<{ content: T }>(artifacts, ref))?.content ?? empty,
      write: (content) => artifacts.put(ref, JSON.stringify({ version: 1, content })),
    };
  }
  return {
    watchdog: stored<WatchdogState>('watchdog', { lastGreen: null, red: null, filed: {} }),
    lessons: stored<Lesson[]>('lessons', []),
    reactions: (routine) => stored<Reaction[]>(`reactions ${routine}`, []),
    listening: stored('listening', {}),
    routine: (name) => stored<RoutineState>(`routine ${name}`, { last: null, card: null, failures: 0 }),
  };
}
