import { PermanentError } from '../../../domain/faults.ts';
import type { NewCard } from '../../../domain/ports/tracker.ts';
import { inertText } from '../../../domain/text/inert.ts';
import { oneLine } from '../../../domain/text/markdown.ts';
import { type Mark, withMark, withoutMark } from '../../trackers/marks.ts';
import { type Forge, TITLE_LIMIT } from './forge.ts';

export function cardMark(id: string): Mark {
  return { kind: 'card', id };
}

/** The issue for a card that the factory files. A card is refused rather than cut: the issue is its only copy. */
export function issueFor(card: NewCard, { vendor, textLimit }: Forge): { title: string; body: string } {
  // Inert text gains single zero-width spaces. The author's own are doubled, so that `filedBody` can tell them apart.
  const body = withMark(cardMark(card.id), inertText(card.body.replaceAll('\u200b', '\u200b\u200b')));
  const title = oneLine(card.title);
  for (const [part, text, limit] of [
    ['title', title, TITLE_LIMIT],
    ['text', body, textLimit],
  ] as const) {
    if (text.length <= limit) continue;
    throw new PermanentError(`The card's ${part} is over ${vendor}'s limit of ${limit} characters. Shorten it.`);
  }
  return { title, body };
}

/** The author's words in the body of an issue that the factory filed. */
export function filedBody(body: string): string {
  return withoutMark(body).replace(/\u200b(\u200b?)/g, '$1');
}
