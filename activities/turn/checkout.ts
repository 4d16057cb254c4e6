// The agents' checkout. It is set up once, and again only when what set-up made can no longer be trusted.

import type { Failure } from '../../domain/card/work.ts';
import type { Charter } from '../../domain/gate/charter.ts';
import type { TurnStep } from '../../domain/steps.ts';
import { explores, writes } from '../../domain/turn/roles.ts';
import { type CardCheckout, checkoutFor } from '../workspace/checkouts.ts';
import { inSlot, type StepContext } from '../workspace/context.ts';
import {
  noteSetUp,
  type Revision,
  type SetUp,
  setUpDigest,
  setUpFresh,
  setUpOf,
  tearDownCheckout,
  unlessJustFailed,
} from '../workspace/set-up.ts';

/** Makes the checkout hold the commit, and what set-up made where the role runs commands. Gives set-up's failure. */
export async function prepareCheckout(
  context: StepContext,
  { role, probe }: TurnStep,
  charter: Charter,
  at: Revision,
): Promise<Failure | null> {
  const { project, workspace } = context;
  const place = await checkoutFor(context, 'work');
  // A plan's cards could not begin without it.
  const needsSetUp = writes(role) || explores(role) || role === 'plan';
  const [earlier, of] = await Promise.all([
    setUpOf(context, place),
    setUpDigest(project, charter, at.commit),
    project.packages.allowRegistries(at.base),
  ]);
  const intact = !earlier?.explored || (await isIntact(context, place, earlier));
  let failure: Failure | null = null;

  if (needsSetUp && !(intact && earlier?.of === of)) {
    const setUp = (): Promise<Failure | null> => setUpAnew(context, place, charter, at, of);
    const once = (): Promise<Failure | null> =>
      at.commit === at.base ? unlessJustFailed(context, { base: at.base, retry: probe }, setUp) : setUp();
    failure = await (charter.setup.length > 0 ? inSlot(context, 'gate', context.step.priority, once) : once());
  } else await reuse(context, place, at, earlier && { ...earlier, of: intact ? earlier.of : null });

  const current = await setUpOf(context, place);
  if (current && explores(role)) {
    await noteSetUp(context, place, { ...current, explored: true });
    await workspace.startWatching('work');
  }
  return failure;
}

async function setUpAnew(
  context: StepContext,
  place: CardCheckout,
  charter: Charter,
  at: Revision,
  of: string,
): Promise<Failure | null> {
  await tearDownCheckout(context, place);
  const failure = await setUpFresh(context, place, charter, at);
  const ran = charter.setup.length > 0;
  // What set-up did to tracked files is no part of the card's change.
  if (ran) await place.checkout.reset(at.commit, at.base);
  const products = ran ? await place.checkout.untracked() : [];
  await noteSetUp(context, place, { of: failure ? null : of, products, teardown: charter.teardown });
  return failure;
}

/** A writer's ignored files stay, as caches. An explorer's go. */
async function reuse(context: StepContext, place: CardCheckout, at: Revision, earlier: SetUp | null): Promise<void> {
  if (!earlier) await noteSetUp(context, place, null);
  await place.checkout.reset(at.commit, at.base);
  await place.checkout.clean(earlier?.products ?? [], { ignoredToo: earlier?.explored ?? false });
  if (earlier?.explored) await noteSetUp(context, place, { ...earlier, explored: false });
}

/** Whether an explorer has left alone all that set-up made. */
async function isIntact({ workspace }: StepContext, { purpose }: CardCheckout, { products }: SetUp): Promise<boolean> {
  return products.length === 0 || !(await workspace.hasChanged(purpose, products));
}
