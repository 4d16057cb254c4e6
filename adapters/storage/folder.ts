import { mkdir, open, readdir, rename, rm, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { finished } from 'node:stream/promises';
import type { Surroundings } from '../../domain/ports/adapter.ts';
import { type Artifacts, checkPrefix, checkRef, isRef } from '../../domain/ports/artifacts.ts';
import { withDraft } from '../local/disk/drafts.ts';
import type { FolderOptions } from './options.ts';

export const artifactFolder = (dir: string, surroundings: Pick<Surroundings, 'dir'>): string =>
  resolve(surroundings.dir, dir.replace(/^~(?=\/|$)/, homedir()));

export function folderArtifactsIn({ dir = 'artifacts' }: FolderOptions, surroundings: Surroundings): Artifacts {
  return createFolderArtifacts(artifactFolder(dir, surroundings));
}

/** Each artifact is the file `<dir>/<ref>`. */
export function createFolderArtifacts(dir: string): Artifacts {
  const pathOf = (ref: string): string => join(dir, checkRef(ref));

  async function makeRoomFor(ref: string): Promise<string> {
    const path = pathOf(ref);
    await mkdir(dirname(path), { recursive: true });
    return path;
  }

  async function below(prefix: string): Promise<string[]> {
    const entries = (await readdir(join(dir, prefix), { withFileTypes: true }).catch(nullIfAbsent)) ?? [];
    const found = entries.map((entry) =>
      entry.isDirectory() ? below(`${prefix}${entry.name}/`) : [prefix + entry.name],
    );
    return (await Promise.all(found)).flat();
  }

  return {
    async append(ref) {
      const stream = (await open(await makeRoomFor(ref), 'a')).createWriteStream();
      const stored = finished(stream);
      // A full disk is reported by `close`, and must not end the process before then.
      stored.catch(() => {});
      return {
        write(text) {
          if (stream.writable) stream.write(text);
        },
        close() {
          stream.end();
          return stored;
        },
      };
    },

    async put(ref, text) {
      const path = await makeRoomFor(ref);
      await withDraft(path, text, (draft) => rename(draft, path));
    },

    async read(ref, { offset, length } = { offset: 0, length: Number.POSITIVE_INFINITY }) {
      const file = await open(pathOf(ref)).catch(nullIfAbsent);
      if (!file) return null;
      try {
        const stats = await file.stat();
        if (!stats.isFile()) return null;
        const end = Math.min(stats.size, offset + length);
        if (end <= offset) return new Uint8Array();
        return await buffer(file.createReadStream({ start: offset, end: end - 1, autoClose: false }));
      } finally {
        await file.close();
      }
    },

    list: async (prefix) => (await below(checkPrefix(prefix))).filter(isRef).sort(),
    sizeOf: async (ref) => (await stat(pathOf(ref)).catch(nullIfAbsent))?.size ?? 0,
    changedAt: async (ref) => (await stat(pathOf(ref)).catch(nullIfAbsent))?.mtimeMs ?? null,
    remove: async (ref) => rm(pathOf(ref), { force: true }),
  };
}

function nullIfAbsent(error: NodeJS.ErrnoException): null {
  if (error.code === 'ENOENT' || error.code === 'ENOTDIR') return null;
  throw error;
}
