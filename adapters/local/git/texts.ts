// The texts of many files, with one git process for each batch of them.
import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import type { Blob, TextPart } from '../../../domain/ports/git.ts';
import { lfsObjectOf } from './lfs.ts';
import type { Store } from './store.ts';

const BATCH = 8 * 1024 * 1024;
const PART = 1024 * 1024;
/** Longer than any key, so that one of the parts holds it whole. */
const OVERLAP = 16 * 1024;
/** How far git looks for a NUL before it takes a file for text. */
const SNIFFED = 8000;

export async function* textsOf(store: Store, blobs: Blob[]): AsyncIterable<TextPart> {
  for (const batch of batchesOf(blobs)) {
    // Sizes count bytes, which say nothing once they are decoded. No file can hold a line that is made up now.
    const mark = randomUUID();
    const input = batch.map(({ id }) => `${id}\n`).join('');
    const texts = (await store.run(['cat-file', `--batch=${mark}`], { input })).stdout.split(`${mark}\n`).slice(1);
    if (texts.length !== batch.length) throw new Error(`Could not read every file of a change from ${store.gitDir}.`);
    for (const [n, blob] of batch.entries()) {
      const text = (texts[n] ?? '').slice(0, -1).replace(/^\uFEFF/, '');
      const file = text.startsWith('version https://git-lfs') && (await lfsObjectOf(store, blob));
      if (file) yield* partsOf(blob, file);
      else yield { blob, text, linesBefore: 0 };
    }
  }
}

function* batchesOf(blobs: Blob[]): Iterable<Blob[]> {
  let [batch, size]: [Blob[], number] = [[], 0];
  for (const blob of blobs) {
    batch.push(blob);
    size += blob.size;
    if (size < BATCH) continue;
    yield batch;
    [batch, size] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

async function* partsOf(blob: Blob, file: string): AsyncIterable<TextPart> {
  let carried = '';
  let linesBefore = 0;
  for await (const chunk of createReadStream(file, { encoding: 'utf8', highWaterMark: PART })) {
    if (!carried && chunk.slice(0, SNIFFED).includes('\0')) return;
    const text = carried + chunk;
    yield { blob, text, linesBefore };
    carried = text.slice(-OVERLAP);
    linesBefore += text.slice(0, -OVERLAP).split('\n').length - 1;
  }
}
