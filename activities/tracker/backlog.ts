import type { WatchOrder } from '../types.ts';
import type { Control } from './control.ts';

const AT_ONCE = 100;
const PATIENCE = 5000;

export type NextHost = () => Promise<string | null>;

/**
 * Hosts for the cards that a poll is about to start, `count` at most. That spares each card a step, and the fleet is
 * asked for many at once. A card that gets none here looks for itself.
 */
export function firstHosts({ gateway }: Control, { project, settings }: WatchOrder, count: number): NextHost {
  const need = { project, labels: settings.policy.labels, prefer: null };
  const place = (): Promise<string | null> =>
    gateway.fleet.place(need, null, AbortSignal.timeout(PATIENCE)).catch(() => null);
  let left = settings.paused === 'no' ? count : 0;
  let asked: Promise<string | null>[] = [];
  return async () => {
    if (asked.length === 0) {
      asked = Array.from({ length: Math.min(left, AT_ONCE) }, place);
      left -= asked.length;
    }
    return asked.shift() ?? null;
  };
}
