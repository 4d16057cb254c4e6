// Which merges have been reverted since, with git or by a card.
import { readRecords } from '../../domain/overview/records.ts';
import type { FindRevertsStep } from '../../domain/steps.ts';
import { mergedReverts } from '../../domain/work-item/undoing.ts';
import type { Host, StepContext } from '../workspace/context.ts';

type Merge = { key: string; commit: string };

export async function findReverts({ host }: StepContext, { merges }: FindRevertsStep): Promise<string[]> {
  const reverted: string[] = [];
  for (const name of new Set(merges.map(({ project }) => project))) {
    const isReverted = await revertsIn(host, name);
    for (const merge of merges) if (merge.project === name && (await isReverted(merge))) reverted.push(merge.commit);
  }
  return reverted;
}

async function revertsIn(host: Host, project: string): Promise<(merge: Merge) => Promise<boolean>> {
  const { mirror, codeHost } = host.project(project);
  const { tip } = await mirror.fetchBase();
  // A person who squashes a revert's pull request may leave no word in git of what it undoes.
  const cards = mergedReverts(await readRecords(host.artifacts, project));
  return async function isReverted({ key, commit }): Promise<boolean> {
    const reverts = cards.filter(({ undoes }) => commit.startsWith(undoes));
    if (reverts.length > 0) return (await Promise.all(reverts.map(isReverted))).includes(false);
    const landings = await mirror.landings(tip, codeHost.pullRequests ? key : null);
    return landings.some((landing) => landing.commit === commit && landing.reverted);
  };
}
