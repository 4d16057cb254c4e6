// Has Linux itself hold a step to its memory and its number of processes, in a cgroup below the factory's own.
import { accessSync, constants, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { attempt } from '../../attempts.ts';
import { withDescendants } from './members.ts';
import { identify, listProcesses } from './process-table.ts';

const MOUNT = '/sys/fs/cgroup';
/** Linux counts threads with processes, so this only stops a flood. The watch keeps the exact limit. */
export const THREADS = 8192;
/** Version 2 lets a cgroup have processes or limited children, never both. So the factory's own move here. */
const OWN = 'factory';

const read = (...path: string[]): string => attempt(() => readFileSync(join(...path), 'ascii')) ?? '';
const numbers = (text: string): number[] => text.match(/\d+/g)?.map(Number) ?? [];
const isWritable = (dir: string): boolean => attempt(() => accessSync(dir, constants.W_OK) ?? true) ?? false;

/** Where this process may make cgroups. Version 2 has one folder for both. */
export interface Parents {
  memory: string;
  pids: string | null;
}

/** Null where cgroups cannot be had. `membership` is the text of /proc/self/cgroup. */
export function findParents(membership: string, mount: string): Parents | null {
  const inVersion1 = (controller: string): string | null => {
    const path = new RegExp(`^\\d+:${controller}:(.*)$`, 'm').exec(membership)?.[1];
    return path && isWritable(join(mount, controller, path)) ? join(mount, controller, path) : null;
  };
  const memory = inVersion1('memory');
  if (memory) return { memory, pids: inVersion1('pids') };
  const path = /^0::(.*)$/m.exec(membership)?.[1];
  const dir = path && attempt(() => delegated(join(mount, path)));
  return dir ? { memory: dir, pids: dir } : null;
}

/** Takes charge of a cgroup that holds this process and its children alone, as systemd's `Delegate=yes` gives one. */
function delegated(dir: string): string | null {
  if (!/\bmemory\b/.test(read(dir, 'cgroup.controllers')) || !isWritable(dir)) return null;
  const members = numbers(read(dir, 'cgroup.procs'));
  const table = listProcesses();
  const children = table.filter(({ parent }) => parent === process.pid);
  const ours = new Set([process.pid, ...withDescendants(children, table).map(({ pid }) => pid)]);
  if (!members.every((pid) => ours.has(pid))) return null;
  mkdirSync(join(dir, OWN), { recursive: true });
  for (const pid of members) attempt(() => writeFileSync(join(dir, OWN, 'cgroup.procs'), String(pid)));
  writeFileSync(join(dir, 'cgroup.subtree_control'), '+memory +pids');
  return dir;
}

let found: { parents: Parents | null } | undefined;

/** Looks once, and removes the empty cgroups of factories that were killed. */
export function ownParents(): Parents | null {
  if (found) return found.parents;
  found = { parents: findParents(read('/proc/self/cgroup'), MOUNT) };
  for (const dir of foldersOf(found.parents)) {
    for (const name of readdirSync(dir)) {
      const owner = /^jidoka-(\d+)-/.exec(name)?.[1];
      if (owner && !identify(Number(owner))) attempt(() => rmdirSync(join(dir, name)));
    }
  }
  return found.parents;
}

const foldersOf = (parents: Parents | null): string[] =>
  [...new Set([parents?.memory, parents?.pids])].flatMap((dir) => dir ?? []);

export interface Cgroup {
  /** Moves a process in, with all that it has started. */
  add(pid: number): Promise<void>;
  /** The limit that Linux has had to enforce, if any. */
  breach(): 'memory' | 'processes' | null;
  /** It goes once its last process has. */
  release(): void;
}

let made = 0;
const released = new Set<string>();

export function createCgroup(parents: Parents, limits: { memory: number; processes: number }): Cgroup {
  const name = `jidoka-${process.pid}-${made++}`;
  const dirs = foldersOf(parents).map((parent) => join(parent, name));
  const [memory, pids] = [join(parents.memory, name), join(parents.pids ?? parents.memory, name)];
  for (const dir of dirs) mkdirSync(dir, { recursive: true });
  const size = Math.floor(limits.memory);
  // Each version has its own names. Swap would only put the breach off, and slow the whole host.
  const settings = [
    [memory, 'memory.max', size],
    [memory, 'memory.swap.max', 0],
    [memory, 'memory.limit_in_bytes', size],
    [memory, 'memory.memsw.limit_in_bytes', size],
    [pids, 'pids.max', limits.processes + THREADS],
  ] as const;
  for (const [dir, file, value] of settings) attempt(() => writeFileSync(join(dir, file), String(value)));

  async function add(pid: number): Promise<void> {
    // Version 1 takes a move for each folder, and a child that began between them is in only one.
    if (read(`/proc/${pid}/cgroup`).split(`/${name}\n`).length > dirs.length) return;
    // A move can take tens of milliseconds, in which the process may start others.
    await Promise.allSettled(dirs.map((dir) => writeFile(join(dir, 'cgroup.procs'), String(pid))));
    await Promise.all(numbers(read(`/proc/${pid}/task/${pid}/children`)).map(add));
  }

  return {
    add,
    breach: () => breachIn(memory, pids),
    release() {
      for (const dir of dirs) released.add(dir);
      removeReleased();
    },
  };
}

function breachIn(memory: string, pids: string): ReturnType<Cgroup['breach']> {
  const events = read(memory, 'memory.events') || read(memory, 'memory.oom_control');
  const isAtLimit = (counter: string): boolean =>
    Number(read(memory, `${counter}.max_usage_in_bytes`)) > 0.99 * Number(read(memory, `${counter}.limit_in_bytes`));
  // A kill is counted too when the whole host has run out, and that is not the step's fault.
  const ranOut = (): boolean => /^oom [1-9]/m.test(events) || ['memory', 'memory.memsw'].some(isAtLimit);
  if (/^oom_kill [1-9]/m.test(events) && ranOut()) return 'memory';
  return /^max [1-9]/m.test(read(pids, 'pids.events')) ? 'processes' : null;
}

/** The one that an engine has made for a container, and named by its id. An engine that can make none leaves it in another's. */
export function containerCgroup(pid: number): Pick<Cgroup, 'breach'> {
  const membership = read(`/proc/${pid}/cgroup`);
  const folderOf = (controller: string): string | null => {
    const path = new RegExp(`^\\d+:${controller}:(.*[\\da-f]{64}.*)$`, 'm').exec(membership)?.[1];
    return path ? join(MOUNT, controller, path) : null;
  };
  const [memory, pids] = [folderOf('memory') ?? folderOf(''), folderOf('pids') ?? folderOf('')];
  return { breach: () => (memory ? breachIn(memory, pids ?? memory) : null) };
}

function removeReleased(): void {
  for (const dir of released) if (attempt(() => rmdirSync(dir) ?? true)) released.delete(dir);
}

process.on('exit', removeReleased);
