import type PQueue from 'p-queue';
import { messageOf } from '../../domain/faults.ts';
import { logRef } from '../../domain/names.ts';
import { aloneAt, type Bench, groupOf, type Owner, withBench } from './bench.ts';
import { placeFor, runAll, setUpOf } from './checkouts.ts';
import type { Host } from './host.ts';

/** Runs teardown, ends what set-up left running, and removes the card's checkouts. */
export async function tearDown(bench: Bench): Promise<void> {
  await groupOf(bench, 'step').end();
  for (const purpose of ['work', 'gate'] as const) {
    const place = await placeFor(bench, purpose);
    for (const command of (await setUpOf(bench, place))?.teardown ?? []) {
      const failure = await runAll(bench, place, [command], purpose).catch(messageOf);
      if (failure) bench.log.line('That teardown command failed. The checkout is removed all the same.');
    }
    await groupOf(bench, purpose).end();
  }
  await bench.desk.clear();
}

/** Tears down the cards that have waited longest, until this one fits. They are rebuilt from their pushed work. */
export async function makeRoom({ host, desk }: Bench): Promise<void> {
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
export async function giveRoom(bench: Bench, slots: PQueue): Promise<void> {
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

function tearDownIdle(host: Host, name: string, ending: 'clear' | 'remove'): Promise<void> {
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
