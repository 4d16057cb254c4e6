import type { TrackerCard } from '../ports/tracker.ts';
import { say } from '../text/asks.ts';

/** The shortest way from `start` through its blockers back to itself. */
export function cycleThrough(start: string, blockersOf: Map<string, string[]>): string[] | null {
  const cameFrom = new Map<string, string>();
  const reached = [start];
  for (const key of reached) {
    for (const blocker of blockersOf.get(key) ?? []) {
      if (cameFrom.has(blocker)) continue;
      cameFrom.set(blocker, key);
      reached.push(blocker);
    }
    if (cameFrom.has(start)) break;
  }
  if (!cameFrom.has(start)) return null;
  const cycle = [start];
  do cycle.unshift(cameFrom.get(cycle[0] ?? start) ?? start);
  while (cycle[0] !== start);
  return cycle;
}

/** The same cards, with a problem on each that waits, through others, for itself. */
export function withCycles(cards: TrackerCard[]): TrackerCard[] {
  const blockersOf = new Map(
    cards.map(({ key, blockedBy }) => [key, blockedBy.filter(({ state }) => state === 'open').map(({ key }) => key)]),
  );
  return cards.map((card) => {
    const cycle = card.problem ? null : cycleThrough(card.key, blockersOf);
    return cycle ? { ...card, problem: say.cycle(cycle) } : card;
  });
}
