// A card that reverts or mends a commit.

import { short } from '../card/work.ts';
import { clip } from '../limits.ts';
import type { NewCard } from '../ports/tracker.ts';
import { paragraphs } from '../text/markdown.ts';
import { lastLine, namedInLastLine } from './last-line.ts';
import { mergeOf, type WorkItem } from './state.ts';

/** What a merge brought to the base. `base` is null where that is the commit's first parent. */
export interface Reverted {
  base: string | null;
  commit: string;
}

export function revertedBy(card: { body: string }): Reverted | null {
  const [commit, base = null] = namedInLastLine(card, 'Reverts')?.split('..').reverse() ?? [];
  return commit ? { base, commit } : null;
}

/** The reverts that have merged, each with its own commit and the hash, perhaps short, of the one that it undoes. */
export const mergedReverts = (
  cards: Pick<WorkItem, 'key' | 'source' | 'outcome'>[],
): { key: string; commit: string; undoes: string }[] =>
  cards.flatMap((card) => {
    const [undoes, commit] = [revertedBy(card.source)?.commit, mergeOf(card)?.commit];
    return undoes && commit ? { key: card.key, commit, undoes } : [];
  });

/** The cards come first, since a person who squashes a revert's pull request may leave no word in git of what it undoes. */
export async function isReverted(
  commit: string,
  reverts: ReturnType<typeof mergedReverts>,
  inGit: (commit: string) => Promise<boolean>,
): Promise<boolean> {
  const own = reverts.filter(({ undoes }) => commit.startsWith(undoes));
  if (own.length === 0) return inGit(commit);
  return (await Promise.all(own.map((revert) => isReverted(revert.commit, reverts, inGit)))).includes(false);
}

/** A revert mends too. */
export const mendedBy = (card: { body: string }): string | null =>
  (namedInLastLine(card, 'Mends') ?? namedInLastLine(card, 'Reverts'))?.split('..').at(-1) ?? null;

/** The card that undoes a merged one. */
export function revertOf({ key, title }: { key: string; title: string }, { base, commit }: Reverted): NewCard {
  return {
    id: `revert-${commit}`,
    title: `Revert: ${clip(title, 200)}`,
    body: paragraphs(
      `Undo ${key}, which was merged as ${short(commit)}. Keep what has been merged since.`,
      lastLine('Reverts', base ? `${base}..${commit}` : commit),
    ),
  };
}
