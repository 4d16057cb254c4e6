// The agents' checkout. It is set up once, and again only when what set-up made can no longer be trusted.
import type { Failure } from '../../domain/card/work.ts';
import { isLockFile } from '../../domain/evidence/dependencies.ts';
import type { Charter } from '../../domain/gate/charter.ts';
import { hashOf } from '../../domain/hash.ts';
import { explores, type Role, writes } from '../../domain/turn/roles.ts';
import { instructsAgents } from '../../domain/turn/scope.ts';
import type { TurnStep } from '../../domain/turn/step.ts';
import { inSlot } from './admission.ts';
import { type CardCheckout, checkoutFor } from './checkouts.ts';
import type { LocalContext, StepContext } from './context.ts';
import { imageKey, imageOf, useImage } from './image.ts';
import { asSetUpFailure } from './service-faults.ts';
import {
  noteSetUp,
  type Revision,
  type SetUp,
  setUpFresh,
  setUpOf,
  tearDownCheckout,
  unlessJustFailed,
} from './set-up.ts';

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

/** Changes when a checkout has to be set up again. */
async function setUpHash(context: LocalContext, charter: Charter, commit: string): Promise<string> {
  const { mirror, env } = context.project;
  const locks = (await mirror.listFiles(commit)).filter(({ path }) => isLockFile(path));
  const image = imageKey(await imageOf(context, charter));
  return hashOf([charter.setup, charter.teardown, env, locks, ...image, ...Object.entries(charter.services)]);
}
