// Every shape that stored state has had. To change a shape, append a migration.
import type { Fault } from '../steps.ts';

export interface Signal {
  name: string;
  args: unknown[];
}

/** How a call ended. */
export type CallOutcome = { value: unknown } | { fault: Fault };

/** What an earlier run of a workflow was answered. The same call gets that answer, and is not made again. */
export type Recorded = { name: string; key: string } & CallOutcome;

/** All that one run of a workflow leaves for the next. */
export interface Saved<State = unknown> {
  version: number;
  /** The workflow's type. */
  type: string;
  state: State;
  results?: Recorded[];
  /** Those that the state has not taken in. */
  signals?: Signal[];
  /** Signals to other workflows that may not have arrived. */
  unsent?: (Signal & { to: string })[];
}

// biome-ignore lint/suspicious/noExplicitAny: A migration reads a shape that no type describes any more.
type Old = any;

/** From one version to the next. It names only the parts whose shape has changed. */
export interface Migration {
  /** A card or a plan, in its workflow or in its record. */
  card?(card: Old): unknown;
  /** The state of a workflow of any type. */
  state?(state: Old, type: string): unknown;
  signal?(args: Old[], name: string): unknown[];
  /** What an activity gave. */
  result?(value: Old, name: string): unknown;
}

export const isCard = (type: string): boolean => type === 'card' || type === 'plan';

/** The first turns version 1, that of Jidoka 0.1.0, into version 2. None is ever changed once it is released. */
export const MIGRATIONS: Migration[] = [
  { state: (state, type) => (isCard(type) ? { ...state, running: null } : state) },
];

export const STATE_VERSION: number = MIGRATIONS.length + 1;
