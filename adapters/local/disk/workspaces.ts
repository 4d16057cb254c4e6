import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, rmSync, statSync, utimesSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import writeFileAtomic from 'write-file-atomic';
import { hashOf } from '../../../domain/hash.ts';
import type { Notes, Workspace, Workspaces } from '../../../domain/ports/host.ts';
import { DAY } from '../../../domain/time.ts';
import { attempt } from '../../attempts.ts';
import { namesIn, removeInBackground, removeLargeFolder } from './files.ts';

/** Below the range that systems hand out by themselves. */
const PORTS = { first: 20_000, each: 20, ranges: 600 };
/** The name that state folders of 0.1.0 have for it. */
const NOTES = 'desks';
const PATHS_AT_ONCE = 500;
const REMEMBER_FOR = 90 * DAY;

/** Notes lie apart from checkouts, so that a sandbox can open one checkout and nothing else. */
export function createWorkspaces(folder: string): Workspaces {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const root = realpathSync(folder);
  const [notesDir, treesDir, portsDir] = [join(root, NOTES), join(root, 'worktrees'), join(root, 'ports')];
  const [memoryDir, binDir] = [join(root, 'memory'), join(root, 'bin')];
  for (const dir of [notesDir, treesDir, portsDir, memoryDir, binDir]) mkdirSync(dir, { recursive: true });
  forgetOld(memoryDir);
  for (const name of readdirSync(binDir)) removeInBackground(join(binDir, name));
  const portFiles = (): string[] => readdirSync(portsDir).map((name) => join(portsDir, name));

  function open(name: string): Workspace {
    const trees = join(treesDir, name);
    // Short, because programs make sockets here and a socket's path is limited to about 100 bytes.
    const temporary = join(realpathSync(tmpdir()), `jidoka-${hashOf(trees, 12)}`);
    const clear = async (): Promise<void> => {
      await removeLargeFolder(temporary);
      for (const file of portFiles()) if (file.startsWith(join(portsDir, `${name}.`))) rmSync(file);
      if (!existsSync(trees)) return;
      // Moved first, so that a kill cannot leave half a checkout that passes for a whole one.
      const binned = join(binDir, randomUUID());
      await rename(trees, binned);
      // The next start deletes what a kill leaves.
      removeInBackground(binned);
    };
    return {
      name,
      notes: notesIn(join(notesDir, name)),
      kept: join(notesDir, name, 'kept'),
      clear,

      async folders(checkout) {
        const tmp = join(temporary, checkout);
        for (const dir of [trees, tmp]) mkdirSync(dir, { recursive: true, mode: 0o700 });
        utimesSync(trees, new Date(), new Date());
        return { dir: join(trees, checkout), tmp };
      },

      startWatching: (checkout) => writeFile(join(trees, `${checkout}.watched`), name),

      async hasChanged(checkout, paths) {
        // The time of the last change to an inode, unlike a file's own, cannot be set back.
        const test = ['-cnewer', join(trees, `${checkout}.watched`), '-print', '-quit'];
        const starts = paths.map((path) => join(trees, checkout, path.replace(/\/$/, '')));
        for (let first = 0; first < starts.length; first += PATHS_AT_ONCE) {
          const some = starts.slice(first, first + PATHS_AT_ONCE);
          const { failed, stdout } = await execa('find', [...some, ...test], { reject: false });
          if (failed || stdout) return true;
        }
        return false;
      },

      portBase(checkout) {
        const file = join(portsDir, `${name}.${checkout}`);
        const kept = existsSync(file) ? Number(readFileSync(file, 'ascii')) : 0;
        if (kept >= PORTS.first) return kept;
        const taken = new Set(portFiles().map((other) => Number(readFileSync(other, 'ascii'))));
        // Each host starts at a place of its own, so that two on one machine seldom meet.
        const offset = Number.parseInt(hashOf(root, 4), 16);
        const ranges = Array.from(
          { length: PORTS.ranges },
          (_, n) => PORTS.first + ((offset + n) % PORTS.ranges) * PORTS.each,
        );
        const port = ranges.find((first) => !taken.has(first));
        if (!port) throw new Error('This host has no range of ports left for a checkout. Lower `host.worktrees`.');
        writeFileAtomic.sync(file, String(port), { fsync: false });
        return port;
      },

      async remove() {
        await clear();
        await rm(join(notesDir, name), { recursive: true, force: true });
      },
    };
  }

  return {
    open,
    notes: notesIn(memoryDir),
    async list() {
      const withTrees = new Set(readdirSync(treesDir));
      const usedAt = (name: string): number => statSync(join(treesDir, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
      return [...new Set([...readdirSync(notesDir), ...withTrees])]
        .map((name) => ({ name, hasCheckouts: withTrees.has(name), at: withTrees.has(name) ? usedAt(name) : 0 }))
        .sort((a, b) => a.at - b.at);
    },
  };
}

/** The note of each workspace in `folder` that says whose it is. It is written once, when the workspace is made. */
export function ownerFiles(folder: string): string[] {
  const dir = join(folder, NOTES);
  return namesIn(dir)
    .map((name) => join(dir, name, 'owner.json'))
    .filter(existsSync);
}

function forgetOld(dir: string): void {
  for (const name of readdirSync(dir)) {
    if (Date.now() - statSync(join(dir, name)).mtimeMs > REMEMBER_FOR) rmSync(join(dir, name));
  }
}

function notesIn(dir: string): Notes {
  return {
    async get(name) {
      const file = join(dir, `${name}.json`);
      const text = existsSync(file) ? readFileSync(file, 'utf8') : '';
      // A note only saves work, so one that is damaged counts as never written.
      return attempt(() => JSON.parse(text)) ?? null;
    },
    async set(name, value) {
      await mkdir(dir, { recursive: true });
      await writeFileAtomic(join(dir, `${name}.json`), JSON.stringify(value));
    },
  };
}
