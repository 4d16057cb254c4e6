import { useEffect, useState } from 'react';
import { messageOf } from '../../domain/faults.ts';
import type { CardId } from '../../domain/work-item/names.ts';
import { createStore, notifyFault } from './store.ts';

const PROOF = 'proof';
const PATIENCE = 30_000;

type Query = Record<string, string | number | undefined>;

/** The server answered, and the answer is no. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) =>
    value === undefined || value === '' ? [] : [[name, String(value)]],
  );
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

export function cardPath({ project, key }: CardId, part: string, query: Query = {}): string {
  return withQuery(`/api/cards/${encodeURIComponent(key)}/${part}`, { project, ...query });
}

/** `crypto.randomUUID` is missing on a page that is served without TLS. */
export const newId = (): string => `board-${crypto.getRandomValues(new Uint32Array(4)).join('-')}`;

/** A GET, or a POST where there is a body. */
export async function call<T>(path: string, json?: unknown): Promise<T> {
  const response = await fetch(path, {
    method: json === undefined ? 'GET' : 'POST',
    headers: { 'content-type': 'application/json', 'x-jidoka-proof': localStorage.getItem(PROOF) ?? '' },
    body: JSON.stringify(json),
    signal: AbortSignal.timeout(PATIENCE),
  }).catch(() => {
    throw new Error('The server does not answer. Try again when it is back.');
  });
  const body = await (response.headers.get('content-type')?.includes('json') ? response.json() : response.text());
  if (response.ok) return body;
  throw new Refusal(response.status, body.error ?? body.text ?? `The server answered ${response.status}.`);
}

export async function signInFromLink(): Promise<void> {
  const pass = new URLSearchParams(location.hash.slice(1)).get('sign-in');
  if (!pass) return;
  history.replaceState(null, '', location.pathname + location.search);
  await call<{ proof: string }>('/api/sign-in', { pass }).then(
    ({ proof }) => localStorage.setItem(PROOF, proof),
    notifyFault,
  );
}

export async function signOut(): Promise<void> {
  await call('/api/sign-out', {});
  localStorage.removeItem(PROOF);
  location.reload();
}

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
