// The last line of a card's text can say that the card reverts or mends a commit. Every tracker keeps a line of text,
// and only the last counts, so that quoted output cannot pose as one.
import { short } from '../card/work.ts';
import { clip } from '../limits.ts';
import type { NewCard } from '../ports/tracker.ts';
import { paragraphs } from '../text/markdown.ts';

/** What a merge brought to the base. `base` is null where that is the commit's first parent. */
export interface Reverted {
  base: string | null;
  commit: string;
}

const LAST_LINE = /(?:^|\n)Jidoka-(Reverts|Mends): +(?:([\da-f]{7,64})\.\.)?([\da-f]{7,64})\s*$/;

export const mendsLine = (commit: string): string => `Jidoka-Mends: ${commit}`;

export function revertedBy({ body }: { body: string }): Reverted | null {
  const [, verb, base = null, commit] = LAST_LINE.exec(body) ?? [];
  return verb === 'Reverts' && commit ? { base, commit } : null;
}

/** A revert mends too. */
export const mendedBy = ({ body }: { body: string }): string | null => LAST_LINE.exec(body)?.[3] ?? null;

/** The card that undoes a merged one. */
export function revertOf({ key, title }: { key: string; title: string }, { base, commit }: Reverted): NewCard {
  return {
    id: `revert-${commit}`,
    title: `Revert: ${clip(title, 200)}`,
    body: paragraphs(
      `Undo ${key}, which was merged as ${short(commit)}. Keep what has been merged since.`,
      `Jidoka-Reverts: ${base ? `${base}..` : ''}${commit}`,
    ),
  };
}
