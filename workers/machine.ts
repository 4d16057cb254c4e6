import { join } from 'node:path';
import type { Machine } from '../activities/workspace/host.ts';
import { Slots } from '../activities/workspace/slots.ts';
import { createWorkspaces } from '../adapters/local/disk/workspaces.ts';
import { createProcesses } from '../adapters/local/shell/processes.ts';
import type { Wiring } from './projects.ts';

const GIT_SLOTS = 8;

/** The checkouts, processes and slots that are kept in `dir`. Only one process may use that at a time. */
export function machineIn(dir: string, { config, artifacts, mask }: Wiring, project: Machine['project']): Machine {
  return {
    project,
    workspaces: createWorkspaces(dir),
    processes: createProcesses(join(dir, 'processes')),
    artifacts,
    mask,
    slots: { agent: new Slots(config.host.agents), gate: new Slots(config.host.gates), git: new Slots(GIT_SLOTS) },
    workspaceLocks: new Map(),
    worktrees: config.host.worktrees,
  };
}
