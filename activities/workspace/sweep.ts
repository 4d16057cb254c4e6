import type { Workspace } from '../../domain/ports/host.ts';
import { TRIAL_KEPT_FOR } from '../../domain/upkeep/inputs.ts';
import { logRef } from '../../domain/work-item/names.ts';
import type { Slot } from '../../domain/work-item/state.ts';
import { inSlot } from './admission.ts';
import { checkoutFor } from './checkouts.ts';
import { aloneAt, groupOf, type Host, type LocalContext, type Machine, type Owner, withContext } from './context.ts';
import { tearDownCheckout } from './set-up.ts';

/** Runs teardown, ends what set-up left running, and removes the card's checkouts. */
export async function tearDown(context: LocalContext): Promise<void> {
  await groupOf(context, 'step').end();
  for (const purpose of ['work', 'gate'] as const) await tearDownCheckout(context, await checkoutFor(context, purpose));
  await context.workspace.clear();
}

/** Tears down the cards that have waited longest, until this one fits. They are rebuilt from their pushed work. */
export function makeRoom({ host, workspace }: LocalContext): Promise<void> {
  return keepCheckouts(host, host.worktrees - 1, workspace.name);
}

export async function keepCheckouts(host: Machine, most: number, apartFrom?: string): Promise<void> {
  const others = (await host.workspaces.list()).filter(({ name, hasCheckouts }) => hasCheckouts && name !== apartFrom);
  let excess = others.length - most;
  for (const { name } of others) {
    if (excess <= 0) return;
    if ((await hasUnpushedEdits(host.workspaces.open(name))) || host.workspaceLocks.has(name)) continue;
    excess--;
    await tearDownIdle(host, name, 'clear');
  }
}

/** They would have to be paid for again. */
const hasUnpushedEdits = async ({ notes }: Workspace): Promise<boolean> =>
  Boolean((await notes.get<{ editing: string | null }>('turn'))?.editing);

/** A step keeps its workspace while it waits, so nobody else can tear it down. Where space is short, it does so itself. */
export async function inSlotGivingRoom<T>(
  context: LocalContext,
  slot: Slot,
  rank: number,
  job: () => Promise<T>,
): Promise<T> {
  const { host, workspace } = context;
  const giveUp = async (): Promise<void> => {
    if (!(await hasUnpushedEdits(workspace))) await tearDown(context);
  };
  const kept = host.slots[slot].full ? (await host.workspaces.list()).filter(({ hasCheckouts }) => hasCheckouts) : [];
  if (kept.length >= host.worktrees && kept.some(({ name }) => name === workspace.name)) await giveUp();
  return inSlot(context, slot, rank, job, giveUp);
}

/** No list has a trial. It removes its own workspace as it ends, and one that was stopped has its only work there. */
const mayGoOn = ({ life, trial }: Owner): boolean =>
  trial?.past.runId === life && Date.now() - trial.usedAt < TRIAL_KEPT_FOR;

/** Removes the workspaces of cards that have ended or gone to another host. */
export async function sweep(host: Host, hostId: string): Promise<void> {
  for (const { name } of await host.workspaces.list()) {
    if (host.workspaceLocks.has(name)) continue;
    const owner = await host.workspaces.open(name).notes.get<Owner>('owner');
    if (owner && mayGoOn(owner)) continue;
    const card = owner && (await host.gateway.look(owner));
    if (card?.running && card.view.life === owner?.life && (card.view.host ?? hostId) === hostId) continue;
    if (host.workspaceLocks.has(name)) continue;
    await tearDownIdle(host, name, 'remove');
  }
}

export function tearDownIdle(host: Machine, name: string, ending: 'clear' | 'remove'): Promise<void> {
  return aloneAt(host, name, async () => {
    const workspace = host.workspaces.open(name);
    const owner = await workspace.notes.get<Owner>('owner');
    if (!owner) return workspace.remove();
    const { project, key, life: runId, trial } = owner;
    const log = logRef(owner, runId, 'teardown');
    const step = { project, key, runId, priority: 0, ref: '', log, past: trial?.past };
    const heartbeat = { signal: new AbortController().signal, queued: false };
    // Its project may have left the configuration, and with it the means to run its teardown.
    await withContext(host, step, heartbeat, tearDown).catch(() => {});
    await workspace[ending]();
  });
}
