import { closeSync, openSync, readdirSync, readFileSync, readSync } from 'node:fs';
import type { RunningProcess } from './running-process.ts';

const KERNEL_THREAD = 0x200000;
/** Places in /proc/PID/stat, counted from the field after the program's name. */
const FIELD = { state: 0, parent: 1, group: 2, session: 3, flags: 6, threads: 17, start: 19 };

// These files are in memory. Reading them in one go costs a tenth of a trip through the thread pool.
const scratch = Buffer.allocUnsafe(2048);
let boot: string | undefined;

export function listWithProc(): RunningProcess[] {
  return readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) && readWithProc(Number(name))) || []);
}

export function readWithProc(pid: number): RunningProcess | null {
  const stat = unlessHidden(() => readStat(pid));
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
    environmentHolds: (text) => unlessHidden(() => readFileSync(`/proc/${pid}/environ`).includes(text)) ?? false,
  };
}

/** Start times count from the boot, so they repeat after the next one. */
function bootId(): string {
  boot ??= unlessHidden(() => readFileSync('/proc/sys/kernel/random/boot_id', 'ascii').slice(0, 8)) ?? 'boot';
  return boot;
}

function readStat(pid: number): string {
  const file = openSync(`/proc/${pid}/stat`, 'r');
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
