import type { Failure } from '../../domain/card/work.ts';
import { messageOf } from '../../domain/faults.ts';
import type { Charter } from '../../domain/gate/charter.ts';
import { type Failing, isDue } from '../../domain/gate/red-base.ts';
import type { Services } from '../../domain/gate/services.ts';
import { hashOf } from '../../domain/hash.ts';
import { explores, type Role, writes } from '../../domain/turn/roles.ts';
import { instructsAgents } from '../../domain/turn/scope.ts';
import type { TurnStep } from '../../domain/turn/step.ts';
import { hasUnseenSetUp } from '../gate/inspect.ts';
import { inSlot } from './admission.ts';
import { type CardCheckout, checkoutFor, runAll } from './checkouts.ts';
import { groupOf, type HostProject, type LocalContext, type StepContext } from './context.ts';
import { imageKey, imageOf, useImage } from './image.ts';
import { asSetUpFailure } from './service-faults.ts';

// Set-up only ever runs in a fresh clone, so nothing that it makes or meets is from another tree.

const LOCK_FILE =
  /(^|\/)([^/]+\.lock(b|file)?|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum|packages\.lock\.json|requirements[^/]*\.txt)$/;

/** A commit, and the base whose charter applies to it. */
export interface Revision {
  commit: string;
  base: string;
}

/** What set-up left in a checkout. */
interface SetUp {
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

function noteSetUp({ workspace }: LocalContext, { purpose }: CardCheckout, setUp: SetUp | null): Promise<void> {
  return workspace.notes.set(`set-up-${purpose}`, setUp);
}

/** Changes when a checkout has to be set up again. */
async function setUpHash(context: LocalContext, charter: Charter, commit: string): Promise<string> {
  const { mirror, env } = context.project;
  const locks = (await mirror.listFiles(commit)).filter(({ path }) => LOCK_FILE.test(path));
  const image = imageKey(await imageOf(context, charter));
  return hashOf([charter.setup, charter.teardown, env, locks, ...image, ...Object.entries(charter.services)]);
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

// The agents' checkout. It is set up once, and again only when what set-up made can no longer be trusted.

/** A plan's cards could not begin without it. */
export const needsSetUp = (role: Role): boolean => writes(role) || explores(role) || role === 'plan';

/** Makes the checkout hold the commit, and what set-up made where the role runs commands. Gives set-up's failure. */
export async function prepareCheckout(
  context: StepContext,
  { role, manualRetry }: TurnStep,
  charter: Charter,
  at: Revision,
): Promise<Failure | null> {
  const { project, workspace } = context;
  const checkout = await checkoutFor(context, 'work');
  const [earlier, of] = await Promise.all([
    setUpOf(context, checkout),
    setUpHash(context, charter, at.commit),
    project.packages.allowRegistries(at.base),
  ]);
  const intact = !earlier?.explored || (await isIntact(context, checkout, earlier));
  let failure: Failure | null = null;

  let ready = !needsSetUp(role) || (intact && earlier?.of === of);
  if (ready) {
    failure = await useImage(context, checkout, charter);
    await reuse(context, checkout, at, earlier && { ...earlier, of: intact ? earlier.of : null }, role);
  }
  // What set-up has stored in a service is one of its products.
  if (ready && !failure && needsSetUp(role)) {
    const { services } = charter;
    ready =
      (await checkout.services.hasData(context, services)) &&
      (await checkout.services.startIfPossible(context, services));
  }
  if (!ready) {
    await checkout.services.stop();
    const setUp = (): Promise<Failure | null> => setUpAnew(context, checkout, charter, at, of);
    const once = (): Promise<Failure | null> =>
      at.commit === at.base ? unlessJustFailed(context, { base: at.base, retry: manualRetry }, setUp) : setUp();
    failure = await (charter.setup.length > 0 ? inSlot(context, 'gate', context.step.priority, once) : once());
  }

  const current = await setUpOf(context, checkout);
  if (current && explores(role)) {
    await noteSetUp(context, checkout, { ...current, explored: true });
    await workspace.startWatching('work');
  }
  // A card must not instruct those who judge it.
  if (!writes(role) && at.commit !== at.base) await checkout.git.restore(at.base, instructsAgents);
  return failure;
}

async function setUpAnew(
  context: StepContext,
  checkout: CardCheckout,
  charter: Charter,
  at: Revision,
  of: string,
): Promise<Failure | null> {
  await tearDownCheckout(context, checkout);
  const failure = await setUpFresh(context, checkout, charter, at).catch(asSetUpFailure);
  // It may be another checkout that needs their ports next.
  if (failure) await checkout.services.stop();
  const ran = charter.setup.length > 0;
  // What set-up did to tracked files is no part of the card's change.
  if (ran) await checkout.git.reset(at.commit, at.base);
  const products = ran ? await checkout.git.untracked() : [];
  const { teardown = [], services } = (await setUpOf(context, checkout)) ?? {};
  await noteSetUp(context, checkout, { of: failure ? null : of, products, teardown, services });
  return failure;
}

/** A writer's ignored files stay, as caches, but no reviewer runs them. An explorer's go. */
async function reuse(
  context: StepContext,
  checkout: CardCheckout,
  at: Revision,
  earlier: SetUp | null,
  role: Role,
): Promise<void> {
  if (!earlier) await noteSetUp(context, checkout, null);
  await checkout.git.reset(at.commit, at.base);
  await checkout.git.clean(earlier?.products ?? [], { ignoredToo: Boolean(earlier?.explored) || role === 'review' });
  if (earlier?.explored) await noteSetUp(context, checkout, { ...earlier, explored: false });
}

/** Whether an explorer has left alone all that set-up made. */
async function isIntact({ workspace }: StepContext, { purpose }: CardCheckout, { products }: SetUp): Promise<boolean> {
  return products.length === 0 || !(await workspace.hasChanged(purpose, products));
}
