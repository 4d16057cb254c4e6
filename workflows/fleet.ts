import { allHandlersFinished, condition, proxyActivities, upsertMemo } from '@temporalio/workflow';
import type { PresenceActivities } from '../activities/types.ts';
import { afterReport, chooseHost, type Host, type HostStatus, isRecent, type Need } from '../domain/fleet.ts';
import type { CardId } from '../domain/work-item/names.ts';
import { factory, historyIsLong, inform, WOKEN_AT_ONCE } from './calls.ts';
import { type FleetMemo, ids, type PlaceRequest, toFleet } from './messages.ts';
import { goOnAsNew, keep, on, resumable } from './resumable.ts';

const ROLL_CALL = 10_000;

interface Fleet {
  hosts: Host[];
  /** The cards that found no host. */
  waiting: { card: CardId; need: Need }[];
}

/** Knows the hosts, places cards on them, and wakes the cards that waited for one. */
export const fleet = resumable((): Fleet => ({ hosts: [], waiting: [] }), run);

async function run(state: Fleet): Promise<void> {
  const placeable = (): Fleet['waiting'] =>
    state.waiting.filter(({ need }) => chooseHost(state.hosts, need, Date.now()));
  let changed = false;

  function hear(report: HostStatus): boolean {
    state.hosts = afterReport(state.hosts, report, Date.now());
    changed = true;
    return state.hosts.some(({ id, draining }) => id === report.id && draining);
  }

  async function rollCall({ id, interval, reportedAt }: Host): Promise<void> {
    const host = proxyActivities<PresenceActivities>({
      taskQueue: ids.hostQueue(factory(), id),
      scheduleToCloseTimeout: Math.min(ROLL_CALL, 3 * interval),
      retry: { maximumAttempts: 1 },
    });
    await host.rollCall().then(hear, () => {
      const unheard = (other: Host): boolean => other.id === id && other.reportedAt === reportedAt;
      state.hosts = state.hosts.map((other) => (unheard(other) ? { ...other, silent: true } : other));
      changed = true;
    });
  }

  async function place({ need, card }: PlaceRequest): Promise<string | null> {
    let host = chooseHost(state.hosts, need, Date.now());
    while (host && !isRecent(host, Date.now())) {
      await rollCall(host);
      host = chooseHost(state.hosts, need, Date.now());
    }
    state.waiting = state.waiting.filter(
      (other) => other.card.project !== card?.project || other.card.key !== card.key,
    );
    if (host) host.placed++;
    else if (card) state.waiting.push({ card, need });
    return host?.id ?? null;
  }

  on(toFleet.join, (report) => void hear(report));
  on(toFleet.report, hear);
  on(toFleet.drain, (id, draining) => {
    state.hosts = state.hosts.map((host) => (host.id === id ? { ...host, draining } : host));
    changed = true;
  });
  on(toFleet.place, async (requests) => {
    const hosts: (string | null)[] = [];
    // In turn, so that one roll call does for all.
    for (const request of requests) hosts.push(await place(request));
    return hosts;
  });
  keep(() => state);

  do {
    changed = false;
    upsertMemo({ hosts: state.hosts } satisfies FleetMemo);
    const woken = new Set(placeable().slice(0, WOKEN_AT_ONCE));
    state.waiting = state.waiting.filter((waiting) => !woken.has(waiting));
    if (woken.size > 0) await Promise.all([...woken].map(({ card }) => inform(card, { kind: 'wake' })));
    else await condition(() => changed || historyIsLong());
  } while (!historyIsLong());
  await condition(allHandlersFinished);
  await goOnAsNew();
}
