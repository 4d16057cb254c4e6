// Tries the repository's hooks on the base, since one that cannot run there would hold every card.

import { treeAt } from '../../activities/gate/check-changes.ts';
import { checkMessage, sampleMessage } from '../../activities/gate/commit-checks.ts';
import { alone, runEach } from '../../activities/gate/gate.ts';
import { charterAt, type LocalContext } from '../../activities/workspace/context.ts';
import type { Failure } from '../../domain/card/work.ts';
import { type Conventions, repeatsGate } from '../../domain/detect/conventions.ts';
import { type LeftOut, leftOutFor } from './choose-gate.ts';

export interface TriedConventions {
  keys: Conventions;
  /** A command of each hook that no command could run. */
  leftOut: LeftOut[];
}

export const untriedConventions = ({ commit, signOff }: Conventions): TriedConventions => ({
  keys: { commit, signOff },
  leftOut: [],
});

/** Of the ways to run one hook, one that was found and failed says more than one that is not installed. */
function mostTelling(failures: (Failure | null)[]): LeftOut[] {
  const failure = failures.find((each) => each && !/: (command )?not found$/m.test(each.tail)) ?? failures[0];
  return failure ? [leftOutFor(failure)] : [];
}

export async function tryConventions(
  context: LocalContext,
  base: string,
  found: Conventions,
): Promise<TriedConventions> {
  const { commit, signOff, commitCheck = [] } = found;
  const charter = { ...(await charterAt(context.project, base)), commit, signOff: Boolean(signOff) };
  const [likeliest] = found.preCommit ?? [];
  const isNew = likeliest && !(await repeatsGate(await treeAt(context.project.mirror, base), likeliest, charter.gate));
  const preCommit = (isNew && found.preCommit) || [];
  const { failures } =
    preCommit.length > 0 ? await runEach(context, { ...alone(base), checks: preCommit }) : { failures: [] };
  const staged = preCommit.find((_, index) => failures[index] === null);
  let checking: string | undefined;
  const refusals: Failure[] = [];
  for (const check of commitCheck) {
    const tried = { ...charter, commitCheck: [check] };
    const refusal = await checkMessage(context, tried, base, sampleMessage(context.project, tried));
    if (!refusal) {
      checking = check;
      break;
    }
    refusals.push(refusal);
  }
  return {
    keys: { commit, signOff, commitCheck: checking ? [checking] : undefined, preCommit: staged ? [staged] : undefined },
    leftOut: [staged ? [] : failures, checking ? [] : refusals].flatMap(mostTelling),
  };
}
