import { useSyncExternalStore } from 'react';
import { messageOf } from '../../domain/faults.ts';

export interface Store<T> {
  get(): T;
  set(value: T): void;
  /** Draws the component again when the value, or the part that `pick` gives, has changed. */
  use<Part = T>(pick?: (value: T) => Part): Part;
}

export function createStore<T>(value: T): Store<T> {
  const listeners = new Set<() => void>();
  function subscribe(listener: () => void): () => void {
    listeners.add(listener);
    return () => listeners.delete(listener);
  }
  return {
    get: () => value,
    set(next) {
      value = next;
      for (const listener of listeners) listener();
    },
    use: <Part>(pick = (whole: T) => whole as unknown as Part) => useSyncExternalStore(subscribe, () => pick(value)),
  };
}

const SHOWN_FOR = 6000;
const MOST = 4;

export const notices = createStore<{ id: number; text: string; bad: boolean }[]>([]);
let serial = 0;

export const dismiss = (id: number): void => notices.set(notices.get().filter((notice) => notice.id !== id));

/** Bad news stays until it is dismissed. */
export function notify(text: string, bad = false): void {
  const id = ++serial;
  notices.set([...notices.get(), { id, text, bad }].slice(-MOST));
  if (!bad) setTimeout(() => dismiss(id), SHOWN_FOR);
}

export const notifyFault = (error: unknown): void => notify(messageOf(error), true);
