import { setTimeout as sleep } from 'node:timers/promises';
import { isRunning, listProcesses, type ProcessId, type RunningProcess } from './process-table.ts';

const PATIENCE = 30_000;

/** Kills the `recorded` processes, those with `marker` in their environment, and all that they started. */
export async function endMembers(recorded: ProcessId[], marker?: string): Promise<void> {
  const members = stopMembers(recorded, marker);
  const refused = members.filter(({ pid }) => !signal(pid, 'SIGKILL'));
  if (refused.length > 0) throw survivors(refused, 'runs as another user');

  const deadline = Date.now() + PATIENCE;
  for (let left = members.filter(isRunning); left.length > 0; left = left.filter(isRunning)) {
    if (Date.now() > deadline) throw survivors(left, 'outlived SIGKILL, perhaps on a stuck disk');
    await sleep(1);
  }
}

/** All are stopped before any is killed: a parent's death would cut the trail to a child that it has just started. */
function stopMembers(recorded: ProcessId[], marker?: string): ProcessId[] {
  const members = new Map<number, ProcessId>();
  for (;;) {
    const all = withDescendants([...recorded, ...members.values()], listProcesses(), marker);
    const found = all.filter(({ pid }) => !members.has(pid));
    for (const member of found) members.set(member.pid, member);
    const stopped = found.filter(({ pid }) => signal(pid, 'SIGSTOP'));
    if (stopped.length === 0) return [...members.values()];
  }
}

/** Those of `processes` that are recorded or carry the marker, and all that they started. */
export function withDescendants(recorded: ProcessId[], processes: RunningProcess[], marker?: string): RunningProcess[] {
  const table = new Map(processes.map((running) => [running.pid, running]));
  // A dead leader still names its process group, unless its pid has gone to somebody else.
  const ours = new Set(
    recorded.filter(({ pid, start }) => (table.get(pid)?.start ?? start) === start).map(({ pid }) => pid),
  );
  // This process and its ancestors carry the marker when a member started them.
  for (let pid = process.pid, own = table.get(pid); own; pid = own.parent, own = table.get(pid)) {
    table.delete(pid);
    for (const kin of [pid, ...own.leaders]) ours.delete(kin);
  }

  const others = [...table.values()];
  for (const running of others) if (marker && running.environmentHolds(marker)) ours.add(running.pid);
  for (let known = 0; known < ours.size; ) {
    known = ours.size;
    for (const { pid, parent, leaders } of others) if ([parent, ...leaders].some((kin) => ours.has(kin))) ours.add(pid);
  }
  return others.filter(({ pid }) => ours.has(pid));
}

/** False when we may not signal it. */
function signal(pid: number, name: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, name);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

function survivors(left: ProcessId[], why: string): Error {
  const pids = left.map(({ pid }) => pid).join(' ');
  return new Error(`Could not end process ${pids}, which ${why}. End it with \`sudo kill -9 ${pids}\`.`);
}
