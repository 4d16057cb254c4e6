import { join } from 'node:path';
import PQueue from 'p-queue';
import type { Machine } from '../activities/workspace/host.ts';
import { createWorkspaces } from '../adapters/local/disk/workspaces.ts';
import { createProcesses } from '../adapters/local/shell/processes.ts';
import type { Wiring } from './projects.ts';

const GIT_SLOTS = 8;

/** The checkouts, processes and slots that are kept in `dir`. Only one process may use that at a time. */
export function machineIn(dir: string, { config, artifacts, mask }: Wiring, project: Machine['project']): Machine {
  const slots = (concurrency: number): PQueue => new PQueue({ concurrency });
  return {
    project,
    workspaces: createWorkspaces(dir),
    processes: createProcesses(join(dir, 'processes')),
    artifacts,
    mask,
    slots: { agents: slots(config.host.agents), gates: slots(config.host.gates), git: slots(GIT_SLOTS) },
    workspaceLocks: new Map(),
    worktrees: config.host.worktrees,
  };
}
