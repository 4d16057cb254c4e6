// Every shape that stored state has had. To change a shape, append a migration.
import type { Fault } from '../steps.ts';
import { FROM_VERSION_1 } from './version-1.ts';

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
  /** The state of a workflow of any type. */
  state?(state: Old, type: string): unknown;
  /** A card or a plan within its workflow's state. */
  item?(item: Old): unknown;
  /** A card's or a plan's record in the artifact store. */
  record?(record: Old): unknown;
  signal?(signal: Signal): Signal;
  /** What an activity gave. */
  result?(value: Old, name: string): unknown;
}

export const isCard = (type: string): boolean => type === 'card' || type === 'plan';

/** None is ever changed once it is released. */
export const MIGRATIONS: Migration[] = [FROM_VERSION_1];

export const STATE_VERSION: number = MIGRATIONS.length + 1;
