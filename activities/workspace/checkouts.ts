import { statfs } from 'node:fs/promises';
import type { Failure } from '../../domain/card/work.ts';
import { FailureLines } from '../../domain/gate/failure-lines.ts';
import { clip, LIMITS } from '../../domain/limits.ts';
import type { Checkout } from '../../domain/ports/git.ts';
import type { Image, PortSocket, ServiceRoute } from '../../domain/ports/sandbox.ts';
import type { ShellResult } from '../../domain/ports/shell.ts';
import { code, durationText, withoutColours } from '../../domain/text/markdown.ts';
import { watchIn } from './admission.ts';
import { groupOf, type LocalContext } from './context.ts';
import { type CheckoutServices, servicesFor } from './services.ts';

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
  /** The one that it was last made ready in. */
  image?: Image;
  services: CheckoutServices;
}

export async function checkoutFor({ project, workspace }: LocalContext, purpose: Purpose): Promise<CardCheckout> {
  const { dir, tmp } = await workspace.folders(purpose);
  const own = {
    TMPDIR: tmp,
    COMPOSE_PROJECT_NAME: `jidoka-${workspace.name}-${purpose}`,
    JIDOKA_PORT_BASE: String(workspace.portBase(purpose)),
  };
  const env = { ...project.env, ...own };
  const image = async (): Promise<Image | undefined> =>
    (await workspace.notes.get<Image>(`image-${purpose}`)) ?? undefined;
  const services = servicesFor(workspace, { purpose, cwd: dir, env, image });
  return { purpose, git: project.mirror.checkout(dir), tmp, env, image: await image(), services };
}

/** Runs commands in order, up to the first that fails. */
export async function runAll(
  context: LocalContext,
  checkout: CardCheckout,
  commands: string[],
  group: Purpose | 'step',
  passed?: (output: string) => void,
): Promise<Failure | null> {
  const timeout = context.project.policy.timeouts.gate;
  for (const command of commands) {
    // As in CI, a script of several lines fails with any of them.
    const script = command.includes('\n') ? `set -e\n${command}` : command;
    const result = await run(context, checkout, { command: script, group, timeout });
    if (result.kind === 'stopped') return { name: command, tail: result.tail };
    if (result.code === 0) {
      passed?.(result.tail);
      continue;
    }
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
  read?: string[];
  serves?: PortSocket;
  /** What it reaches beside the checkout's services. */
  reaches?: ServiceRoute[];
}

/** The tail of one that was stopped ends with the reason. */
type Ran = Extract<ShellResult, { kind: 'exited' }> | { kind: 'stopped'; tail: string };

/** A command that was killed, or has lost a service, says nothing about the code. That is a fault and not a result. */
export async function run(context: LocalContext, checkout: CardCheckout, order: Run): Promise<Ran> {
  const { project, host, log } = context;
  log.line(`$ ${order.command}`);
  const group = groupOf(context, order.group);
  const watch = watchIn(context, group, [checkout.git.dir, checkout.tmp]);
  const { services } = checkout;
  let start = '';
  const failures = new FailureLines(LIMITS.tail / 4);
  const ended = await project.shell
    .run({
      ...order,
      cwd: checkout.git.dir,
      image: checkout.image,
      env: { ...checkout.env, ...services.variables },
      ports: services.reach.ports,
      services: [...services.reach.services, ...(order.reaches ?? [])],
      group,
      signal: AbortSignal.any([context.heartbeat.signal, services.died]),
      overLimit: watch.signal,
      log(text) {
        if (start.length < LIMITS.tail) start += text;
        failures.write(text);
        log.write(text);
      },
    })
    .finally(watch.stop);
  // Where Linux has ended one of its processes at the limit, the command may exit before the watch sees that.
  const result: ShellResult = watch.signal.aborted ? { ...ended, kind: 'overLimit', text: watch.signal.reason } : ended;
  if (result.kind === 'killed') {
    throw new Error(`${code(order.command)} was ended by ${result.signal}. The host may be out of memory.`);
  }
  // A test runner sums up at its end. A package manager may do so at its start.
  const startLost = order.group !== 'step' && result.tail.startsWith('…');
  const failed = result.kind !== 'exited' || result.code !== 0;
  if (failed) await services.throwIfDead();
  const failuresLost = failed && result.tail.startsWith('…') && !withoutColours(result.tail).includes(failures.text);
  const lost = [startLost && clip(host.mask(start), 1000), failuresLost && host.mask(failures.text)];
  // Whoever reads this has another checkout. An agent cannot even open the gate's.
  const tail = [...lost.filter(Boolean), host.mask(result.tail)].join('\n').replaceAll(`${checkout.git.dir}/`, './');
  if (result.kind === 'exited') return { ...result, tail };
  const why = result.kind === 'overLimit' ? result.text : `It was stopped after ${durationText(order.timeout)}.`;
  log.line(why);
  return { kind: 'stopped', tail: `${tail}\n${why}` };
}
