import { tail } from '../../domain/limits.ts';
import type { Grade } from '../../domain/schemas/blueprint.ts';
import type { ProveResult, ProveStep } from '../../domain/steps.ts';
import type { StepContext } from '../workspace/context.ts';
import { runEach } from './gate.ts';

/** Runs every requirement's command on the tip of the base, in a clean checkout. */
export async function prove(context: StepContext, { requirements, priority }: ProveStep): Promise<ProveResult> {
  const { branch, tip } = await context.project.mirror.fetchBase();
  const checked = requirements.flatMap(({ id, check }) => (check?.trim() ? { id, check } : []));
  const checks = checked.map(({ check }) => check);
  const { setUp, failures } = await runEach(context, { commit: tip, base: tip, checks, rank: priority });

  const grades = checked.map(({ id, check }, place): Grade => {
    const failure = setUp ?? failures[place];
    if (!failure) return { requirement: id, verdict: 'met', evidence: `$ ${check}\nIt exited with code 0.` };
    return {
      requirement: id,
      verdict: setUp ? 'unknown' : 'unmet',
      evidence: `$ ${failure.name}\n${tail(failure.tail, 2000)}`,
    };
  });
  return { work: { base: tip, head: tip, change: tip, ref: `refs/heads/${branch}` }, grades };
}
