import { EMPTY_LEDGER, type Ledger, today } from '../budget/ledger.ts';
import { type Pause, type Policy, type RedBase, type Settings, settingsFor } from '../policy.ts';
import type { CardId } from '../work-item/names.ts';

/** What a project's workflow shows of itself. */
export interface ProjectMemo {
  settings: Settings;
  /** It has the name that the API gives it. */
  purse: Ledger;
  /** By their source. */
  alarms: Record<string, string[]>;
}

export interface ProjectView {
  name: string;
  paused: Pause;
  redBase: RedBase | null;
  budget: Policy['budget'];
  purse: Ledger;
  /** The keys in the merge queue, its head first. */
  queue: string[];
  /** What the watchdog and the routines want a person to look into. */
  alarms: string[];
}

/** A project that has never run has no memo, and stands as it is configured. */
export function projectViewOf(
  { name, policy }: { name: string; policy: Policy },
  { settings = settingsFor(policy), purse = EMPTY_LEDGER, alarms = {} }: Partial<ProjectMemo>,
  queue: CardId[],
  now: number,
): ProjectView {
  return {
    name,
    paused: settings.paused,
    redBase: settings.redBase,
    budget: settings.policy.budget,
    purse: today(purse, now),
    queue: queue.flatMap((card) => (card.project === name ? card.key : [])),
    alarms: Object.values(alarms).flat(),
  };
}

/** A card's place in its project's merge queue, from 1. */
export function queuePosition(
  { project, key }: CardId,
  projects: Pick<ProjectView, 'name' | 'queue'>[],
): number | null {
  return (projects.find(({ name }) => name === project)?.queue.indexOf(key) ?? -1) + 1 || null;
}
