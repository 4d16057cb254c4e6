import type { MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { HTTPException } from 'hono/http-exception';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { PermanentError, UsageError } from '../../domain/faults.ts';
import { NotFoundError } from '../faults.ts';

export function refuse(status: ContentfulStatusCode, message: string): never {
  throw new HTTPException(status, { message });
}

/** Any fault that we do not know is taken for one that may pass, such as Temporal or a tracker being away. */
export function statusOf(error: unknown): ContentfulStatusCode {
  if (error instanceof HTTPException) return error.status;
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
