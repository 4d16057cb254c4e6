// Watches what a group's processes use, and says when they pass a limit.
import { writeFileSync } from 'node:fs';
import { setPriority } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Limits, Watch } from '../../../domain/ports/shell.ts';
import { sizeText } from '../../../domain/text/markdown.ts';
import { attempt } from '../../attempts.ts';
import { freeBytes, writtenSince } from '../disk/usage.ts';
import { type Cgroup, containerCgroup, createCgroup, ownParents } from './cgroups.ts';
import { pinning } from './cpus.ts';
import { withDescendants } from './members.ts';
import { MemoryGauge, memoryForSteps } from './memory.ts';
import { identify, listProcesses, type ProcessId, type RunningProcess } from './process-table.ts';

const TICK = 250;
const NICENESS = 5;

const over = (key: keyof Limits, used: string, limit: string): string =>
  `It was stopped when it had ${used}. The limit is ${limit}, and \`limits.${key}\` changes it.`;

/** So that the factory gets the CPU first, and the kernel ends this process first when memory runs out. Children inherit both. */
function lowerPriority(pid: number): void {
  attempt(() => setPriority(pid, NICENESS));
  attempt(() => writeFileSync(`/proc/${pid}/oom_score_adj`, '1000'));
}

interface LimitWatch extends Watch {
  /** Takes each process that is started for the group. */
  add(started: ProcessId): void;
  /** Takes a container's first process, and gives what looks at its cgroup now. */
  adopt(first: ProcessId): () => void;
}

/** The group's processes may write in `folders`. */
export function watchLimits(limits: Limits, folders: string[]): LimitWatch {
  const [breach, stopped] = [new AbortController(), new AbortController()];
  const [started, pin] = [[] as ProcessId[], pinning(limits.cpus)];
  const { memory = memoryForSteps(), processes } = limits;
  const parents = ownParents();
  const cgroup = parents && attempt(() => createCgroup(parents, { memory, processes }));
  const cgroups: Pick<Cgroup, 'breach'>[] = cgroup ? [cgroup] : [];
  const enforced = (): string | null => cgroups.map((each) => breachOf(each, memory, processes)).find(Boolean) ?? null;
  const gauge = new MemoryGauge(memory);
  const checks = [processCheck(limits), enforced, memoryCheck(gauge, memory), diskCheck(limits, folders)];
  const added: ProcessId[] = [];
  let lowered = new Set<number>();
  let cpuSeconds = 0;

  async function watch(): Promise<void> {
    // One whose parent has gone is found no more, unless it is remembered.
    for (let members: RunningProcess[] = []; !breach.signal.aborted; ) {
      await sleep(TICK, null, { signal: stopped.signal, ref: false });
      members = withDescendants([...started, ...members], recentProcesses());
      for (const { pid } of members) pin(pid);
      // A child that was started before its parent had been lowered has inherited nothing.
      for (const { pid } of withDescendants(added, members)) if (!lowered.has(pid)) lowerPriority(pid);
      lowered = new Set(members.map(({ pid }) => pid));
      cpuSeconds = Math.max(
        cpuSeconds,
        members.reduce((sum, member) => sum + member.cpuSeconds, 0),
      );
      for (const check of checks) {
        const text = await check(members);
        if (text) breach.abort(text);
      }
    }
  }
  watch().catch((error) => stopped.signal.aborted || breach.abort(`Its limits could not be watched: ${error}`));
  function look(): void {
    const text = enforced();
    if (text) breach.abort(text);
  }
  return {
    signal: breach.signal,
    used: () => ({ memory: gauge.peak, cpuSeconds }),
    include(pid) {
      const id = identify(pid);
      if (id) started.push(id);
    },
    stop() {
      look();
      stopped.abort();
      cgroup?.release();
    },
    add(id) {
      cgroup?.add(id.pid);
      added.push(id);
      started.push(id);
      lowerPriority(id.pid);
      pin(id.pid);
    },
    adopt(id) {
      cgroups.push(containerCgroup(id.pid));
      started.push(id);
      // It sets its own score for running out of memory.
      attempt(() => setPriority(id.pid, NICENESS));
      pin(id.pid);
      return look;
    },
  };
}

let recent = { at: 0, processes: [] as RunningProcess[] };

/** All watches share one reading. */
function recentProcesses(): RunningProcess[] {
  if (performance.now() - recent.at >= TICK) recent = { at: performance.now(), processes: listProcesses() };
  return recent.processes;
}

type Check = (members: RunningProcess[]) => string | null | Promise<string | null>;

function processCheck({ processes: limit }: Limits): Check {
  return ({ length }) => (length > limit ? over('processes', `${length} processes`, String(limit)) : null);
}

function memoryCheck(gauge: MemoryGauge, limit: number): Check {
  return async (members) => {
    await gauge.read(members);
    return gauge.peak > limit ? over('memory', `${sizeText(gauge.peak)} of memory`, sizeText(limit)) : null;
  };
}

function breachOf(cgroup: Pick<Cgroup, 'breach'>, memory: number, processes: number): string | null {
  const key = cgroup.breach();
  if (key === 'memory') return over(key, `${sizeText(memory)} of memory`, sizeText(memory));
  return key && over(key, 'thousands of processes and threads', String(processes));
}

/** Counting files is slow, so that waits until a disk has lost enough room for the limit to have been passed. */
function diskCheck({ disk }: Limits, folders: string[]): Check {
  const since = Date.now();
  let free = freeBytes(folders);
  const limit = disk ?? Math.min(...free.values()) / 2;
  let [counted, lost] = [0, 0];
  return async () => {
    const now = freeBytes(folders);
    for (const [device, room] of now) lost += Math.max(0, (free.get(device) ?? room) - room);
    free = now;
    if (counted + lost <= limit) return null;
    [counted, lost] = [await writtenSince(folders, since), 0];
    return counted > limit ? over('disk', `written ${sizeText(counted)}`, sizeText(limit)) : null;
  };
}
