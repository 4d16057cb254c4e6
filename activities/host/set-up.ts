// Set-up only ever runs in a fresh clone, so nothing that it makes or meets is from another tree.
import type { Charter } from '../../domain/charter.ts';
import { digest } from '../../domain/digest.ts';
import { messageOf } from '../../domain/faults.ts';
import { type Failing, isDue } from '../../domain/red-base.ts';
import type { Failure } from '../../domain/work.ts';
import { groupOf, type LocalBench } from './bench.ts';
import { type Place, runAll } from './checkouts.ts';
import { hasUnseenSetUp } from './definition.ts';
import type { HostedProject } from './host.ts';

const LOCK_FILE =
  /(^|\/)([^/]+\.lock(b|file)?|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum|packages\.lock\.json|requirements[^/]*\.txt)$/;

/** A commit, and the base whose charter applies to it. */
export interface Revision {
  commit: string;
  base: string;
}

/** What set-up left in a checkout. */
export interface SetUp {
  /** The digest of the commands and lock files that it ran with. Null when it did not succeed. */
  of: string | null;
  products: string[];
  teardown: string[];
  /** A drafter or a readiness check has had the checkout since its last reset. */
  explored?: boolean;
}

export async function setUpOf({ desk }: LocalBench, { purpose, checkout }: Place): Promise<SetUp | null> {
  return checkout.exists() ? desk.notes.get<SetUp>(`set-up-${purpose}`) : null;
}

export function noteSetUp({ desk }: LocalBench, { purpose }: Place, setUp: SetUp | null): Promise<void> {
  return desk.notes.set(`set-up-${purpose}`, setUp);
}

/** Changes when a checkout has to be set up again. */
export async function setUpDigest({ mirror, env }: HostedProject, charter: Charter, commit: string): Promise<string> {
  const locks = (await mirror.listFiles(commit)).filter(({ path }) => LOCK_FILE.test(path));
  return digest([charter.setup, charter.teardown, env, locks]);
}

/** Whether set-up has to do without `setupEnv`, because the card has changed what would get it. */
export async function withholdsSecrets(bench: LocalBench, charter: Charter, at: Revision): Promise<boolean> {
  const { project, step } = bench;
  return project.setupEnv.length > 0 && hasUnseenSetUp(project, charter, { ...at, approved: step.approved });
}

/** Replaces the checkout with a fresh clone of the commit, and runs set-up there. */
export async function setUpFresh(
  bench: LocalBench,
  place: Place,
  charter: Charter,
  at: Revision,
): Promise<Failure | null> {
  const { packages } = bench.project;
  await groupOf(bench, place.purpose).end();
  await place.checkout.remove();
  await noteSetUp(bench, place, { of: null, products: [], teardown: charter.teardown });
  await Promise.all([place.checkout.reset(at.commit, at.base), packages.allowRegistries(at.base)]);

  const withheld = await withholdsSecrets(bench, charter, at);
  if (withheld) bench.log.line('The card has changed what set-up runs, so that gets none of `setupEnv`.');
  const secrets = withheld || charter.setup.length === 0 ? {} : bench.project.secrets(bench.project.setupEnv);
  const order = { tmp: place.tmp, base: at.base, trusted: at.commit === at.base, signal: bench.pulse.signal };
  const setUp = (): Promise<Failure | null> =>
    runAll(bench, { ...place, env: { ...place.env, ...secrets } }, charter.setup, place.purpose);
  return packages.leavingNoSecrets(place.checkout.dir, () => packages.withCache(order, setUp));
}

/** Runs teardown where set-up has run, ends what that left running, and removes the checkout. */
export async function tearDownCheckout(bench: LocalBench, place: Place): Promise<void> {
  for (const command of (await setUpOf(bench, place))?.teardown ?? []) {
    const failure = await runAll(bench, place, [command], place.purpose).catch(messageOf);
    if (failure) bench.log.line('That teardown command failed. The checkout is removed all the same.');
  }
  await groupOf(bench, place.purpose).end();
  // A cancel stops teardown too, so the checkout stays for the next step to tear down.
  if (!bench.pulse.signal.aborted) await place.checkout.remove();
}

/** It is forgotten with its project, since a restart or a new configuration may have mended it. */
const brokenBases = new WeakMap<HostedProject, Failing & { base: string; failure: Failure }>();

/** Sets a checkout of the base up, unless that has just failed on this host. */
export async function unlessJustFailed(
  { project }: LocalBench,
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
