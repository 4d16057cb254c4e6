import { spawnSync } from 'node:child_process';
import type { RunningProcess } from './running-process.ts';

const ROW = /^\s*(\d+)\s+(\d+)\s+(\d+)\s+(\S+)\s+(\w{3} \w{3} +\d+ [\d:]{8} \d{4})(.*)$/;

/** For systems without /proc, such as macOS. */
export function listWithPs(): RunningProcess[] {
  return ps(['axeww']);
}

export function readWithPs(pid: number): RunningProcess | null {
  return ps(['eww', '-p', String(pid)])[0] ?? null;
}

function ps(selection: string[]): RunningProcess[] {
  const { stdout, error } = spawnSync('/bin/ps', [...selection, '-o', 'pid=,ppid=,pgid=,stat=,lstart=,command='], {
    // A start time has to read the same in every language and time zone.
    env: { LC_ALL: 'C', TZ: 'UTC' },
    encoding: 'latin1',
    maxBuffer: Number.POSITIVE_INFINITY,
  });
  if (error) throw error;
  return stdout.split('\n').flatMap((line) => {
    const [, pid, parent, group, state, start, commandAndEnvironment = ''] = ROW.exec(line) ?? [];
    if (!start || state?.startsWith('Z')) return [];
    return {
      pid: Number(pid),
      start: start.replace(/\W+/g, '-'),
      parent: Number(parent),
      leaders: [Number(group)],
      environmentHolds: (text: string) => commandAndEnvironment.includes(text),
    };
  });
}
