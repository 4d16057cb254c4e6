// A card that the factory files shows the factory's own account in its tracker. Who asked for it is kept here.
import type { Policy } from '../policy.ts';
import { type Artifacts, readJson } from '../ports/artifacts.ts';
import type { WorkflowGateway } from '../ports/gateway.ts';
import { type CardId, slugOf } from '../work-item/names.ts';
import type { CardStart } from '../work-item/state.ts';

/** They may not approve it, or another project goes by their rights. */
const matters = ({ access, planIn }: Policy): boolean => access?.selfApproval === false || planIn !== undefined;

/** Adds to a card's requesters, and gives them all. They outlast its workflow, and a start that fails. */
export async function noteRequesters(
  artifacts: Artifacts,
  card: CardId,
  policy: Policy,
  accounts: string[],
): Promise<string[]> {
  if (!matters(policy)) return accounts;
  const ref = `requesters/${slugOf(card)}.json`;
  const known = (await readJson<string[]>(artifacts, ref)) ?? [];
  const all = [...new Set([...known, ...accounts])];
  if (all.length > known.length) await artifacts.put(ref, JSON.stringify(all));
  return all;
}

/** Starts a card that knows all who asked for it. */
export async function startRequested(
  { gateway, artifacts }: { gateway: Pick<WorkflowGateway, 'start' | 'inform'>; artifacts: Artifacts },
  start: CardStart,
): Promise<void> {
  const { project, key, settings, requesters: given = [] } = start;
  const requesters = await noteRequesters(artifacts, start, settings.policy, given);
  await gateway.start({ ...start, requesters });
  // The project's poll may have seen the card first, and started it before they were noted.
  if (given.length > 0 && matters(settings.policy)) {
    await gateway.inform({ project, key }, [{ kind: 'requested', requesters }]);
  }
}
