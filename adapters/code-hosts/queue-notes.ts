// A code host's queue forgets a pull request that it throws out. These comments remember that its head was queued, so
// that a change which fails there is not queued for ever.
import { type Comment, type Mark, markOf } from '../trackers/marks.ts';

type Note = (head: string, queue: string) => [mark: Mark, text: string];

export const queueNotes: Record<'entered' | 'left', Note> = {
  entered: (head, queue) => [{ kind: 'queued', id: head }, `Jidoka added ${head} to the ${queue}.`],
  left: (head, queue) => [{ kind: 'dequeued', id: head }, `Jidoka took ${head} out of the ${queue}.`],
};

/** Whether the factory queued this head, and has not taken it out since. `thread` is in order of creation. */
export function hasQueued(thread: Pick<Comment, 'body' | 'ownAccount'>[], head: string): boolean {
  return thread.map(markOf).findLast((mark) => mark?.id === head)?.kind === 'queued';
}
