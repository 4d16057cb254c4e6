// Which merges have been reverted since, with git or by a card.
import { readRecords } from '../../domain/overview/records.ts';
import type { FindRevertsStep } from '../../domain/steps.ts';
import { isReverted, mergedReverts } from '../../domain/work-item/undoing.ts';
import type { StepContext } from '../workspace/context.ts';

export async function findReverts({ host }: StepContext, { merges }: FindRevertsStep): Promise<string[]> {
  const reverted: string[] = [];
  for (const name of new Set(merges.map(({ project }) => project))) {
    const { mirror, codeHost } = host.project(name);
    const { tip } = await mirror.fetchBase();
    const own = merges.filter(({ project }) => project === name);
    const reverts = mergedReverts(await readRecords(host.artifacts, name));

    async function inGit(commit: string): Promise<boolean> {
      const key = [...own, ...reverts].find((merge) => merge.commit === commit)?.key;
      const landings = await mirror.landings(tip, (codeHost.pullRequests && key) || null);
      return landings.some((landing) => landing.commit === commit && landing.reverted);
    }
    for (const { commit } of own) if (await isReverted(commit, reverts, inGit)) reverted.push(commit);
  }
  return reverted;
}
