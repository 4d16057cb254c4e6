// The agents' checkout. It is set up once, and again only when what set-up made can no longer be trusted.
import type { Charter } from '../../domain/charter.ts';
import { explores, writes } from '../../domain/roles.ts';
import type { TurnStep } from '../../domain/steps.ts';
import type { Failure } from '../../domain/work.ts';
import { type Bench, inSlot } from '../host/bench.ts';
import { type Place, placeFor } from '../host/checkouts.ts';
import {
  noteSetUp,
  type Revision,
  type SetUp,
  setUpDigest,
  setUpFresh,
  setUpOf,
  tearDownCheckout,
  unlessJustFailed,
} from '../host/set-up.ts';

/** Makes the checkout hold the commit, and what set-up made where the role runs commands. Gives set-up's failure. */
export async function prepareCheckout(
  bench: Bench,
  { role, probe }: TurnStep,
  charter: Charter,
  at: Revision,
): Promise<Failure | null> {
  const { project, desk } = bench;
  const place = await placeFor(bench, 'work');
  // A plan's cards could not begin without it.
  const needsSetUp = writes(role) || explores(role) || role === 'plan';
  const [earlier, of] = await Promise.all([
    setUpOf(bench, place),
    setUpDigest(project, charter, at.commit),
    project.packages.allowRegistries(at.base),
  ]);
  const intact = !earlier?.explored || (await isIntact(bench, place, earlier));
  let failure: Failure | null = null;

  if (needsSetUp && !(intact && earlier?.of === of)) {
    const setUp = (): Promise<Failure | null> => setUpAnew(bench, place, charter, at, of);
    const once = (): Promise<Failure | null> =>
      at.commit === at.base ? unlessJustFailed(bench, { base: at.base, retry: probe }, setUp) : setUp();
    failure = await (charter.setup.length > 0
      ? inSlot(bench, bench.host.slots.gates, bench.step.priority, once)
      : once());
  } else await reuse(bench, place, at, earlier && { ...earlier, of: intact ? earlier.of : null });

  const current = await setUpOf(bench, place);
  if (current && explores(role)) {
    await noteSetUp(bench, place, { ...current, explored: true });
    await desk.startWatching('work');
  }
  return failure;
}

async function setUpAnew(
  bench: Bench,
  place: Place,
  charter: Charter,
  at: Revision,
  of: string,
): Promise<Failure | null> {
  await tearDownCheckout(bench, place);
  const failure = await setUpFresh(bench, place, charter, at);
  const ran = charter.setup.length > 0;
  // What set-up did to tracked files is no part of the card's change.
  if (ran) await place.checkout.reset(at.commit, at.base);
  const products = ran ? await place.checkout.untracked() : [];
  await noteSetUp(bench, place, { of: failure ? null : of, products, teardown: charter.teardown });
  return failure;
}

/** A writer's ignored files stay, as caches. An explorer's go. */
async function reuse(bench: Bench, place: Place, at: Revision, earlier: SetUp | null): Promise<void> {
  if (!earlier) await noteSetUp(bench, place, null);
  await place.checkout.reset(at.commit, at.base);
  await place.checkout.clean(earlier?.products ?? [], { ignoredToo: earlier?.explored ?? false });
  if (earlier?.explored) await noteSetUp(bench, place, { ...earlier, explored: false });
}

/** Whether an explorer has left alone all that set-up made. */
async function isIntact({ desk }: Bench, { purpose }: Place, { products }: SetUp): Promise<boolean> {
  return products.length === 0 || !(await desk.hasChanged(purpose, products));
}
