import type { CardStart } from '../../domain/work-item/state.ts';
import type { WatchOrder } from '../types.ts';
import type { Control } from './control.ts';

const HOSTS_AT_ONCE = 100;
const PATIENCE = 5000;
/**
 * GitHub takes 80 new comments a minute and 500 an hour, and then refuses the credential's every request. A backlog's
 * first statuses keep below that, and leave room for the asks of the cards that are under way.
 */
const FIRST_STATUSES = { atOnce: 50, thenEvery: 10_000 };

export type NextStart = () => Promise<Pick<CardStart, 'host' | 'quietUntil'>>;

/**
 * What each of the cards that a poll is about to start gets from it, `count` at most. A host spares the card a step, and
 * the fleet is asked for many at once. A card that gets none here looks for itself.
 */
export function backlogStarts({ gateway }: Control, { project, settings }: WatchOrder, count: number): NextStart {
  const need = { project, labels: settings.policy.labels, prefer: null };
  const place = (): Promise<string | null> =>
    gateway.fleet.place(need, null, AbortSignal.timeout(PATIENCE)).catch(() => null);
  let unplaced = settings.paused === 'no' ? count : 0;
  let hosts: Promise<string | null>[] = [];
  let started = 0;
  return async () => {
    if (hosts.length === 0) {
      hosts = Array.from({ length: Math.min(unplaced, HOSTS_AT_ONCE) }, place);
      unplaced -= hosts.length;
    }
    const delay = (++started - FIRST_STATUSES.atOnce) * FIRST_STATUSES.thenEvery;
    return { host: await hosts.shift(), ...(delay > 0 && { quietUntil: Date.now() + delay }) };
  };
}
