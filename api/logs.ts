import { setTimeout as sleep } from 'node:timers/promises';
import type { CardView } from '../domain/schemas/views.ts';
import type { Moment } from '../domain/work-item/history.ts';
import { hasEnded } from '../domain/work-item/stage.ts';
import type { CardClient } from './api-client.ts';
import type { CardRef } from './reader.ts';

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
  client: CardClient,
  ref: CardRef,
  options: { follow?: boolean; signal?: AbortSignal } = {},
): AsyncGenerator<Happening> {
  const told = new Set<string>();
  let log: { ref: string; offset: number } | undefined;
  let changedAt: string | undefined;

  async function* more(card: CardView): AsyncGenerator<Happening> {
    while (log) {
      const page = await client.log(card, log.ref, { offset: log.offset, length: CHUNK });
      if (!page || page.next <= log.offset) return;
      log.offset = page.next;
      yield { kind: 'output', text: page.text };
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
      yield* more(view);
      yield { kind: 'moment', moment };
      if (moment.log) log = { ref: moment.log, offset: 0 };
    }
    yield* more(view);
    yield { kind: 'caughtUp', view };
    if (!options.follow || hasEnded(view.stage) || options.signal?.aborted) return;
    await sleep(FOLLOW_EVERY);
  }
}
