import { setTimeout as sleep } from 'node:timers/promises';
import type { Artifacts } from '../domain/ports/artifacts.ts';
import type { CardView } from '../domain/schemas/card-view.ts';
import type { Moment } from '../domain/work-item/history.ts';
import { hasEnded } from '../domain/work-item/stage.ts';
import type { CardRef, JidokaClient } from './client.ts';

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

export interface LogPage {
  text: string;
  /** The byte at which `text` starts, and the one after its end. */
  offset: number;
  next: number;
}

/** Up to `length` bytes of a log, in whole characters. Without an `offset`, its end. Null when there is no such log. */
export async function logPage(
  artifacts: Artifacts,
  ref: string,
  { offset, length }: { offset?: number; length: number },
): Promise<LogPage | null> {
  const from = offset ?? Math.max(0, (await roughSize(artifacts, ref, length / 8)) - length);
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

/** At least the log's size, and at most `slack` more. A store gives only ranges, so this probes single bytes. */
async function roughSize(artifacts: Artifacts, ref: string, slack: number): Promise<number> {
  const reaches = async (offset: number): Promise<boolean> =>
    Boolean((await artifacts.read(ref, { offset, length: 1 }))?.length);
  let [low, high] = [0, Math.ceil(slack)];
  while (await reaches(high)) [low, high] = [high, high * 8];
  while (high - low > Math.ceil(slack)) {
    const middle = Math.floor((low + high) / 2);
    if (await reaches(middle)) low = middle;
    else high = middle;
  }
  return high;
}
