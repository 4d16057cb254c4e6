import { spawnSync } from 'node:child_process';
import { closeSync, openSync, readdirSync, readFileSync, readSync } from 'node:fs';

/** A pid is reused. A pid with its start time is not. */
export interface ProcessId {
  pid: number;
  /** Letters, digits and dashes, to be compared and not read. */
  start: string;
}

export interface RunningProcess extends ProcessId {
  parent: number;
  /** The leaders of its process group and its session. */
  leaders: number[];
  /** The bytes that it has in memory, shared ones too. */
  resident: number;
  /** The time that it has worked, with that of its children that have ended. Zero without /proc. */
  cpuSeconds: number;
  environmentHolds(text: string): boolean;
}

const hasProc = process.platform === 'linux';

/** Every process that has not exited. */
export const listProcesses: () => RunningProcess[] = hasProc ? listWithProc : () => ps(['axeww']);
const readProcess = hasProc ? readWithProc : (pid: number) => ps(['eww', '-p', String(pid)])[0] ?? null;

/** Null when the process has exited. */
export function identify(pid: number): ProcessId | null {
  const found = readProcess(pid);
  return found && { pid, start: found.start };
}

export function isRunning({ pid, start }: ProcessId): boolean {
  return identify(pid)?.start === start;
}

/** A process's program and arguments. None without /proc. */
export const argumentsOf = (pid: number): string[] =>
  unlessHidden(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0')) ?? [];

const KERNEL_THREAD = 0x200000;
/** Places in /proc/PID/stat, counted from the field after the program's name. */
const FIELD = { state: 0, parent: 1, group: 2, session: 3, flags: 6, times: 11, threads: 17, start: 19, pages: 21 };
const TICKS_A_SECOND = 100;

// These files are in memory. Reading them in one go costs a tenth of a trip through the thread pool.
const scratch = Buffer.allocUnsafe(2048);
let boot: string | undefined;
let page: number | undefined;

function listWithProc(): RunningProcess[] {
  return readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) && readWithProc(Number(name))) || []);
}

function readWithProc(pid: number): RunningProcess | null {
  const stat = unlessHidden(() => readStart(`/proc/${pid}/stat`));
  if (!stat) return null;
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  // A zombie whose other threads are still exiting has not yet let go of its files and ports.
  const exited = /[ZX]/.test(fields[FIELD.state] ?? '') && Number(fields[FIELD.threads]) <= 1;
  if (exited || Number(fields[FIELD.flags]) & KERNEL_THREAD) return null;
  return {
    pid,
    start: `${bootId()}-${fields[FIELD.start]}`,
    parent: Number(fields[FIELD.parent]),
    leaders: [Number(fields[FIELD.group]), Number(fields[FIELD.session])],
    resident: Number(fields[FIELD.pages]) * pageSize(),
    cpuSeconds:
      fields.slice(FIELD.times, FIELD.times + 4).reduce((sum, ticks) => sum + Number(ticks), 0) / TICKS_A_SECOND,
    environmentHolds: (text) => unlessHidden(() => readFileSync(`/proc/${pid}/environ`).includes(text)) ?? false,
  };
}

/** Start times count from the boot, so they repeat after the next one. */
function bootId(): string {
  boot ??= unlessHidden(() => readFileSync('/proc/sys/kernel/random/boot_id', 'ascii').slice(0, 8)) ?? 'boot';
  return boot;
}

function pageSize(): number {
  page ??= 1024 * Number(/KernelPageSize: +(\d+)/.exec(readStart('/proc/self/smaps'))?.[1] ?? 4);
  return page;
}

function readStart(path: string): string {
  const file = openSync(path, 'r');
  try {
    return scratch.toString('latin1', 0, readSync(file, scratch));
  } finally {
    closeSync(file);
  }
}

/** Null when the process has gone meanwhile, or is another user's. */
function unlessHidden<T>(read: () => T): T | null {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes((error as NodeJS.ErrnoException).code ?? '')) return null;
    throw error;
  }
}

const ROW = /^\s*(\d+)\s+(\d+)\s+(\d+)\s+(\d+)\s+(\S+)\s+(\w{3} \w{3} +\d+ [\d:]{8} \d{4})(.*)$/;

/** For systems without /proc, such as macOS. */
function ps(selection: string[]): RunningProcess[] {
  const { stdout, error } = spawnSync('/bin/ps', [...selection, '-o', 'pid=,ppid=,pgid=,rss=,stat=,lstart=,command='], {
    // A start time has to read the same in every language and time zone.
    env: { LC_ALL: 'C', TZ: 'UTC' },
    encoding: 'latin1',
    maxBuffer: Number.POSITIVE_INFINITY,
  });
  if (error) throw error;
  return stdout.split('\n').flatMap((line) => {
    const [, pid, parent, group, kb, state, start, commandAndEnvironment = ''] = ROW.exec(line) ?? [];
    if (!start || state?.startsWith('Z')) return [];
    return {
      pid: Number(pid),
      start: start.replace(/\W+/g, '-'),
      parent: Number(parent),
      leaders: [Number(group)],
      resident: Number(kb) * 1024,
      cpuSeconds: 0,
      environmentHolds: (text: string) => commandAndEnvironment.includes(text),
    };
  });
}
