// The runs of one test probe: their slots, their checkouts and their time.
import type { Failure } from '../../domain/card/work.ts';
import { messageOf } from '../../domain/faults.ts';
import { blamesOneOf } from '../../domain/gate/failure-lines.ts';
import { clip } from '../../domain/limits.ts';
import type { ProbeStep } from '../../domain/steps.ts';
import { code, firstLine } from '../../domain/text/markdown.ts';
import { inSlot } from '../workspace/admission.ts';
import { checkoutFor, runAll } from '../workspace/checkouts.ts';
import { charterAt, type LocalContext } from '../workspace/context.ts';
import { setUpFresh } from '../workspace/set-up.ts';
import { inSpareSlot } from '../workspace/spare-slot.ts';
import { tearDown } from '../workspace/sweep.ts';

/** A broken line may loop for ever. A command counts as hung after this long, given the gate's own time. */
const hungAfter = (gateTime: number): number => 20_000 + 4 * gateTime;
/** Behind every gate of its project. */
const LAST = 1000;

type Ran = { failure: Failure | null };

interface Run {
  commit: string;
  commands: string[];
  /** The files that should fail. Where set-up compiles one of them, they may fail there already. */
  failing: string[];
}

export class ProbeRuns {
  outOfTime = false;
  /** Why the last run that said nothing did so. */
  problem: string | null = null;
  private spent = 0;

  constructor(
    private readonly context: LocalContext,
    private readonly step: ProbeStep,
    private readonly commands: string[],
  ) {}

  /** Runs the tests on a tree, but for commands that name one of `without`. Null when that says nothing about them. */
  async on(tree: string, failing: string[], without: string[] = []): Promise<Ran | null> {
    const { context, step } = this;
    const { host, project, heartbeat } = context;
    const commit = await project.mirror.commit(tree, [step.work.head], 'Probe the tests');
    const commands = this.commands.filter((command) => !without.some((path) => command.includes(path)));
    const attempt = (wantedBack?: AbortSignal): Promise<Ran | null | 'gaveWay'> => {
      heartbeat.queued = false;
      return this.attempt({ commit, commands, failing }, wantedBack);
    };
    const need = await host.room.needOf(step.project, 'gate');
    // A run that gave way has spent its time too, so that a busy host cannot make this go on for ever.
    while (this.spent < step.timeLimit) {
      heartbeat.queued = true;
      const ran = await (step.blocking
        ? inSlot(context, 'gate', step.priority + LAST, attempt)
        : inSpareSlot(host.slots.gate, () => host.room.canSpare(need), heartbeat.signal, attempt));
      if (ran !== 'gaveWay') return ran;
      context.log.line('A gate needs the slot. This run starts again when one is free.');
    }
    this.outOfTime = true;
    return null;
  }

  private async attempt(run: Run, wantedBack?: AbortSignal): Promise<Ran | null | 'gaveWay'> {
    const { context, step } = this;
    const began = Date.now();
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), step.timeLimit - this.spent);
    const signal = AbortSignal.any([context.heartbeat.signal, late.signal, ...(wantedBack ? [wantedBack] : [])]);
    try {
      return await this.inFreshClone(stoppedBy(context, signal), run);
    } catch (error) {
      context.heartbeat.signal.throwIfAborted();
      if (late.signal.aborted) this.outOfTime = true;
      else if (wantedBack?.aborted) return 'gaveWay';
      else this.problem = clip(context.host.mask(messageOf(error)), 400);
      return null;
    } finally {
      clearTimeout(timer);
      // Teardown has to run although the run was stopped.
      await tearDown(stoppedBy(context, new AbortController().signal));
      this.spent += Date.now() - began;
    }
  }

  /** As for a gate: a build or a cache from another tree would hide the broken line. */
  private async inFreshClone(context: LocalContext, { commit, commands, failing }: Run): Promise<Ran> {
    const { project } = context;
    const { work, gateTime } = this.step;
    const checkout = await checkoutFor(context, 'gate');
    const setUp = await setUpFresh(context, checkout, await charterAt(project, work.base), { commit, base: work.base });
    context.heartbeat.signal.throwIfAborted();
    if (setUp && blamesOneOf(setUp, failing)) return { failure: setUp };
    if (setUp) throw new Error(`Set-up failed at ${code(firstLine(setUp.name))}.`);
    const { timeouts } = project.policy;
    const gate = gateTime > 0 ? Math.min(timeouts.gate, hungAfter(gateTime)) : timeouts.gate;
    const policy = { ...project.policy, timeouts: { ...timeouts, gate } };
    return { failure: await runAll({ ...context, project: { ...project, policy } }, checkout, commands, 'step') };
  }
}

export const stoppedBy = <Context extends LocalContext>(context: Context, signal: AbortSignal): Context => ({
  ...context,
  heartbeat: { signal, queued: false },
});
