import { setTimeout as sleep } from 'node:timers/promises';
import type { Artifacts } from '../domain/ports/artifacts.ts';
import type { CardView } from '../domain/schemas/views.ts';
import type { Moment } from '../domain/work-item/history.ts';
import { hasEnded } from '../domain/work-item/stage.ts';
import type { CardRef, JidokaClient } from './client.ts';
import type { LogPage } from './http/schemas.ts';

const CHUNK = 256 * 1024;
const FOLLOW_EVERY = 200;

export type Happening =
  | { kind: 'moment'; moment: Moment }
  /** More of the log of the step before. */
  | { kind: 'output'; text: string }
  /** All that has happened so far has been given, and this is how the card stands. */
  | { kind: 'caughtUp'; view: CardView };

/** A card's story with each step's log in its place. With `follow`, it goes on until the card ends. */
export async function* happenings(
  client: JidokaClient,
  ref: CardRef,
  options: { follow?: boolean; signal?: AbortSignal } = {},
): AsyncGenerator<Happening> {
  const told = new Set<string>();
  let log: { ref: string; offset: number; decoder: InstanceType<typeof TextDecoder> } | undefined;
  let changedAt: string | undefined;

  async function* more(): AsyncGenerator<Happening> {
    while (log) {
      const bytes = await client.artifacts.read(log.ref, { offset: log.offset, length: CHUNK });
      if (!bytes?.length) return;
      log.offset += bytes.length;
      yield { kind: 'output', text: log.decoder.decode(bytes, { stream: true }) };
    }
  }

  for (;;) {
    const view = await client.card(ref);
    const mark = `${view.changedAt} ${view.status}`;
    const story = mark === changedAt ? [] : (await client.details(view)).story;
    changedAt = mark;
    for (const moment of story) {
      const id = JSON.stringify(moment);
      if (told.has(id)) continue;
      told.add(id);
      yield* more();
      yield { kind: 'moment', moment };
      if (moment.log) log = { ref: moment.log, offset: 0, decoder: new TextDecoder() };
    }
    yield* more();
    yield { kind: 'caughtUp', view };
    if (!options.follow || hasEnded(view.stage) || options.signal?.aborted) return;
    await sleep(FOLLOW_EVERY);
  }
}

/** Up to `length` bytes of a log, in whole characters. Without an `offset`, its end. Null when there is no such log. */
export async function logPage(
  artifacts: Artifacts,
  ref: string,
  { offset, length }: { offset?: number; length: number },
): Promise<LogPage | null> {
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
