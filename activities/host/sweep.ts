import type PQueue from 'p-queue';
import { logRef } from '../../domain/names.ts';
import { aloneAt, groupOf, type LocalBench, type Owner, withBench } from './bench.ts';
import { placeFor } from './checkouts.ts';
import type { Host, Machine } from './host.ts';
import { tearDownCheckout } from './set-up.ts';

/** Runs teardown, ends what set-up left running, and removes the card's checkouts. */
export async function tearDown(bench: LocalBench): Promise<void> {
  await groupOf(bench, 'step').end();
  for (const purpose of ['work', 'gate'] as const) await tearDownCheckout(bench, await placeFor(bench, purpose));
  await bench.desk.clear();
}

/** Tears down the cards that have waited longest, until this one fits. They are rebuilt from their pushed work. */
export async function makeRoom({ host, desk }: LocalBench): Promise<void> {
  const others = (await host.desks.list()).filter(({ name, hasCheckouts }) => hasCheckouts && name !== desk.name);
  let excess = others.length + 1 - host.worktrees;
  for (const { name } of others) {
    if (excess <= 0) return;
    // A turn's edits that are not pushed yet would have to be paid for again.
    const turn = await host.desks.open(name).notes.get<{ editing: string | null }>('turn');
    if (turn?.editing || host.turnstiles.has(name)) continue;
    excess--;
    await tearDownIdle(host, name, 'clear');
  }
}

/** A step keeps its desk while it waits for a slot, so nobody else can tear it down. On a full disk it does so itself. */
export async function giveRoom(bench: LocalBench, slots: PQueue): Promise<void> {
  if (slots.pending < slots.concurrency) return;
  const kept = (await bench.host.desks.list()).filter(({ hasCheckouts }) => hasCheckouts);
  if (kept.length >= bench.host.worktrees && kept.some(({ name }) => name === bench.desk.name)) await tearDown(bench);
}

/** Removes the desks of cards that have ended or gone to another host. */
export async function sweep(host: Host, hostId: string): Promise<void> {
  for (const { name } of await host.desks.list()) {
    if (host.turnstiles.has(name)) continue;
    const owner = await host.desks.open(name).notes.get<Owner>('owner');
    const card = owner && (await host.switchboard.look(owner));
    if (card?.running && card.view.life === owner?.life && (card.view.host ?? hostId) === hostId) continue;
    if (host.turnstiles.has(name)) continue;
    await tearDownIdle(host, name, 'remove');
  }
}

function tearDownIdle(host: Machine, name: string, ending: 'clear' | 'remove'): Promise<void> {
  return aloneAt(host, name, async () => {
    const desk = host.desks.open(name);
    const owner = await desk.notes.get<Owner>('owner');
    if (!owner) return desk.remove();
    const step = { ...owner, priority: 0, ref: '', log: logRef(owner, owner.life, 'teardown') };
    const pulse = { signal: new AbortController().signal, queued: false };
    // Its project may have left the configuration, and with it the means to run its teardown.
    await withBench(host, step, pulse, tearDown).catch(() => {});
    await desk[ending]();
  });
}
