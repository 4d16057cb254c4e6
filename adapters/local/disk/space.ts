// How much room is left where the factory writes.
import { existsSync, statfsSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname } from 'node:path';
import type { Diagnosis } from '../../../domain/ports/adapter.ts';
import { attempt } from '../../attempts.ts';
import { failure, ok, warning } from '../../diagnosis.ts';
import { artifactFolder } from '../../storage/folder.ts';

const MB = 1024 * 1024;
/** A write that fails gives back what it had taken, so a full disk seldom shows zero. */
const FULL = { bytes: 2 * MB, files: 16 };
const LOW = 500 * MB;

export interface Folders {
  dir: string;
  stateDir: string;
  artifacts: { kind: string; dir?: string };
}

interface Disk {
  /** The first of the factory's folders that lies on it. */
  folder: string;
  bytes: number;
  files: number;
}

const nearest = (path: string): string => (existsSync(path) || path === dirname(path) ? path : nearest(dirname(path)));

function diskOf(folder: string): Disk | undefined {
  const stats = attempt(() => statfsSync(nearest(folder)));
  // Some file systems count no blocks, and some no files.
  if (!stats?.blocks) return undefined;
  // Root may also use the blocks that are held in reserve.
  const blocks = process.getuid?.() === 0 ? stats.bfree : stats.bavail;
  return { folder, bytes: blocks * stats.bsize, files: stats.files > 0 ? stats.ffree : Number.POSITIVE_INFINITY };
}

function foldersOf({ dir, stateDir, artifacts }: Folders): string[] {
  const own = artifacts.kind === 'folder' && artifacts.dir;
  return [stateDir, ...(own ? [artifactFolder(own, { dir })] : []), tmpdir()];
}

function disksOf(folders: string[]): Disk[] {
  const devices = folders.map((folder) => attempt(() => statSync(nearest(folder)).dev));
  return folders.flatMap((folder, at) => (devices.indexOf(devices[at]) === at && diskOf(folder)) || []);
}

const sizeText = (bytes: number): string =>
  bytes < 1024 * MB ? `${Math.floor(bytes / MB)} MB` : `${(bytes / 1024 / MB).toFixed(1)} GB`;

function lineOf({ folder, bytes, files }: Disk): Diagnosis {
  const disk = `The disk that holds ${folder}`;
  if (bytes < FULL.bytes) return failure('disk', `${disk} is full.`, 'Free some space on it.');
  if (files < FULL.files) return failure('disk', `${disk} is full: it has no inodes left.`, 'Delete some files on it.');
  const text = `${disk} has ${sizeText(bytes)} free.`;
  return bytes < LOW ? warning('disk', text, 'Free some space on it, or lower `host.worktrees`.') : ok('disk', text);
}

export const diagnoseDisks = (config: Folders): Diagnosis[] => disksOf(foldersOf(config)).map(lineOf);

/** The cause and the fix where one of the factory's disks is full, or else null. */
export function fullDisk(config: Folders, folders = foldersOf(config)): string | null {
  const full = disksOf(folders)
    .map(lineOf)
    .find(({ level }) => level === 'error');
  return full ? `${full.text} ${full.fix}` : null;
}
