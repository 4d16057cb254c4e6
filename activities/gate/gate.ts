import type { Failure, Gate } from '../../domain/card/work.ts';
import { type Outputs, outputsOf } from '../../domain/evidence/outputs.ts';
import type { Charter } from '../../domain/gate/charter.ts';
import { failureExcerpt } from '../../domain/gate/failure-lines.ts';
import type { Failing } from '../../domain/gate/red-base.ts';
import { hashOf } from '../../domain/hash.ts';
import { say } from '../../domain/text/asks.ts';
import { type CardCheckout, checkoutFor, runAll } from '../workspace/checkouts.ts';
import { charterAt, groupOf, type LocalContext } from '../workspace/context.ts';
import { imageKey, imageOf } from '../workspace/image.ts';
import { identifyServices } from '../workspace/services.ts';
import { type Revision, setUpFresh, tearDownCheckout, withholdsSecrets } from '../workspace/set-up.ts';
import { inSlotGivingRoom, makeRoom } from '../workspace/sweep.ts';
import { runStopHook } from './stop-hooks.ts';

/** One run of set-up and the gate in a fresh clone. */
interface Run extends Pick<Gate, 'failure' | 'inSetUp' | 'outputs' | 'took'> {
  /** The tracked files that it changed, each with the command that did so first. */
  rewritten: { path: string; by: string }[];
}

export type Remembered = Gate & Run & Failing;

export interface GateOrder extends Revision {
  /** The contract's acceptance checks. */
  checks: string[];
  /** Lower goes first when slots are short. */
  rank: number;
  /** Whether to run it although this is remembered of the tree. */
  rerun?(known: Remembered): boolean;
  /** If it is remembered as red, so was its base, and a green run now is no sign of flakiness. */
  excused?: boolean;
  /** Believe a red run, with no second. */
  once?: boolean;
  /** Run it whatever is remembered, and remember nothing of it. */
  unremembered?: boolean;
}

export const alone = (commit: string): GateOrder => ({ commit, base: commit, checks: [], rank: 0 });
export const isRed = ({ failure }: Gate): boolean => failure !== null;

/** Gates a commit, unless the same tree has met the same commands before. */
export async function gate(context: LocalContext, order: GateOrder): Promise<Gate & { remembered: boolean }> {
  const { rewritten, since: _, at: __, ...result } = await recallOrRun(context, order);
  return { ...result, failure: result.failure ?? (await rewriteFailure(context, order, rewritten)) };
}

/** A gate that mends files has passed another tree than the one that would land. */
async function rewriteFailure(
  context: LocalContext,
  { commit, base, rank }: GateOrder,
  rewritten: Run['rewritten'],
): Promise<Failure | null> {
  if (rewritten.length === 0 || commit === base) return null;
  const changed = new Set((await context.project.mirror.changes(base, commit)).map(({ path }) => path));
  let blamed = rewritten.filter(({ path }) => changed.has(path));
  if (blamed.length === 0) {
    // What is rewritten without the change too, such as a dated build, is not the card's to mend.
    const usual = new Set((await recallOrRun(context, { ...alone(base), rank })).rewritten.map(({ path }) => path));
    blamed = rewritten.filter(({ path }) => !usual.has(path));
  }
  const [first] = blamed;
  return first ? { name: first.by, tail: say.rewrites(blamed.map(({ path }) => path)) } : null;
}

async function recallOrRun(context: LocalContext, order: GateOrder): Promise<Remembered & { remembered: boolean }> {
  const { host, project, step } = context;
  const [charter, tree] = await Promise.all([charterAt(project, order.base), project.mirror.treeOf(order.commit)]);
  const withheld = await withholdsSecrets(context, charter, order);
  const commands = [
    ...charter.gate,
    ...order.checks,
    ...charter.preCommit,
    ...charter.stopHooks.map(({ command }) => command),
  ];
  const { image, failure } = await imageOf(context, charter);
  if (failure) {
    const [at, log] = [Date.now(), step.log];
    return {
      failure,
      inSetUp: true,
      tree,
      commands,
      flaky: false,
      rewritten: [],
      log,
      since: at,
      at,
      remembered: false,
    };
  }
  const running = await identifyServices(context, charter.services);
  const services = Object.entries(charter.services).map(([name, service]) => [name, service, running[name]]);
  const key = [step.project, tree, charter.setup, commands, project.env, project.limits, withheld];
  const memo = `gate-${hashOf([...key, ...imageKey({ image }), ...services], 32)}`;
  const known = order.unremembered ? null : await host.workspaces.notes.get<Remembered>(memo);
  if (known && !order.rerun?.(known)) {
    context.log.line(`This tree is known to be ${known.failure ? 'red' : 'green'}.`);
    return { ...known, remembered: true };
  }

  const first = await runOnce(context, order, charter);
  const confirms = first.failure && !order.once && !known?.failure && !(first.inSetUp && withheld);
  // In a fresh clone too, or what the first run left behind could pass the second.
  if (confirms) context.log.line('The gate failed. Running it once more, in case it is flaky.');
  const last = confirms ? await runOnce(context, order, charter) : first;
  const earlier = first.failure ?? (order.excused ? null : known?.failure);
  // A registry that was away for a moment says nothing about the tests.
  const flaky = Boolean(!last.failure && earlier && !first.inSetUp);
  const at = Date.now();
  const result: Remembered = {
    ...last,
    tree,
    commands,
    ...(image && { image: { name: image.name, digest: image.digest } }),
    flaky,
    ...(flaky && earlier && { flakyFailure: { ...earlier, tail: failureExcerpt(earlier.tail, 2000) } }),
    ...(last.inSetUp && withheld && { lackedSecrets: true }),
    log: step.log,
    since: known?.failure ? known.since : at,
    at,
  };
  // Set-up depends on registries and the host, so its failure is no fact about the tree.
  if (!order.unremembered && !last.inSetUp) await host.workspaces.notes.set(memo, result);
  return { ...result, remembered: false };
}

