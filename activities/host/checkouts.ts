import { statfs } from 'node:fs/promises';
import { CHARTER_FILE, type Charter, HOOKS_FILE, readCharter } from '../../domain/charter.ts';
import type { Checkout } from '../../domain/ports/git.ts';
import type { ShellResult } from '../../domain/ports/shell.ts';
import { code } from '../../domain/wording/markdown.ts';
import { durationText } from '../../domain/wording/time.ts';
import type { Failure } from '../../domain/work.ts';
import { groupOf, type LocalBench } from './bench.ts';
import type { HostedProject } from './host.ts';

const OUT_OF_DISK = /No space left on device|ENOSPC/i;
/** A command that fails may free what it had written, so a disk need not be quite full. */
const NEARLY_FULL = { bytes: 2 ** 30, files: 10_000 };

/** Agents work in `work`. The gate runs in `gate`, which none of them ever sees. */
export type Purpose = 'work' | 'gate';

export interface Place {
  purpose: Purpose;
  checkout: Checkout;
  tmp: string;
  env: Record<string, string>;
}

export async function charterAt({ mirror, charter }: HostedProject, base: string): Promise<Charter> {
  const [file, hooks] = await Promise.all([mirror.readFile(base, CHARTER_FILE), mirror.readFile(base, HOOKS_FILE)]);
  return readCharter({ charter: file, hooks }, charter);
}

export async function placeFor({ project, desk }: LocalBench, purpose: Purpose): Promise<Place> {
  const { dir, tmp } = await desk.folders(purpose);
  const own = {
    TMPDIR: tmp,
    COMPOSE_PROJECT_NAME: `jidoka-${desk.name}-${purpose}`,
    JIDOKA_PORT_BASE: String(desk.portBase(purpose)),
  };
  return { purpose, checkout: project.mirror.checkout(dir), tmp, env: { ...project.env, ...own } };
}

/** Runs commands in order, up to the first that fails. */
export async function runAll(
  bench: LocalBench,
  place: Place,
  commands: string[],
  group: Purpose | 'step',
): Promise<Failure | null> {
  const timeout = bench.project.policy.timeouts.gate;
  for (const command of commands) {
    // As in CI, a script of several lines fails with any of them.
    const script = command.includes('\n') ? `set -e\n${command}` : command;
    const result = await run(bench, place, { command: script, group, timeout });
    if (result.kind === 'timedOut') {
      return { name: command, tail: `${result.tail}\nIt was stopped after ${durationText(timeout)}.` };
    }
    if (result.code === 0) continue;
    if (await ranOutOfDisk(place, result.tail))
      throw new Error(`${code(command)} ran out of disk. Free some on the host.`);
    return { name: command, tail: `${result.tail}\nIt exited with code ${result.code}.` };
  }
  return null;
}

/** A test may print these words too, so the disk is asked. */
async function ranOutOfDisk({ checkout, tmp }: Place, output: string): Promise<boolean> {
  if (!OUT_OF_DISK.test(output)) return output.includes('Disk quota exceeded');
  const disks = await Promise.all([statfs(checkout.dir), statfs(tmp)]);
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
  bench: LocalBench,
  place: Place,
  order: Run,
): Promise<Exclude<ShellResult, { kind: 'killed' }>> {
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
