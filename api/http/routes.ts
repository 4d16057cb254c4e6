import { OpenAPIHono } from '@hono/zod-openapi';
import { LRUCache } from 'lru-cache';
import { schemaProblems } from '../../domain/schemas/problems.ts';
import { refuse } from './refusal.ts';
import type { Guarded } from './settings.ts';

export type Routes = OpenAPIHono<Guarded>;

/** Routes that check what they are given, and name each key that is wrong. */
export function newRoutes(): Routes {
  return new OpenAPIHono<Guarded>({
    defaultHook: (result) => {
      if (!result.success) refuse(400, schemaProblems(result.error).join('; '));
    },
  });
}

const SHARED_FOR = 15_000;

export interface SharedReads<T> {
  (seen: string | undefined, about: unknown[], read: () => Promise<T>): Promise<T>;
  forget(): void;
}

/** All who have `seen` the same state get the same read, so that many tabs cost what one does. */
export function sharedReads<T>(): SharedReads<T> {
  const reads = new LRUCache<string, Promise<T>>({ max: 50, ttl: SHARED_FOR, ttlAutopurge: true });
  function share(seen: string | undefined, about: unknown[], read: () => Promise<T>): Promise<T> {
    if (!seen) return read();
    const id = JSON.stringify([seen, about]);
    const known = reads.get(id);
    if (known) return known;
    const reading = read();
    reads.set(id, reading);
    reading.catch(() => reads.delete(id));
    return reading;
  }
  return Object.assign(share, { forget: () => reads.clear() });
}
