import { isIP } from 'node:net';
import type { Context, MiddlewareHandler } from 'hono';
import { getCookie } from 'hono/cookie';
import { clip } from '../../domain/limits.ts';
import { printable } from '../../domain/text/markdown.ts';
import type { Sender } from '../../domain/work-item/reply.ts';
import { matches, type Pass, readPass, sign } from './credentials.ts';
import { type ApiSettings, type Guarded, refuse } from './routes.ts';

const READS = ['GET', 'HEAD'];

/** Cookies ignore ports, so each factory on a machine needs a name of its own. */
export const cookieName = (token: string): string => `jidoka_${sign(token, 'cookie', '').slice(0, 8)}`;

/**
 * Goes with a session whenever it writes. A browser sends the cookie to every port of a host, an agent's test server
 * included. The proof is kept in the page's own storage, which no other port can read.
 */
export const proofOf = (token: string, session: string): string => sign(token, 'proof', session);

/** Stops DNS rebinding, which needs a name that its owner can point here. A bare address is no such name. */
export function checkHost({ address, publicUrl }: ApiSettings): MiddlewareHandler {
  const names = ['localhost', address.toLowerCase(), publicUrl && new URL(publicUrl).hostname];
  return (c, next) => {
    const { hostname } = new URL(c.req.url);
    if (names.includes(hostname) || isIP(hostname.replace(/^\[|\]$/g, ''))) return next();
    return refuse(403, `This server does not accept requests for ${hostname}. If it should, set \`api.publicUrl\`.`);
  };
}

/** Refuses what a page of any other origin asks for, whatever credential the browser adds. */
export function checkOrigin({ publicUrl }: ApiSettings, also?: string): MiddlewareHandler {
  return (c, next) => {
    const origin = c.req.header('origin');
    const ours = origin
      ? [new URL(c.req.url).origin, publicUrl, also].includes(origin)
      : !['cross-site', 'same-site'].includes(c.req.header('sec-fetch-site') ?? '');
    if (ours) return next();
    return refuse(403, `A page at ${origin ?? 'another site'} may not call this API. See \`api.publicUrl\`.`);
  };
}

export function hasToken(c: Context, token: string): boolean {
  return matches(/^Bearer +(\S+)$/i.exec(c.req.header('authorization') ?? '')?.[1] ?? '', token);
}

export function sessionIn(c: Context, token: string): (Pass & { proof: string }) | null {
  const cookie = getCookie(c, cookieName(token)) ?? '';
  const pass = readPass(token, 'session', cookie);
  return pass && { ...pass, proof: proofOf(token, cookie) };
}

export function turnAway(c: Context): never {
  c.header('WWW-Authenticate', 'Bearer');
  return refuse(
    401,
    'Send `Authorization: Bearer TOKEN`, with the token in the file api-token of the state folder, or run `jidoka open`.',
  );
}

/** Lets in the token or a session, and says who is calling. */
export function authenticate({ token, userHeader }: ApiSettings): MiddlewareHandler<Guarded> {
  return (c, next) => {
    const session = hasToken(c, token) ? null : (sessionIn(c, token) ?? turnAway(c));
    const proof = c.req.header('x-jidoka-proof');
    if (session && !READS.includes(c.req.method) && !matches(proof ?? '', session.proof)) {
      return refuse(403, 'This browser can only view the board. Run `jidoka open` to sign in again.');
    }
    const named = userHeader && nameIn(c.req.header(userHeader) ?? '');
    c.set('caller', { name: named || session?.name || null, via: session || proof !== undefined ? 'board' : 'api' });
    return next();
  };
}

/** Only the holder of a bare token may say who they are. */
export function senderOf(c: Context<Guarded>, claimed = 'API token'): Sender {
  const { name, via } = c.get('caller');
  return { name: name ?? claimed, via };
}

/** Proxies send names as UTF-8, and Node reads headers as Latin-1. */
function nameIn(header: string): string {
  const decoded = Buffer.from(header, 'latin1').toString();
  return clip(printable(decoded.includes('\ufffd') ? header : decoded).trim(), 200);
}
