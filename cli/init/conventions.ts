// Tries the repository's hooks on the base, since one that cannot run there would hold every card.

import { treeAt } from '../../activities/gate/check-changes.ts';
import { checkMessage, sampleMessage } from '../../activities/gate/commit-checks.ts';
import { alone, runEach } from '../../activities/gate/gate.ts';
import { charterAt, type LocalContext } from '../../activities/workspace/context.ts';
import { type Conventions, repeatsGate } from '../../domain/detect/conventions.ts';

export interface TriedConventions {
  keys: Conventions;
  /** The likeliest command of each hook that no command could run. */
  leftOut: string[];
}

export const untriedConventions = ({ commit, signOff }: Conventions): TriedConventions => ({
  keys: { commit, signOff },
  leftOut: [],
});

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
  for (const check of commitCheck) {
    const tried = { ...charter, commitCheck: [check] };
    if (!checking && !(await checkMessage(context, tried, base, sampleMessage(context.project, tried))))
      checking = check;
  }
  return {
    keys: { commit, signOff, commitCheck: checking ? [checking] : undefined, preCommit: staged ? [staged] : undefined },
    leftOut: [...(staged ? [] : preCommit.slice(0, 1)), ...(checking ? [] : commitCheck.slice(0, 1))],
  };
}
