import { useSyncExternalStore } from 'react';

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
