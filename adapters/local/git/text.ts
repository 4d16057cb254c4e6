import { createReadStream } from 'node:fs';
import type { Blob, TextPart } from '../../../domain/ports/git.ts';
import { lfsObjectOf } from './lfs.ts';
import type { Store } from './store.ts';

const PART = 1024 * 1024;
/** Longer than any key, so that one of the parts holds it whole. */
const OVERLAP = 16 * 1024;
/** How far git looks for a NUL before it takes a file for text. */
const SNIFFED = 8000;

export async function* textOf(store: Store, blob: Blob): AsyncIterable<TextPart> {
  const file = await lfsObjectOf(store, blob);
  if (!file) return yield { text: (await store.run(['cat-file', 'blob', blob.id])).stdout, linesBefore: 0 };
  let carried = '';
  let linesBefore = 0;
  for await (const chunk of createReadStream(file, { encoding: 'utf8', highWaterMark: PART })) {
    if (!carried && chunk.slice(0, SNIFFED).includes('\0')) return;
    const text = carried + chunk;
    yield { text, linesBefore };
    carried = text.slice(-OVERLAP);
    linesBefore += text.slice(0, -OVERLAP).split('\n').length - 1;
  }
}
