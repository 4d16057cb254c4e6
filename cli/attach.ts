import { readFile, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import type { CardClient } from '../api/api-client.ts';
import { checkAttachments } from '../domain/attachments/limits.ts';
import { UsageError } from '../domain/faults.ts';
import { paragraphs } from '../domain/text/markdown.ts';

export interface AttachOptions {
  attach?: string[];
  project?: string;
}

/** Stores the files of `--attach`, and gives the text with a line for each. One that is unfit stops all. */
export async function withAttached(
  client: CardClient,
  text: string,
  { attach = [], project }: AttachOptions,
): Promise<string> {
  const files = await Promise.all(
    attach.map(async (path) => {
      const stats = await stat(path).catch(() => null);
      if (!stats?.isFile())
        throw new UsageError(`${path} ${stats ? 'is not a file' : 'does not exist'}, so nothing was sent.`);
      return { path, name: basename(path), size: stats.size };
    }),
  );
  checkAttachments(files);
  const stored = [];
  for (const { path, name } of files) stored.push(await client.attach({ name, bytes: await readFile(path) }, project));
  return paragraphs(text, ...stored.map(({ line }) => line));
}
