// What a host has of its machine: folders, processes, slots and room.
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import type { Machine } from '../activities/workspace/context.ts';
import { Room } from '../activities/workspace/room.ts';
import { Slots } from '../activities/workspace/slots.ts';
import { nearlyFullDisk } from '../adapters/local/disk/space.ts';
import { createWorkspaces } from '../adapters/local/disk/workspaces.ts';
import { freeMemory, hostMemory, memoryForSteps } from '../adapters/local/shell/memory.ts';
import { createProcesses } from '../adapters/local/shell/processes.ts';
import type { Wiring } from './projects.ts';

const GIT_SLOTS = 8;
const GB = 2 ** 30;

/** A turn mostly waits for its model, and a gate keeps CPUs busy. */
export function slotCounts(
  given: { agents?: number; gates?: number },
  { cpus, memory } = { cpus: availableParallelism(), memory: hostMemory() },
): { agents: number; gates: number } {
  const least = (...counts: number[]): number => Math.max(1, Math.round(Math.min(...counts)));
  return {
    agents: given.agents ?? least(Math.max(4, cpus), memory / (2 * GB), 16),
    gates: given.gates ?? least(Math.max(2, cpus / 2), memory / (4 * GB), 8),
  };
}

/** The checkouts, processes and slots that are kept in `dir`. Only one process may use that at a time. */
export function machineIn(dir: string, { config, artifacts, mask }: Wiring, project: Machine['project']): Machine {
  const { agents, gates } = slotCounts(config.host);
  const slots = { agent: new Slots(agents), gate: new Slots(gates), git: new Slots(GIT_SLOTS), steward: new Slots(1) };
  const workspaces = createWorkspaces(dir);
  const capacity = {
    memory: memoryForSteps(),
    cpus: availableParallelism(),
    freeMemory,
    diskIsNearlyFull: () => nearlyFullDisk(config) !== null,
  };
  return {
    project,
    workspaces,
    processes: createProcesses(join(dir, 'processes')),
    artifacts,
    mask,
    slots,
    // A job in a spare gate slot has to hear of both.
    room: new Room(capacity, workspaces.notes, () => slots.gate.changes.emit('change')),
    workspaceLocks: new Map(),
    worktrees: config.host.worktrees,
  };
}
