// What upkeep remembers between runs. Each book has one writer: the one workflow of its kind that may run at a time.

import type { RedBase } from '../policy.ts';
import { type Artifacts, readJson } from '../ports/artifacts.ts';
import { slugOf } from '../work-item/names.ts';
import type { Lesson } from './lessons.ts';

export interface WatchdogBook {
  lastGreen: string | null;
  /** The red base that was last seen, and when its cause first was. */
  red: { redBase: RedBase; cause: string | null; since: number } | null;
  /** The last card for each signal's key. */
  filed: Record<string, { card: string; count: number; endedAt: number | null }>;
}

export interface LastRound extends Omit<WatchdogBook, 'filed'> {
  /** A card has found the base red. */
  suspect: boolean;
}

export interface RoutineBook {
  last: { at: number; text: string } | null;
  card: string | null;
  /** In a row. */
  failures: number;
}

export interface Book<T> {
  read(): Promise<T>;
  write(content: T): Promise<void>;
}

export interface UpkeepState {
  watchdog: Book<WatchdogBook>;
  lessons: Book<Lesson[]>;
  routine(name: string): Book<RoutineBook>;
}

export function upkeepStateOf(artifacts: Artifacts, project: string): UpkeepState {
  function book<T>(name: string, empty: T): Book<T> {
    const ref = `upkeep/${slugOf({ project, key: name })}.json`;
    return {
      read: async () => (await readJson<{ content: T }>(artifacts, ref))?.content ?? empty,
      write: (content) => artifacts.put(ref, JSON.stringify({ version: 1, content })),
    };
  }
  return {
    watchdog: book<WatchdogBook>('watchdog', { lastGreen: null, red: null, filed: {} }),
    lessons: book<Lesson[]>('lessons', []),
    routine: (name) => book<RoutineBook>(`routine ${name}`, { last: null, card: null, failures: 0 }),
  };
}
