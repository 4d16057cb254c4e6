// An agent pays for every word of a result, so each is one page of bounded size.

import type { Artifacts } from '../../domain/ports/artifacts.ts';
import { sizeOf } from '../log-pages.ts';

export const PAGE_BYTES = 20_000;
const PAGE_ITEMS = 25;

export interface Page {
  offset: number;
  /** Null on the last page. */
  nextOffset: number | null;
}

export type TextPage = Page & { text: string };

export function pageOfList<T>(all: T[], offset: number): Page & { total: number; items: T[] } {
  const end = offset + PAGE_ITEMS;
  return { total: all.length, offset, nextOffset: end < all.length ? end : null, items: all.slice(offset, end) };
}

const continues = (byte = 0): boolean => (byte & 0xc0) === 0x80;

/** `bytes` start at `offset` and go past the page if there is more. A page ends with a line, or at least a letter. */
function cut(bytes: Uint8Array, offset: number): TextPage {
  let start = 0;
  let end = Math.min(bytes.length, PAGE_BYTES);
  const more = bytes.length > end;
  const lineEnd = more ? bytes.lastIndexOf(0x0a, end - 1) + 1 : 0;
  if (lineEnd > PAGE_BYTES / 2) end = lineEnd;
  for (let step = 0; step < 3 && continues(bytes[end]); step++) end--;
  while (start < 3 && continues(bytes[start])) start++;
  return { offset, nextOffset: more ? offset + end : null, text: new TextDecoder().decode(bytes.subarray(start, end)) };
}

export const pageOfText = (text: string, offset: number): TextPage =>
  cut(new TextEncoder().encode(text).subarray(offset), offset);

/** It reads only the page. Null when there is no such artifact. */
export async function pageOfArtifact(
  artifacts: Artifacts,
  ref: string,
  from: number | 'end',
): Promise<TextPage | null> {
  const offset = from === 'end' ? Math.max(0, (await sizeOf(artifacts, ref, PAGE_BYTES)) - PAGE_BYTES) : from;
  const bytes = await artifacts.read(ref, { offset, length: PAGE_BYTES + 1 });
  return bytes && cut(bytes, offset);
}
