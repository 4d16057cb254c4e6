import { renameSync, type Stats, statSync } from 'node:fs';
import { chmod, type FileHandle, open, realpath } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { withDraft } from '../../local/disk/drafts.ts';

/** Editors save in steps: they empty or move the file, then write it. One left alone this long is taken as saved. */
export const SAVE_MS = 25;
const ATTEMPTS = 20;

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code;
}

/** Changes whenever the file does. */
export function stampOf({ ino, size, mtimeMs, ctimeMs }: Stats): string {
  return `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
}

/** Gives a save that is under way the time to finish. */
export async function letSaveFinish({ mtimeMs }: Stats): Promise<void> {
  if (Math.abs(Date.now() - mtimeMs) < SAVE_MS) await setTimeout(SAVE_MS);
}

/** Replaces a file that a person may be saving. Editors take no lock, so a lost race is noticed and run again. */
export async function rewrite(name: string, change: (bytes: Buffer) => Buffer): Promise<void> {
  const path = await realpath(name);
  for (let attempt = 0; attempt < ATTEMPTS; attempt += 1) {
    const file = await open(path);
    try {
      const stats = await file.stat();
      await letSaveFinish(stats);
      const before = await contentOf(file);
      const after = change(before);
      if (after.equals(before)) return;
      if (!(await replaceUnlessChanged(path, stats, after))) continue;

      // An editor that had the file open has written to the one that was just replaced.
      const late = await contentOf(file);
      if (!late.equals(before)) {
        await letSaveFinish(await file.stat());
        await replaceUnlessChanged(path, statSync(path), change(await contentOf(file)));
      }
      return;
    } finally {
      await file.close();
    }
  }
  throw new Error(`${name} keeps changing, so Jidoka has not written its report there yet.`);
}

async function contentOf(file: FileHandle): Promise<Buffer> {
  return buffer(file.createReadStream({ start: 0, autoClose: false }));
}

function replaceUnlessChanged(path: string, seen: Stats, bytes: Buffer): Promise<boolean> {
  return withDraft(path, bytes, async (draft) => {
    await chmod(draft, seen.mode);
    // Synchronous, so that nothing in this process comes between the look and the swap.
    if (stampOf(statSync(path)) !== stampOf(seen)) return false;
    renameSync(draft, path);
    return true;
  });
}
