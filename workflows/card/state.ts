import type { SavedStep } from '../../domain/card/begun.ts';
import { type Message, read } from '../../domain/card/inbox.ts';
import type { News } from '../../domain/card/news.ts';
import type { Card } from '../../domain/card/state.ts';
import type { Signal } from '../../domain/migrations/versions.ts';
import { CANCEL } from '../checkpoints.ts';
import { toCard } from '../messages.ts';
import type { MirrorState } from './reporter.ts';

/** What a card's workflow keeps. */
export interface CardState {
  card: Card;
  inbox: Message[];
  running: SavedStep | null;
  mirrors: MirrorState;
}

export const CANCELLED: Message = { news: [{ kind: 'withdrawn', why: 'Its workflow was cancelled.' }] };

export function messagesIn(signals: Signal[]): Message[] {
  return signals.flatMap(({ name, args: [body] }) => {
    if (name === CANCEL) return CANCELLED;
    if (name === toCard.news.name) return { news: body as News[] };
    return Object.hasOwn(toCard.replies, name) ? { kind: name, body } : [];
  });
}

export const readAll = (card: Card, messages: Message[], now: number): Card =>
  messages.reduce((reading, message) => read(reading, message, now), card);
