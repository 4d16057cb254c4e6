import { listWithProc, readWithProc } from './proc.ts';
import { listWithPs, readWithPs } from './ps.ts';
import type { ProcessId, RunningProcess } from './running-process.ts';

const hasProc = process.platform === 'linux';

/** Every process that has not exited. */
export const listProcesses: () => RunningProcess[] = hasProc ? listWithProc : listWithPs;
const readProcess = hasProc ? readWithProc : readWithPs;

/** Null when the process has exited. */
export function identify(pid: number): ProcessId | null {
  const found = readProcess(pid);
  return found && { pid, start: found.start };
}

export function isRunning({ pid, start }: ProcessId): boolean {
  return identify(pid)?.start === start;
}