async function runOnce(context: LocalContext, order: GateOrder, charter: Charter): Promise<Run> {
  const rewritten = new Map<string, string>();
  const printed: [string, string][] = [];
  let failure: Failure | null = null;
  let took = 0;
  const setUp = await inGateCheckout(context, order, charter, async (checkout, began) => {
    async function noteRewrites(by: string): Promise<void> {
      for (const path of await checkout.git.modified()) if (!rewritten.has(path)) rewritten.set(path, by);
    }
    if (charter.setup.length > 0) await noteRewrites(charter.setup.join(' && '));
    const plain = (command: string) => () =>
      runAll(
        context,
        checkout,
        [command],
        'step',
        (output) => order.checks.includes(command) && printed.push([command, output]),
      );
    const steps = [
      ...[...charter.gate, ...order.checks].map((command) => [command, plain(command)] as const),
      ...charter.preCommit.map((command) => [command, () => runStaged(context, checkout, command, order)] as const),
      ...charter.stopHooks.map((hook) => [hook.command, () => runStopHook(context, checkout, hook, order)] as const),
    ];
    for (const [name, run] of steps) {
      failure = await run();
      if (failure) return;
      await noteRewrites(name);
    }
    took = Date.now() - began;
    if (order.commit === order.base && order.checks.length === 0) {
      await context.project.packages.keep({ tmp: checkout.tmp, base: order.base });
    }
  });
  const paths = [...rewritten].map(([path, by]) => ({ path, by }));
  return setUp
    ? { failure: setUp, inSetUp: true, rewritten: [] }
    : { failure, rewritten: paths, outputs: outputsOf(printed), took };
}

/** A pre-commit hook looks at what is staged, so the change becomes that for as long as it runs. */
function runStaged(
  context: LocalContext,
  checkout: CardCheckout,
  command: string,
  at: Revision,
): Promise<Failure | null> {
  const headAt = (commit: string): string => `git reset --quiet --soft ${commit}`;
  return runAll(context, checkout, [headAt(at.base), command, headAt(at.commit)], 'step');
}

/** Runs acceptance checks without the change. Those that pass prove nothing about it. `commit` may add their files. */
export async function tryOnBase(
  context: LocalContext,
  order: Omit<GateOrder, 'rank'>,
): Promise<{ passing: string[]; failures: Outputs }> {
  const { checks } = order;
  if (checks.length === 0) return { passing: [], failures: {} };
  context.log.line('First the acceptance checks run on the base, where those of new behaviour should fail.');
  const { failures } = await runEach(context, { ...order, rank: context.step.priority });
  context.log.line('Running the gate on the change.');
  return {
    passing: checks.filter((_, index) => failures[index] === null),
    failures: outputsOf(failures.flatMap((failure) => (failure ? [[failure.name, failure.tail]] : []))),
  };
}

/** Runs every check without the gate, whatever became of the one before. None runs when set-up fails. */
export async function runEach(
  context: LocalContext,
  order: GateOrder & { keepPackages?: boolean },
): Promise<{ setUp: Failure | null; failures: (Failure | null)[] }> {
  const failures: (Failure | null)[] = [];
  const setUp = await inGateCheckout(context, order, await charterAt(context.project, order.base), async (checkout) => {
    for (const check of order.checks) failures.push(await runAll(context, checkout, [check], 'step'));
    if (order.keepPackages) await context.project.packages.keep({ tmp: checkout.tmp, base: order.base });
  });
  return { setUp, failures };
}

/** Does the job in a fresh clone that has been set up, and removes that. Gives set-up's failure. */
export async function inGateCheckout(
  context: LocalContext,
  order: GateOrder,
  charter: Charter,
  job: (checkout: CardCheckout, began: number) => Promise<void>,
): Promise<Failure | null> {
  return inSlotGivingRoom(context, 'gate', order.rank, async () => {
    const began = Date.now();
    const strays = groupOf(context, 'step');
    await strays.end();
    await makeRoom(context);
    const checkout = await checkoutFor(context, 'gate');
    // A killed host may have left the last one.
    await tearDownCheckout(context, checkout);
    try {
      const failure = await setUpFresh(context, checkout, charter, order);
      if (!failure) await job(checkout, began);
      return failure;
    } finally {
      await strays.end();
      await tearDownCheckout(context, checkout);
    }
  });
}
