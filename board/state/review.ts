// What this browser remembers of one person's review of a card: unsent comments, viewed files and the last look.
import type { LineComment } from '../../domain/text/line-comments.ts';
import { DAY } from '../../domain/time.ts';
import { createStore } from './page.ts';
import { live } from './server.ts';

const PREFIX = 'review ';
const KEPT_FOR = 60 * DAY;

export interface Comment extends LineComment {
  id: string;
  /** The content whose lines it counts. */
  blob: string;
}

export interface Review {
  comments: Comment[];
  /** The version of each file that was marked. */
  viewed: Record<string, string>;
  /** The change that was last on the page, and the head of the one before it. */
  looked: { change: string; head: string; earlier?: string } | null;
  changedAt: number;
}

const UNSTARTED: Review = { comments: [], viewed: {}, looked: null, changedAt: 0 };
const reviews = createStore<Record<string, Review>>({});

function load(): void {
  const kept: Record<string, Review> = {};
  for (const name of Object.keys(localStorage).filter((key) => key.startsWith(PREFIX))) {
    try {
      const review: Review = JSON.parse(localStorage.getItem(name) ?? '');
      if (Date.now() - review.changedAt < KEPT_FOR) kept[name] = review;
    } catch {
      // It is damaged, and is removed with those that are old.
    }
    if (!kept[name]) localStorage.removeItem(name);
  }
  reviews.set(kept);
}
load();
addEventListener('storage', load);

const nameOf = (runId: string): string => `${PREFIX}${runId} ${live.get().viewer?.name}`;

export function useReview<Part extends keyof Review>(runId: string, part: Part): Review[Part] {
  return reviews.use((all) => (all[nameOf(runId)] ?? UNSTARTED)[part]);
}

export function changeReview(runId: string, change: (review: Review) => Partial<Review>): void {
  const name = nameOf(runId);
  const before = reviews.get()[name] ?? UNSTARTED;
  const review = { ...before, ...change(before), changedAt: Date.now() };
  reviews.set({ ...reviews.get(), [name]: review });
  try {
    localStorage.setItem(name, JSON.stringify(review));
  } catch {
    // The storage is full. The review lasts as long as the page.
  }
}

export const isWritten = ({ text }: Comment): boolean => text.trim() !== '';

export function changeComment(runId: string, id: string, change: Partial<Comment>): void {
  changeReview(runId, ({ comments }) => ({ comments: comments.map((c) => (c.id === id ? { ...c, ...change } : c)) }));
}

export function removeComments(runId: string, ids: string[]): void {
  changeReview(runId, ({ comments }) => ({ comments: comments.filter(({ id }) => !ids.includes(id)) }));
}
