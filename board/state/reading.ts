import { useEffect, useState } from 'react';
import { messageOf } from '../../domain/faults.ts';
import { call } from './server.ts';
import { createStore } from './store.ts';

const AGAIN_AFTER = 3000;

export const clock = createStore(Date.now());
setInterval(() => document.hidden || clock.set(Date.now()), 1000);

/** A number that changes every so many seconds, and is the same in all tabs. */
export const useBeat = (seconds: number): number => clock.use((now) => Math.floor(now / 1000 / seconds));

export interface Reading<T> {
  value?: T;
  error?: string;
  /** The value is that of the current path, and not one that stays on the page while the next loads. */
  fresh: boolean;
}

export function useReading<T>(path: string | null): Reading<T> {
  const [read, setRead] = useState<{ value?: T; error?: string; path?: string }>({});
  useEffect(() => {
    let wanted = true;
    async function load(from: string): Promise<void> {
      try {
        const value = await call<T>(from);
        if (wanted) setRead({ value, path: from });
      } catch (error) {
        if (wanted) setRead((old) => ({ ...old, error: messageOf(error) }));
        setTimeout(() => wanted && load(from), AGAIN_AFTER);
      }
    }
    if (path) void load(path);
    return () => {
      wanted = false;
    };
  }, [path]);
  return { value: read.value, error: read.error, fresh: read.path === path };
}
