// How much memory the host has, and how much some processes hold.
import { existsSync, readFileSync, readlinkSync, statfsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { freemem, totalmem } from 'node:os';
import { attempt } from '../../attempts.ts';
import type { RunningProcess } from './process-table.ts';

const sum = (sizes: number[]): number => sizes.reduce((total, size) => total + size, 0);

/** In a container, that container's memory counts. */
export const hostMemory = (): number => Math.min(totalmem(), process.constrainedMemory() || totalmem());
/** The rest is for the factory and the system. */
export const memoryForSteps = (): number => hostMemory() * 0.75;
/** Other systems do not count the caches that they would give up. */
export const freeMemory = (): number => (process.platform === 'linux' ? freemem() : hostMemory());

/** Keeps the most bytes that some processes have held at once. */
export class MemoryGauge {
  peak = 0;
  private lookAt = 0;

  constructor(private readonly limit: number) {}

  /** Finding out what they share is slow, so that waits until they have grown by a quarter or may be over the limit. */
  async read(members: RunningProcess[]): Promise<void> {
    const files = filesInMemory(members);
    const atMost = files + sum(members.map(({ resident }) => resident));
    if (atMost <= Math.min(this.lookAt, this.limit)) return;
    this.lookAt = atMost * 1.25;
    const exact = async (): Promise<number> => files + sum(await Promise.all(members.map(shareOf)));
    const held = await exact();
    // While processes fork or end, one reading can count a page twice.
    this.peak = Math.max(this.peak, held > this.limit ? Math.min(held, await exact()) : held);
  }
}

/** Its part of the pages that no file on disk holds. Forked workers share most of theirs. */
async function shareOf({ pid, resident }: RunningProcess): Promise<number> {
  const rollup = await readFile(`/proc/${pid}/smaps_rollup`, 'ascii').catch(({ code }) =>
    code === 'ESRCH' ? '' : null,
  );
  // It may have ended since it was listed, as forked workers do all at once.
  if (rollup === null) return process.platform === 'linux' && !existsSync(`/proc/${pid}`) ? 0 : resident;
  return sum([...rollup.matchAll(/^(?:Pss_Anon|Pss_Shmem|SwapPss): +(\d+) kB/gm)].map(([, kb]) => Number(kb) * 1024));
}

/** A sandbox's own /tmp and /dev/shm lie in memory. */
function filesInMemory(members: RunningProcess[]): number {
  const viewOf = (pid: number): string | undefined => attempt(() => readlinkSync(`/proc/${pid}/ns/mnt`));
  const views = new Map(members.map(({ pid }) => [viewOf(pid), pid]));
  views.delete(viewOf(process.pid));
  if (views.size === 0) return 0;
  const own = new Map([...views.values()].flatMap(memoryMounts));
  for (const [device] of memoryMounts(process.pid)) own.delete(device);
  const disks = [...own.values()].flatMap((path) => attempt(() => statfsSync(path)) ?? []);
  return sum(disks.map(({ blocks, bfree, bsize, type }) => (type === TMPFS ? (blocks - bfree) * bsize : 0)));
}

const TMPFS = 0x01021994;

function memoryMounts(pid: number): [device: string, path: string][] {
  const mounts = attempt(() => readFileSync(`/proc/${pid}/mountinfo`, 'utf8')) ?? '';
  return [...mounts.matchAll(/^\d+ \d+ (\S+) \S+ (\S+) .* - tmpfs /gm)].map(([, device = '', path]) => [
    device,
    `/proc/${pid}/root${path}`,
  ]);
}
