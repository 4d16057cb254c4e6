import { statfs } from 'node:fs/promises';
import type { Failure } from '../../domain/card/work.ts';
import { messageOf } from '../../domain/faults.ts';
import type { Charter } from '../../domain/gate/charter.ts';
import { type Failing, isDue } from '../../domain/gate/red-base.ts';
import { hashOf } from '../../domain/hash.ts';
import { clip, LIMITS } from '../../domain/limits.ts';
import type { Checkout } from '../../domain/ports/git.ts';
import type { ShellResult } from '../../domain/ports/host.ts';
import { code, durationText } from '../../domain/text/markdown.ts';
import { hasUnseenSetUp } from '../gate/inspect.ts';
import { groupOf, type HostProject, type LocalContext } from './context.ts';

const OUT_OF_DISK = /No space left on device|ENOSPC/i;
/** A command that fails may free what it had written, so a disk need not be quite full. */
const NEARLY_FULL = { bytes: 2 ** 30, files: 10_000 };

/** Agents work in `work`. The gate runs in `gate`, which none of them ever sees. */
export type Purpose = 'work' | 'gate';

export interface CardCheckout {
  purpose: Purpose;
  git: Checkout;
  tmp: string;
  env: Record<string, string>;
}

export async function checkoutFor({ project, workspace }: LocalContext, purpose: Purpose): Promise<CardCheckout> {
  const { dir, tmp } = await workspace.folders(purpose);
  const own = {
    TMPDIR: tmp,
    COMPOSE_PROJECT_NAME: `jidoka-${workspace.name}-${purpose}`,
    JIDOKA_PORT_BASE: String(workspace.portBase(purpose)),
  };
  return { purpose, git: project.mirror.checkout(dir), tmp, env: { ...project.env, ...own } };
}

/** Runs commands in order, up to the first that fails. */
export async function runAll(
  context: LocalContext,
  checkout: CardCheckout,
  commands: string[],
  group: Purpose | 'step',
): Promise<Failure | null> {
  const timeout = context.project.policy.timeouts.gate;
  for (const command of commands) {
    // As in CI, a script of several lines fails with any of them.
    const script = command.includes('\n') ? `set -e\n${command}` : command;
    const result = await run(context, checkout, { command: script, group, timeout });
    if (result.kind === 'timedOut') {
      return { name: command, tail: `${result.tail}\nIt was stopped after ${durationText(timeout)}.` };
    }
    if (result.code === 0) continue;
    if (await ranOutOfDisk(checkout, result.tail))
      throw new Error(`${code(command)} ran out of disk. Free some on the host.`);
    return { name: command, tail: `${result.tail}\nIt exited with code ${result.code}.` };
  }
  return null;
}

/** A test may print these words too, so the disk is asked. */
async function ranOutOfDisk({ git, tmp }: CardCheckout, output: string): Promise<boolean> {
  if (!OUT_OF_DISK.test(output)) return output.includes('Disk quota exceeded');
  const disks = await Promise.all([statfs(git.dir), statfs(tmp)]);
  return disks.some(
    ({ bavail, bsize, files, ffree }) => bavail * bsize < NEARLY_FULL.bytes || (files > 0 && ffree < NEARLY_FULL.files),
  );
}

interface Run {
  command: string;
  group: Purpose | 'step';
  timeout: number;
  stdin?: string;
}

/** A command that was killed says nothing about the code, so that is a fault and not a result. */
export async function run(
  context: LocalContext,
  checkout: CardCheckout,
  order: Run,
): Promise<Exclude<ShellResult, { kind: 'killed' }>> {
  context.log.line(`$ ${order.command}`);
  let start = '';
  const result = await context.project.shell.run({
    ...order,
    cwd: checkout.git.dir,
    env: checkout.env,
    group: groupOf(context, order.group),
    signal: context.heartbeat.signal,
    log(text) {
      if (start.length < LIMITS.tail) start += text;
      context.log.write(text);
    },
  });
  if (result.kind === 'killed') {
    throw new Error(`${code(order.command)} was ended by ${result.signal}. The host may be out of memory.`);
  }
  // A test runner sums up at its end. A package manager may do so at its start.
  const startLost = order.group !== 'step' && result.tail.startsWith('…');
  const head = startLost ? `${clip(context.host.mask(start), 1000)}\n` : '';
  return { ...result, tail: head + context.host.mask(result.tail) };
}

// Set-up only ever runs in a fresh clone, so nothing that it makes or meets is from another tree.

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
