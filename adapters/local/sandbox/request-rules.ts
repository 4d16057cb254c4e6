// Which requests to a registry are downloads.

import type { IncomingMessage } from 'node:http';
import { gunzipSync } from 'node:zlib';
import { attempt } from '../../attempts.ts';
import { requestBody } from '../../http/loopback.ts';

const LARGEST_FETCH = 16 * 1024 * 1024;
/** All that git says when it asks for objects. None of it has room for a file. */
const FETCH_LINE =
  /^((want|have|shallow) [\da-f]{40,64}( [\w=./():+-]{1,80}){0,20}|(command|agent|object-format|session-id)=[!-~]{1,80}|(ref-prefix|want-ref|filter|deepen(-since|-not)?) [!-~]{1,250}|[a-z-]{1,20})\n?$/;

/** The body to send on, which only git's fetch has. Null when the request is no download. */
export async function downloadBody(request: IncomingMessage, { pathname, search }: URL): Promise<Buffer | null> {
  const { method, headers } = request;
  if (method === 'GET' || method === 'HEAD') {
    const hasBody = headers['transfer-encoding'] || Number(headers['content-length'] ?? 0) > 0;
    return hasBody || headers.upgrade || search.includes('service=git-receive-pack') ? null : Buffer.alloc(0);
  }
  const isFetch =
    pathname.endsWith('/git-upload-pack') && headers['content-type'] === 'application/x-git-upload-pack-request';
  if (method !== 'POST' || !isFetch) return null;

  const sent = await requestBody(request, LARGEST_FETCH);
  const body =
    sent && headers['content-encoding'] ? attempt(() => gunzipSync(sent, { maxOutputLength: LARGEST_FETCH })) : sent;
  return body && asksForObjects(body.toString('latin1')) ? body : null;
}

/** Each of git's lines begins with its length in four hex digits. The lengths below four only divide the lines. */
function asksForObjects(body: string): boolean {
  for (let at = 0; at < body.length; ) {
    const digits = body.slice(at, at + 4);
    if (!/^[\da-f]{4}$/.test(digits)) return false;
    const length = Math.max(Number.parseInt(digits, 16), 4);
    if (length > 4 && !FETCH_LINE.test(body.slice(at + 4, at + length))) return false;
    at += length;
  }
  return true;
}
