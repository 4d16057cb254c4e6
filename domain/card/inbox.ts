import { readReply, refused } from '../work-item/reply.ts';
import { learn, type News } from './news.ts';
import { hear, keepOutcome } from './replies.ts';
import { type Card, tell } from './state.ts';

/** A signal as it came. */
export type Message = { kind: string; body: unknown } | { news: News[] };

/** Folds one signal into the card. A malformed one is recorded and ignored. */
export function read(card: Card, message: Message, now: number): Card {
  if ('news' in message) {
    try {
      return message.news.reduce((informed, news) => learn(informed, news, now), card);
    } catch {
      return tell(card, now, 'Ignored a malformed `news` signal.');
    }
  }
  const body: Record<string, unknown> = Object(message.body);
  const reply = readReply(message.kind, body);
  if (typeof reply !== 'string') return hear(card, reply, now);
  const text = `Ignored a malformed \`${message.kind}\` signal: ${reply}`;
  const told = tell(card, now, text);
  return typeof body.id === 'string' ? keepOutcome(told, body.id.slice(0, 200), refused(text)) : told;
}
