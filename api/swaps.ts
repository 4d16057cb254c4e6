import { nameOf } from '../domain/access/identity.ts';
import { NotFoundError } from '../domain/faults.ts';
import type { Settings, Swap } from '../domain/policy.ts';
import type { JidokaClient } from './client.ts';

export async function settingsByProject(client: JidokaClient, only?: string): Promise<[project: string, Settings][]> {
  return Promise.all(client.chosen(only).map(async ({ name }) => [name, await client.settings(name)]));
}

/** Gives the reviewer its seat back. `key` is the card that offered the swap. */
export async function undoSwap(
  client: JidokaClient,
  { key, project }: { key: string; project?: string },
): Promise<Swap> {
  const found = (await settingsByProject(client, project)).flatMap(([name, { swaps = [] }]) => {
    const swap = swaps.findLast((each) => each.key === key);
    return swap ? { name, swap } : [];
  });
  const [first, second] = found;
  if (!first)
    throw new NotFoundError(`No card ${key} has swapped two reviewers. \`jidoka calibration\` lists the swaps.`);
  const { name } = client.project(second ? project : first.name);
  client.require('operate', name);
  const undone = { undone: { by: nameOf(client.sender), at: Date.now() }, ...first.swap };
  await client.gateway.swap(name, undone);
  return undone;
}
