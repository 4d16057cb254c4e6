import { createStore } from './store.ts';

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
