// Set-up only ever runs in a fresh clone, so nothing that it makes or meets is from another tree.

import type { Failure } from '../../domain/card/work.ts';
import { messageOf } from '../../domain/faults.ts';
import type { Charter } from '../../domain/gate/charter.ts';
import { type Failing, isDue } from '../../domain/gate/red-base.ts';
import { hashOf } from '../../domain/hash.ts';
import { hasUnseenSetUp } from '../gate/definition.ts';
import { type CardCheckout, runAll } from './checkouts.ts';
import { groupOf, type LocalContext } from './context.ts';
import type { HostProject } from './host.ts';

const LOCK_FILE =
  /(^|\/)([^/]+\.lock(b|file)?|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum|packages\.lock\.json|requirements[^/]*\.txt)$/;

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
  /** A drafter or a readiness check has had the checkout since its last reset. */
  explored?: boolean;
}

export async function setUpOf({ workspace }: LocalContext, { purpose, git }: CardCheckout): Promise<SetUp | null> {
  return git.exists() ? workspace.notes.get<SetUp>(`set-up-${purpose}`) : null;
}

export function noteSetUp({ workspace }: LocalContext, { purpose }: CardCheckout, setUp: SetUp | null): Promise<void> {
  return workspace.notes.set(`set-up-${purpose}`, setUp);
}

/** Changes when a checkout has to be set up again. */
export async function setUpHash({ mirror, env }: HostProject, charter: Charter, commit: string): Promise<string> {
  const locks = (await mirror.listFiles(commit)).filter(({ path }) => LOCK_FILE.test(path));
  return hashOf([charter.setup, charter.teardown, env, locks]);
}

/** Whether set-up has to do without `setupEnv`, because the card has changed what would get it. */
export async function withholdsSecrets(context: LocalContext, charter: Charter, at: Revision): Promise<boolean> {
  const { project, step } = context;
  return project.setupEnv.length > 0 && hasUnseenSetUp(project, charter, { ...at, approved: step.approved });
}

/** Replaces the checkout with a fresh clone of the commit, and runs set-up there. */
export async function setUpFresh(
  context: LocalContext,
  checkout: CardCheckout,
  charter: Charter,
  at: Revision,
): Promise<Failure | null> {
  const { packages } = context.project;
  await groupOf(context, checkout.purpose).end();
  await checkout.git.remove();
  await noteSetUp(context, checkout, { of: null, products: [], teardown: charter.teardown });
  await Promise.all([checkout.git.reset(at.commit, at.base), packages.allowRegistries(at.base)]);

  const withheld = await withholdsSecrets(context, charter, at);
  if (withheld)
    context.log.line('The card has changed what set-up runs, so set-up runs without the variables in `setupEnv`.');
  const secrets = withheld || charter.setup.length === 0 ? {} : context.project.secrets(context.project.setupEnv);
  const order = { tmp: checkout.tmp, base: at.base, trusted: at.commit === at.base, signal: context.heartbeat.signal };
  const setUp = (): Promise<Failure | null> =>
    runAll(context, { ...checkout, env: { ...checkout.env, ...secrets } }, charter.setup, checkout.purpose);
  return packages.leavingNoSecrets(checkout.git.dir, () => packages.withCache(order, setUp));
}

/** Runs teardown where set-up has run, ends what that left running, and removes the checkout. */
export async function tearDownCheckout(context: LocalContext, checkout: CardCheckout): Promise<void> {
  for (const command of (await setUpOf(context, checkout))?.teardown ?? []) {
    const failure = await runAll(context, checkout, [command], checkout.purpose).catch(messageOf);
    if (failure) context.log.line('That teardown command failed. The checkout is removed anyway.');
  }
  await groupOf(context, checkout.purpose).end();
  // A cancel stops teardown too, so the checkout stays for the next step to tear down.
  if (!context.heartbeat.signal.aborted) await checkout.git.remove();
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
