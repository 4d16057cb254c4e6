// Looking at the base branch itself.

import type { Failure } from '../../domain/card/work.ts';
import { PermanentError } from '../../domain/faults.ts';
import { failureExcerpt, lacksProgram } from '../../domain/gate/failure-lines.ts';
import { isDue, redBaseOf } from '../../domain/gate/red-base.ts';
import { tail } from '../../domain/limits.ts';
import { readRecordOrNull } from '../../domain/overview/records.ts';
import type { RedBase } from '../../domain/policy.ts';
import type { Grade } from '../../domain/schemas/outputs.ts';
import type { ProveResult, ProveStep } from '../../domain/steps.ts';
import { code } from '../../domain/text/markdown.ts';
import type { BaseHealth } from '../../domain/upkeep/signals.ts';
import type { LastRound } from '../../domain/upkeep/state.ts';
import { mergeOf } from '../../domain/work-item/state.ts';
import { run } from '../workspace/checkouts.ts';
import { charterAt, type StepContext } from '../workspace/context.ts';
import { asSetUpFailure } from '../workspace/service-faults.ts';
import { unlessJustFailed } from '../workspace/set-up.ts';
import { alone, type GateOrder, gate, inGateCheckout, isRed, runEach } from './gate.ts';

/** How far back the first bad commit is looked for. */
const HISTORY = 256;

export const gateAlone = async (
  context: StepContext,
  commit: string,
  order?: Partial<GateOrder>,
): Promise<RedBase | null> => redBaseOf(commit, await gate(context, { ...alone(commit), ...order }));

/** Looks whether a red base has been mended, by a commit or outside. Cards that wait for set-up need no more than that. */
export async function recheckBase(context: StepContext, { inSetUp }: RedBase): Promise<RedBase | null> {
  const { project } = context;
  const { tip } = await project.mirror.fetchBase();
  if (!inSetUp)
    return gateAlone(context, tip, { rerun: (known) => isRed(known) && isDue(known, project.policy, Date.now()) });
  return brokenSetUp(context, tip);
}

/** The base, where set-up fails on it. */
export async function brokenSetUp(context: StepContext, base: string): Promise<RedBase | null> {
  const charter = await charterAt(context.project, base);
  const failure = await unlessJustFailed(context, { base, retry: false }, () =>
    inGateCheckout(context, alone(base), charter, async () => {}).catch(asSetUpFailure),
  );
  return redBaseOf(base, { failure, inSetUp: true });
}

/** Null when it is the same red commit as last time. */
export async function examineBase(
  context: StepContext,
  { lastGreen, red, suspect }: LastRound,
): Promise<BaseHealth | null> {
  const { mirror } = context.project;
  const { tip } = await mirror.fetchBase();
  const green = { kind: 'green', commit: tip, flaky: false } as const;
  const commits = await mirror.firstParents(tip, HISTORY);
  if (!suspect && (await landedGreen(context, tip))) return green;
  const first = await gate(context, { ...alone(tip), once: true });
  const suspected = redBaseOf(tip, first);
  if (!suspected) return green;
  if (tip === red?.redBase.commit) return null;

  const known = lastGreen ? commits.indexOf(lastGreen) : -1;
  const redNow = lastGreen && known >= 0 && (await gateAlone(context, lastGreen, { once: true, unremembered: true }));
  if (redNow) return { kind: 'environment', redBase: suspected };
  // The tip goes last, or an outage that ended in between would be blamed on a commit.
  const redBase = await gateAlone(context, tip, { once: true, rerun: isRed });
  if (!redBase) return { ...green, flaky: !first.remembered };
  return { kind: 'red', redBase, cause: await firstBad(context, commits, known) };
}

/** What the factory landed itself was gated on its way in. Its trailers do not tell, since a cherry-pick has them too. */
async function landedGreen({ host, project }: StepContext, tip: string): Promise<boolean> {
  const landing = (await project.mirror.landings(tip, null)).find(({ commit }) => commit === tip);
  const record = landing && (await readRecordOrNull(host.artifacts, landing));
  const merge = record && mergeOf(record);
  return merge?.commit === tip && Boolean(merge.gate && !merge.gate.failure);
}

/** `commits` ends red, and is green at the index `known`. With none known, it steps back ever further to find one. */
async function firstBad(context: StepContext, commits: string[], known: number): Promise<string | null> {
  const isGreen = (index: number): Promise<boolean> =>
    gateAlone(context, commits[index] ?? '').then(
      (redBase) => !redBase,
      (error) => (error instanceof PermanentError ? false : Promise.reject(error)),
    );
  let [good, bad] = [known, commits.length - 1];
  for (let stride = 1; good < 0 && bad > 0; stride *= 2) {
    const index = Math.max(0, bad - stride);
    if (await isGreen(index)) good = index;
    else bad = index;
  }
  while (good >= 0 && bad - good > 1) {
    const middle = Math.floor((good + bad) / 2);
    if (await isGreen(middle)) good = middle;
    else bad = middle;
  }
  return good < 0 ? null : (commits[bad] ?? null);
}

/** Runs a routine's `when` on the base. It gives the command's output when there is work, and null when there is none. */
export async function lookForWork(
  context: StepContext,
  command: string,
  variables: Record<string, string>,
): Promise<string | null> {
  const { project, host } = context;
  const { tip } = await project.mirror.fetchBase();
  const { timeouts } = project.policy;
  const refuse = ({ name, tail: text }: Failure): never => {
    throw new PermanentError(`${code(name)} failed: ${tail(text, 400)}`);
  };
  let output: string | null = null;
  const setUp = await inGateCheckout(context, alone(tip), await charterAt(project, tip), async (checkout) => {
    const env = { ...checkout.env, ...variables };
    const result = await run(context, { ...checkout, env }, { command, group: 'step', timeout: timeouts.gate });
    if (result.kind === 'stopped') return refuse({ name: command, tail: result.tail });
    if (result.code > 1) refuse({ name: command, tail: `${result.tail}\nIt exited with code ${result.code}.` });
    if (result.code === 0) output = host.mask(result.stdout).trim();
  });
  return setUp ? refuse(setUp) : output;
}

/** Runs every requirement's command on the tip of the base, in a clean checkout. */
export async function prove(context: StepContext, { requirements, priority }: ProveStep): Promise<ProveResult> {
  const { branch, tip } = await context.project.mirror.fetchBase();
  const checked = requirements.flatMap(({ id, check }) => (check?.trim() ? { id, check } : []));
  const checks = checked.map(({ check }) => check);
  const { setUp, failures } = await runEach(context, { commit: tip, base: tip, checks, rank: priority });

  const grades = checked.map(({ id, check }, index): Grade => {
    const failure = setUp ?? failures[index];
    if (!failure) return { requirement: id, verdict: 'met', evidence: `$ ${check}\nIt exited with code 0.` };
    return {
      requirement: id,
      verdict: setUp || lacksProgram(check, failure.tail) ? 'unknown' : 'unmet',
      evidence: `$ ${failure.name}\n${failureExcerpt(failure.tail, 2000)}`,
    };
  });
  return { work: { base: tip, head: tip, change: tip, ref: `refs/heads/${branch}` }, grades };
}
