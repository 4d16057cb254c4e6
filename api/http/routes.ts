import { OpenAPIHono } from '@hono/zod-openapi';
import type { Context, MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { HTTPException } from 'hono/http-exception';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { LRUCache } from 'lru-cache';
import { ForbiddenError, NotFoundError, PermanentError, UsageError } from '../../domain/faults.ts';
import { schemaProblems } from '../../domain/schemas/problems.ts';
import type { Credential, Credentials } from '../access/credentials.ts';
import type { Provider } from '../access/oidc.ts';
import type { JidokaClient } from '../client.ts';

export type Routes = OpenAPIHono<Guarded>;

/** Routes that check what they are given, and name each key that is wrong. */
export function newRoutes(): Routes {
  return new OpenAPIHono<Guarded>({
    defaultHook: (result) => {
      if (!result.success) refuse(400, schemaProblems(result.error).join('; '));
    },
  });
}

/** The request's path parameters and its query, both checked. */
export function inputOf<Param extends object, Query extends object>(
  c: Context<Guarded, string, { out: { param: Param; query: Query } }>,
): Param & Query {
  return { ...c.req.valid('param'), ...c.req.valid('query') } as Param & Query;
}

const SHARED_FOR = 15_000;

export interface SharedReads<T> {
  (client: JidokaClient, seen: string | undefined, about: unknown[], read: () => Promise<T>): Promise<T>;
  forget(): void;
}

/** All who may read the same projects and have `seen` the same state get the same read, so that many tabs cost what one does. */
export function sharedReads<T>(): SharedReads<T> {
  const reads = new LRUCache<string, Promise<T>>({ max: 50, ttl: SHARED_FOR, ttlAutopurge: true });
  function share(client: JidokaClient, seen: string | undefined, about: unknown[], read: () => Promise<T>): Promise<T> {
    if (!seen) return read();
    const id = JSON.stringify([client.readable, seen, about]);
    const known = reads.get(id);
    if (known) return known;
    const reading = read();
    reads.set(id, reading);
    reading.catch(() => reads.delete(id));
    return reading;
  }
  return Object.assign(share, { forget: () => reads.clear() });
}

export function refuse(status: ContentfulStatusCode, message: string): never {
  throw new HTTPException(status, { message });
}

/** Any fault that we do not know is taken for one that may pass, such as Temporal or a tracker being away. */
export function statusOf(error: unknown): ContentfulStatusCode {
  if (error instanceof HTTPException) return error.status;
  if (error instanceof ForbiddenError) return 403;
  if (error instanceof NotFoundError) return 404;
  if (error instanceof UsageError) return 400;
  return error instanceof PermanentError ? 409 : 503;
}

export function limitBody(what: string, bytes: number): MiddlewareHandler {
  const error = `${what} is over the limit of ${bytes / 1024 / 1024} MB.`;
  // The rest of the body is never read, so the connection cannot carry another request.
  const limited = bodyLimit({ maxSize: bytes, onError: (c) => c.json({ error }, 413, { Connection: 'close' }) });
  return (c, next) => {
    // Hono copies a request that states no length, and can copy only a real Request, which the Node server's is not.
    const { url, method, headers, body } = c.req.raw;
    if (body && !headers.has('content-length')) c.req.raw = new Request(url, { method, headers, body, duplex: 'half' });
    return limited(c, next);
  };
}

export interface ApiSettings {
  address: string;
  port: number;
  token: string;
  publicUrl?: string;
  userHeader?: string;
  credentials: Credentials;
  /** Null where no OpenID provider is configured. */
  provider: (() => Promise<Provider>) | null;
  /** Temporal's Web UI, for links and as the one other origin that may call the codec. */
  temporalUi: { url: string; namespace: string } | null;
  warn(message: string): void;
}

/** What the guards leave for the routes. */
export interface Guarded {
  Variables: {
    /** It sees and does only what the caller may. */
    client: JidokaClient;
    /** The same for a request that has lasted. Null once its credential has ended. */
    clientNow(): Promise<JidokaClient | null>;
    /** The personal token or the session. Null for the API token. */
    credential: Credential | null;
  };
}
