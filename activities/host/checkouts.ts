import { CHARTER_FILE, type Charter, HOOKS_FILE, readCharter } from '../../domain/charter.ts';
import { digest } from '../../domain/digest.ts';
import type { Checkout } from '../../domain/ports/git.ts';
import type { ShellResult } from '../../domain/ports/shell.ts';
import { code } from '../../domain/wording/markdown.ts';
import { durationText } from '../../domain/wording/time.ts';
import type { Failure } from '../../domain/work.ts';
import { type Bench, groupOf } from './bench.ts';
import type { HostedProject } from './host.ts';

const LOCK_FILE =
  /(^|\/)([^/]+\.lock(b|file)?|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum|packages\.lock\.json|requirements[^/]*\.txt)$/;
const OUT_OF_DISK = /No space left on device|ENOSPC:|code ENOSPC|Disk quota exceeded/i;

/** Agents work in `work`. The gate runs in `gate`, which none of them ever sees. */
export type Purpose = 'work' | 'gate';

export interface Place {
  purpose: Purpose;
  checkout: Checkout;
  env: Record<string, string>;
}

/** What set-up left in a checkout. */
export interface SetUp {
  /** The digest of the commands and lock files that it ran with. Null when it did not succeed. */
  of: string | null;
  products: string[];
  teardown: string[];
}

export async function charterAt({ mirror, charter }: HostedProject, base: string): Promise<Charter> {
  const [file, hooks] = await Promise.all([mirror.readFile(base, CHARTER_FILE), mirror.readFile(base, HOOKS_FILE)]);
  return readCharter({ charter: file, hooks }, charter);
}

export async function placeFor({ project, desk }: Bench, purpose: Purpose): Promise<Place> {
  const { dir, tmp } = await desk.folders(purpose);
  const own = {
    TMPDIR: tmp,
    COMPOSE_PROJECT_NAME: `jidoka-${desk.name}-${purpose}`,
    JIDOKA_PORT_BASE: String(desk.portBase(purpose)),
  };
  return { purpose, checkout: project.mirror.checkout(dir), env: { ...project.env, ...own } };
}

export async function setUpOf({ desk }: Bench, { purpose, checkout }: Place): Promise<SetUp | null> {
  return checkout.exists() ? desk.notes.get<SetUp>(`set-up-${purpose}`) : null;
}

/** Makes the checkout hold `commit` and what set-up made. An agent's checkout keeps its ignored files, as caches. */
export async function resetTo(bench: Bench, place: Place, commit: string, base: string): Promise<void> {
  const [fresh, setUp] = [!place.checkout.exists(), await setUpOf(bench, place)];
  if (fresh) await bench.desk.notes.set(`set-up-${place.purpose}`, null);
  await place.checkout.reset(commit, base);
  if (!fresh) await place.checkout.clean(setUp?.products ?? [], { ignoredToo: place.purpose === 'gate' });
}

/** Runs set-up once for a checkout that was just reset, and again when a lock file has changed. */
export async function ensureSetUp(
  bench: Bench,
  place: Place,
  charter: Charter,
  at: { commit: string; base: string },
): Promise<Failure | null> {
  const { setup, teardown } = charter;
  if (setup.length + teardown.length === 0) return null;
  const files = await bench.project.mirror.listFiles(at.commit);
  const of = digest([setup, teardown, files.filter(({ path }) => LOCK_FILE.test(path))]);
  const earlier = await setUpOf(bench, place);
  if (earlier?.of === of) return null;

  const note = (setUp: SetUp): Promise<void> => bench.desk.notes.set(`set-up-${place.purpose}`, setUp);
  await groupOf(bench, place.purpose).end();
  await note({ of: null, products: earlier?.products ?? [], teardown });
  const failure = await runAll(bench, place, setup, place.purpose);
  // What set-up did to tracked files is no part of the card's change, and no part of the tree that is gated.
  await place.checkout.reset(at.commit, at.base);
  await note({ of: failure ? null : of, products: await place.checkout.untracked(), teardown });
  return failure;
}

/** Runs commands in order, up to the first that fails. */
export async function runAll(
  bench: Bench,
  place: Place,
  commands: string[],
  group: Purpose | 'step',
): Promise<Failure | null> {
  const timeout = bench.project.policy.timeouts.gate;
  for (const command of commands) {
    const result = await run(bench, place, { command, group, timeout });
    if (result.kind === 'timedOut') {
      return { name: command, tail: `${result.tail}\nIt was stopped after ${durationText(timeout)}.` };
    }
    if (result.code === 0) continue;
    if (OUT_OF_DISK.test(result.tail)) throw new Error(`${code(command)} ran out of disk. Free some on the host.`);
    return { name: command, tail: `${result.tail}\nIt exited with code ${result.code}.` };
  }
  return null;
}

interface Run {
  command: string;
  group: Purpose | 'step';
  timeout: number;
  stdin?: string;
}

/** A command that was killed says nothing about the code, so that is a fault and not a result. */
export async function run(bench: Bench, place: Place, order: Run): Promise<Exclude<ShellResult, { kind: 'killed' }>> {
  bench.log.line(`$ ${order.command}`);
  const result = await bench.project.shell.run({
    ...order,
    cwd: place.checkout.dir,
    env: place.env,
    group: groupOf(bench, order.group),
    signal: bench.pulse.signal,
    log: bench.log.write,
  });
  if (result.kind === 'killed') {
    throw new Error(`${code(order.command)} was ended by ${result.signal}. The host may be out of memory.`);
  }
  return { ...result, tail: bench.host.mask(result.tail) };
}
