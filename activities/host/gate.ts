import * as z from 'zod';
import type { Charter, StopHook } from '../../domain/charter.ts';
import { digest } from '../../domain/digest.ts';
import { code } from '../../domain/wording/markdown.ts';
import type { Failure, Gate } from '../../domain/work.ts';
import { type Bench, groupOf, inSlot } from './bench.ts';
import { charterAt, ensureSetUp, type Place, placeFor, resetTo, run, runAll } from './checkouts.ts';
import { giveRoom, makeRoom } from './sweep.ts';

/** Claude Code's own default, in seconds. */
const HOOK_TIMEOUT = 600;
const Block = z.object({ decision: z.literal('block'), reason: z.string().optional() });

export interface GateOrder {
  commit: string;
  /** The commit whose charter applies. */
  base: string;
  /** Where set-up has yet to run, it runs on this commit. What it makes is kept for later gates. */
  setUpOn?: string;
  /** The contract's acceptance checks. */
  checks: string[];
  /** Lower goes first when slots are short. */
  rank: number;
  /** Run it even when the tree is remembered as red. */
  again?: boolean;
  /** Run it whatever is remembered, and remember nothing of it. */
  unremembered?: boolean;
}

/** Gates a commit, unless the same tree has met the same commands before. */
export async function gate(bench: Bench, order: GateOrder): Promise<Gate & { remembered: boolean }> {
  const { host, project, step } = bench;
  const [charter, tree] = await Promise.all([charterAt(project, order.base), project.mirror.treeOf(order.commit)]);
  const commands = [...charter.gate, ...order.checks];
  const memo = `gate-${digest([step.project, tree, charter.setup, commands, charter.stopHooks], 32)}`;
  const known = order.unremembered ? null : await host.desks.notes.get<Gate>(memo);
  if (known && !(known.failure && order.again)) {
    bench.log.line(`This tree is known to be ${known.failure ? 'red' : 'green'}.`);
    return { ...known, remembered: true };
  }

  const failure = await inGateCheckout(bench, order, charter, async (place) => {
    return (await runAll(bench, place, commands, 'step')) ?? (await runStopHooks(bench, place, charter.stopHooks));
  });
  const all = [...commands, ...charter.stopHooks.map(({ command }) => command)];
  const result = { tree, commands: all, failure, flaky: Boolean(known && !failure), log: step.log };
  if (!order.unremembered) await host.desks.notes.set(memo, result);
  return { ...result, remembered: false };
}

/** The acceptance checks that pass without the change, and so prove nothing about it. `commit` may add their files. */
export async function passingOnBase(bench: Bench, order: Omit<GateOrder, 'rank'>): Promise<string[]> {
  const { checks } = order;
  if (checks.length === 0) return [];
  bench.log.line('First the acceptance checks run on the base, where they should fail.');
  const { failures } = await runEach(bench, { ...order, rank: bench.step.priority });
  bench.log.line('Now the change.');
  return checks.filter((_, place) => failures[place] === null);
}

/** Runs every check without the gate, whatever became of the one before. None runs when set-up fails. */
export async function runEach(
  bench: Bench,
  order: GateOrder,
): Promise<{ setUp: Failure | null; failures: (Failure | null)[] }> {
  const failures: (Failure | null)[] = [];
  const setUp = await inGateCheckout(bench, order, await charterAt(bench.project, order.base), async (place) => {
    for (const check of order.checks) failures.push(await runAll(bench, place, [check], 'step'));
    return null;
  });
  return { setUp, failures };
}

export async function inGateCheckout(
  bench: Bench,
  order: GateOrder,
  charter: Charter,
  job: (place: Place) => Promise<Failure | null>,
): Promise<Failure | null> {
  await giveRoom(bench, bench.host.slots.gates);
  return inSlot(bench, bench.host.slots.gates, order.rank, async () => {
    const strays = groupOf(bench, 'step');
    await strays.end();
    await makeRoom(bench);
    const place = await placeFor(bench, 'gate');
    try {
      if (order.setUpOn && charter.setup.length > 0) {
        await resetTo(bench, place, order.setUpOn, order.base);
        const failure = await ensureSetUp(bench, place, charter, { commit: order.setUpOn, base: order.base });
        if (failure) return failure;
      }
      await resetTo(bench, place, order.commit, order.base);
      return (await ensureSetUp(bench, place, charter, order)) ?? (await job(place));
    } finally {
      await strays.end();
    }
  });
}

/** Claude Code ignores a Stop hook's block when a turn ends with structured output, so the gate asks them itself. */
async function runStopHooks(bench: Bench, place: Place, hooks: StopHook[]): Promise<Failure | null> {
  const { dir } = place.checkout;
  const hooked = { ...place, env: { ...place.env, CLAUDE_PROJECT_DIR: dir } };
  const event = { session_id: bench.step.life, transcript_path: '/dev/null', cwd: dir, hook_event_name: 'Stop' };
  const stdin = JSON.stringify({ ...event, stop_hook_active: true });

  for (const { command, timeout = HOOK_TIMEOUT } of hooks) {
    const result = await run(bench, hooked, { command, stdin, group: 'step', timeout: timeout * 1000 });
    if (result.kind === 'timedOut') throw new Error(`The Stop hook ${code(command)} gave no answer in ${timeout} s.`);
    const block = result.code === 0 && Block.safeParse(jsonIn(result.stdout)).data;
    if (result.code === 2 || block)
      return { name: command, tail: (block && bench.host.mask(block.reason ?? '')) || result.tail };
  }
  return null;
}

function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}
