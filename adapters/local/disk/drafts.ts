// Writing files so that they appear whole or not at all.
import { randomUUID } from 'node:crypto';
import { link, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/** Writes a draft beside `path` for `use` to move. Its name is hidden and has a space, so it is no card or artifact. */
export async function withDraft<T>(
  path: string,
  content: string | Buffer,
  use: (draft: string) => Promise<T>,
  mode?: number,
): Promise<T> {
  const draft = join(dirname(path), `.jidoka-draft ${randomUUID()}.tmp`);
  try {
    await writeFile(draft, content, { flush: true, mode });
    return await use(draft);
  } finally {
    await rm(draft, { force: true });
  }
}

/** A link never replaces a file, so two processes that start together both use the first one's. */
export async function createUnlessTaken(path: string, content: string | Buffer, mode?: number): Promise<void> {
  await withDraft(path, content, (draft) => link(draft, path), mode).catch((error) => {
    if (error.code !== 'EEXIST') throw error;
  });
}
