// The cards of a restored factory believe that their tracker and chat show what they did at the backup.
import { existsSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { runJobs } from '../activities/tracker/control.ts';
import type { WorkflowGateway } from '../domain/ports/gateway.ts';
import type { Wiring } from './projects.ts';

const markIn = (stateDir: string): string => join(stateDir, 'restored');

export const noteRestore = (stateDir: string): Promise<void> => writeFile(markIn(stateDir), '');

/** At the first start after a restore, has each open card write its status again. */
export async function announceRestore({ config, projects }: Wiring, gateway: WorkflowGateway): Promise<void> {
  if (!existsSync(markIn(config.stateDir))) return;
  const cards = (await Promise.all(projects.map(({ name }) => gateway.running(name)))).flat();
  const event = { kind: 'restored', at: Date.now() } as const;
  await runJobs(cards.map((card) => () => gateway.inform(card.view, [event])));
  await rm(markIn(config.stateDir));
}
