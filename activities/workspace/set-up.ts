import type { Failure } from '../../domain/card/work.ts';
import { messageOf } from '../../domain/faults.ts';
import type { Charter } from '../../domain/gate/charter.ts';
import { type Failing, isDue } from '../../domain/gate/red-base.ts';
import type { Services } from '../../domain/gate/services.ts';
import { hasUnseenSetUp } from '../gate/check-changes.ts';
import { type CardCheckout, runAll } from './checkouts.ts';
import { groupOf, type HostProject, type LocalContext } from './context.ts';
import { useImage } from './image.ts';

// Set-up only ever runs in a fresh clone, so nothing that it makes or meets is from another tree.

/** A commit, and the base whose charter applies to it. */
export interface Revision {
  commit: string;
  base: string;
}

/** What set-up left in a checkout. */
export interface SetUp {
  /** The hash of the commands and lock files that it ran with. Null when it did not succeed. */
  of: string | null;
  products: string[];
  teardown: string[];
  /** Those that teardown runs with. */
  services?: Services;
  /** A role whose changes are thrown away has had the checkout since its last reset. */
  explored?: boolean;
}

export async function setUpOf({ workspace }: LocalContext, { purpose, git }: CardCheckout): Promise<SetUp | null> {
  return git.exists() ? workspace.notes.get<SetUp>(`set-up-${purpose}`) : null;
}

export function noteSetUp({ workspace }: LocalContext, { purpose }: CardCheckout, setUp: SetUp | null): Promise<void> {
  return workspace.notes.set(`set-up-${purpose}`, setUp);
}

/** Whether set-up has to do without `setupEnv`, because the card has changed what would get it. */
export async function withholdsSecrets(context: LocalContext, charter: Charter, at: Revision): Promise<boolean> {
  const { project, step } = context;
  return project.setupEnv.length > 0 && hasUnseenSetUp(project, charter, { ...at, approved: step.approved });
}

/** Replaces the checkout with a fresh clone of the commit, and runs set-up there. Its services start empty, and stay running. */
export async function setUpFresh(
  context: LocalContext,
  checkout: CardCheckout,
  charter: Charter,
  at: Revision,
): Promise<Failure | null> {
  const { packages } = context.project;
  await groupOf(context, checkout.purpose).end();
  await checkout.services.discard(context);
  await checkout.git.remove();
  await noteSetUp(context, checkout, null);
  const noImage = await useImage(context, checkout, charter);
  if (noImage) return noImage;
  await Promise.all([checkout.git.reset(at.commit, at.base), packages.allowRegistries(at.base)]);
  const { teardown, services } = charter;
  await checkout.services.start(context, services, 'beforeSetUp');
  await noteSetUp(context, checkout, { of: null, products: [], teardown, services });

  const withheld = await withholdsSecrets(context, charter, at);
  if (withheld)
    context.log.line('The card has changed what set-up runs, so set-up runs without the variables in `setupEnv`.');
  const secrets = withheld || charter.setup.length === 0 ? {} : context.project.secrets(context.project.setupEnv);
  const order = { tmp: checkout.tmp, base: at.base, trusted: at.commit === at.base, signal: context.heartbeat.signal };
  const setUp = (): Promise<Failure | null> =>
    runAll(context, { ...checkout, env: { ...checkout.env, ...secrets } }, charter.setup, checkout.purpose);
  const failure = await packages.leavingNoSecrets(checkout.git.dir, () => packages.withCache(order, setUp));
  if (!failure) await checkout.services.start(context, services);
  return failure;
}

/** Runs teardown where set-up has run, ends what that left running, and removes the checkout. */
export async function tearDownCheckout(context: LocalContext, checkout: CardCheckout): Promise<void> {
  const { teardown = [], services = {} } = (await setUpOf(context, checkout)) ?? {};
  const served = teardown.length === 0 || (await checkout.services.startIfPossible(context, services, 'beforeSetUp'));
  // On the host's loopback, a command such as `dropdb` would then find the user's own server.
  for (const command of served || context.project.services.privatePorts ? teardown : []) {
    const failure = await runAll(context, checkout, [command], checkout.purpose).catch(messageOf);
    if (failure) context.log.line('That teardown command failed. The checkout is removed anyway.');
  }
  await groupOf(context, checkout.purpose).end();
  await checkout.services.stop();
  // A cancel stops teardown too, so the checkout stays for the next step to tear down.
  if (context.heartbeat.signal.aborted) return;
  await checkout.git.remove();
  await checkout.services.discard(context);
}

/** It is forgotten with its project, since a restart or a new configuration may have mended it. */
const brokenBases = new WeakMap<HostProject, Failing & { base: string; failure: Failure }>();

/** Sets a checkout of the base up, unless that has just failed on this host. */
export async function unlessJustFailed(
  { project }: LocalContext,
  { base, retry }: { base: string; retry: boolean },
  setUp: () => Promise<Failure | null>,
): Promise<Failure | null> {
  const last = brokenBases.get(project);
  const known = last?.base === base ? last : undefined;
  if (known && !retry && !isDue(known, project.policy, Date.now())) return known.failure;
  // A registry may be away for a moment, so a person hears only of a second failure.
  const first = await setUp();
  const failure = first && !known ? await setUp() : first;
  if (failure) brokenBases.set(project, { base, failure, since: known?.since ?? Date.now(), at: Date.now() });
  else brokenBases.delete(project);
  return failure;
}
