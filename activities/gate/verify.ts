import { checksOf } from '../../domain/card/contract.ts';
import { type Gate, pathsOf, type Work } from '../../domain/card/work.ts';
import { outputName } from '../../domain/evidence/outputs.ts';
import { IMAGE_FAILURE, isDue, redBaseOf } from '../../domain/gate/red-base.ts';
import type { RedBase } from '../../domain/policy.ts';
import type { Verified, VerifyResult, VerifyStep } from '../../domain/steps.ts';
import { pathList } from '../../domain/text/markdown.ts';
import { takePictures } from '../evidence/pictures.ts';
import { charterAt, type StepContext } from '../workspace/context.ts';
import { catchUp } from './catch-up.ts';
import { checkedMessage } from './commit-checks.ts';
import { thawedPaths } from './frozen.ts';
import { alone, gate, isRed, type Remembered, runEach, tryOnBase } from './gate.ts';
import { overviewOf, scopeBreach, storePatch } from './inspect.ts';

/** Takes in a person's pushes and the base, checks the scope, and runs the gate. */
export async function verify(context: StepContext, step: VerifyStep): Promise<VerifyResult> {
  const caughtUp = await catchUp(context, step);
  if (caughtUp.kind !== 'current') return caughtUp;
  return { ...(await check(context, step, caughtUp.work)), seen: caughtUp.seen };
}

async function check(context: StepContext, step: VerifyStep, work: Work): Promise<Verified> {
  const { project } = context;
  const { base, head } = work;
  const files = await project.mirror.changes(base, head);
  if (files.length === 0) return { kind: 'empty', work };
  const breach = await scopeBreach(project, step.contract, base, files);
  if (breach) {
    await storePatch(context, work);
    return { kind: 'outOfScope', work, text: breach };
  }

  const thawed = await thawedPaths(project, step.frozen, head, files);
  if (thawed.length > 0) return { kind: 'thawed', work, text: `Frozen files have changed: ${pathList(thawed)}.` };

  const checks = checksOf(step.contract);
  // The frozen tests were tried on the base when they were written.
  const untried = checks.filter((check) => check !== project.frozenTests?.command);
  const onBase = step.tryChecksOnBase ? await tryOnBase(context, { commit: base, base, checks: untried }) : null;
  const passOnBase = onBase?.passing ?? null;
  const frozen = step.frozen && project.frozenTests && { [outputName(project.frozenTests.command)]: '' };
  const failOnBase = { ...frozen, ...onBase?.failures };
  const startedAt = Date.now();
  const { priority: rank, excused, again } = step;
  const order = { commit: head, base, checks, rank, excused, ...(again && { rerun: isRed }) };
  const { remembered: _, ...gated } = await gate(context, order);
  const redBase = await sameOnBase(context, base, gated, startedAt);
  const overview = await overviewOf(context, work, files);
  const worded = gated.failure ? null : await checkedMessage(context, step, work, pathsOf(files));
  const result = {
    ...gated,
    failure: gated.failure ?? worded?.failure ?? null,
    ...(redBase && { onBaseToo: true as const }),
  };
  const pictures = result.failure ? null : await takePictures(context, work);
  return {
    kind: 'gated',
    work,
    gate: result,
    passOnBase,
    failOnBase,
    redBase,
    overview,
    pictures,
    message: worded?.message,
  };
}

/** Before a repair is paid for: whether the base fails at the same command, without the change. */
async function sameOnBase(context: StepContext, base: string, gated: Gate, since: number): Promise<RedBase | null> {
  const { project, step } = context;
  const name = gated.failure?.name;
  if (name === undefined || gated.lackedSecrets) return null;
  if (name === IMAGE_FAILURE) return redBaseOf(base, gated);
  const { setup, gate: commands, preCommit, stopHooks } = await charterAt(project, base);
  if (![...setup, ...commands, ...preCommit, ...stopHooks.map(({ command }) => command)].includes(name)) return null;

  context.log.line('Running the gate on the base, without the change.');
  // A base that was green may have gone red since, with an outage or the date.
  const rerun = (known: Remembered): boolean =>
    isRed(known) ? isDue(known, project.policy, Date.now()) : known.at < since;
  const onBase = await gate(context, { ...alone(base), rank: step.priority, rerun });
  if (onBase.failure?.name === name) return redBaseOf(base, onBase);
  // The base may not have come that far.
  const upToIt = commands.slice(0, commands.indexOf(name) + 1);
  if (!onBase.failure || !upToIt.includes(onBase.failure.name)) return null;
  const { failures } = await runEach(context, { ...alone(base), checks: upToIt, rank: step.priority });
  return redBaseOf(base, { failure: failures.at(-1) ?? null });
}
