import type { Artifacts } from '../domain/ports/artifacts.ts';

export interface Page {
  text: string;
  offset: number;
  next: number;
}

/** Up to `length` bytes of a log, in whole characters. Without an `offset`, its end. Null when there is no such log. */
export async function logPage(
  artifacts: Artifacts,
  ref: string,
  { offset, length }: { offset?: number; length: number },
): Promise<Page | null> {
  const from = offset ?? Math.max(0, (await sizeOf(artifacts, ref, Math.ceil(length / 8))) - length);
  const bytes = await artifacts.read(ref, { offset: from, length });
  if (!bytes) return null;

  const continues = (at: number): boolean => ((bytes[at] ?? 0) & 0xc0) === 0x80;
  let start = 0;
  while (from > 0 && start < 3 && continues(start)) start++;
  let last = bytes.length - 1;
  while (last > bytes.length - 4 && continues(last)) last--;
  // The leading ones of a character's first byte count its bytes.
  const needed = Math.clz32(~((bytes[last] ?? 0) << 24));
  const end = Math.max(start, needed <= 4 && last + needed > bytes.length ? last : bytes.length);
  return { text: new TextDecoder().decode(bytes.subarray(start, end)), offset: from + start, next: from + end };
}

/** Stores tell no sizes, so the end is closed in on, and read once it is within a page. */
export async function sizeOf(artifacts: Artifacts, ref: string, page: number): Promise<number> {
  const bytesAt = async (offset: number, length: number): Promise<number> =>
    (await artifacts.read(ref, { offset, length }))?.length ?? 0;
  let [within, beyond] = [0, page];
  while ((await bytesAt(beyond, 1)) > 0) [within, beyond] = [beyond, beyond * 4];
  while (beyond - within > page) {
    const middle = Math.floor((within + beyond) / 2);
    if ((await bytesAt(middle, 1)) > 0) within = middle;
    else beyond = middle;
  }
  return within + (await bytesAt(within, page));
}
