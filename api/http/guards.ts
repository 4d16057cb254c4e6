import { isIP } from 'node:net';
import type { Context, MiddlewareHandler } from 'hono';
import { getCookie } from 'hono/cookie';
import { API_TOKEN, accountAt, claiming, type Identity } from '../../domain/access/identity.ts';
import { isRestricted } from '../../domain/access/rules.ts';
import { clip } from '../../domain/limits.ts';
import { printable } from '../../domain/text/markdown.ts';
import { matches, sign } from '../access/api-token.ts';
import type { Credential } from '../access/credentials.ts';
import { operatesAll } from '../access/rights.ts';
import type { JidokaClient } from '../client.ts';
import { type ApiSettings, type Guarded, refuse } from './routes.ts';

const READS = ['GET', 'HEAD'];

/** Cookies ignore ports, so each factory on a machine needs a name of its own. */
export const cookieName = (token: string): string => `jidoka_${sign(token, 'cookie', '').slice(0, 8)}`;

/**
 * Goes with a session whenever it writes. A browser sends the cookie to every port of a host, an agent's test server
 * included. The proof is kept in the page's own storage, which no other port can read.
 */
export const proofOf = (token: string, session: Credential): string => sign(token, 'proof', session.hash);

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

export const sessionIn = (c: Context, { token, credentials }: ApiSettings): Promise<Credential | null> =>
  credentials.check('session', getCookie(c, cookieName(token)) ?? '');

/** Who is calling, and the personal token or the session that shows it. The API token has no record. */
async function identify(
  c: Context,
  settings: ApiSettings,
): Promise<{ who: Identity; credential: Credential | null } | null> {
  const { token, credentials, userHeader } = settings;
  const bearer = /^Bearer +(\S+)$/i.exec(c.req.header('authorization') ?? '')?.[1] ?? '';
  const shared = matches(bearer, token);
  const credential = shared ? null : ((await credentials.check('token', bearer)) ?? (await sessionIn(c, settings)));
  if (!shared && !credential) return null;
  const holder = credential?.holder ?? API_TOKEN;
  // Anyone can send the header. It is believed only beside one of the factory's own credentials, never a person's.
  const name = userHeader && (shared || holder.identifiedBy === 'os') && nameIn(c.req.header(userHeader) ?? '');
  return { who: name ? { name, identifiedBy: 'proxy', account: accountAt('proxy', name) } : holder, credential };
}

function turnAway(c: Context): never {
  c.header('WWW-Authenticate', 'Bearer');
  return refuse(
    401,
    'Send `Authorization: Bearer TOKEN`, with a personal token that has not expired or been revoked, or with the token ' +
      'in the file api-token of the state folder. To sign in to the board, run `jidoka open`.',
  );
}

/** Lets in a token or a session, and leaves the routes a client that does only what this caller may. */
export function authenticate(
  settings: ApiSettings,
  factory: JidokaClient,
  surface?: 'mcp',
): MiddlewareHandler<Guarded> {
  return async (c, next) => {
    const { who, credential } = (await identify(c, settings)) ?? turnAway(c);
    const session = credential?.kind === 'session' ? credential : null;
    const proof = c.req.header('x-jidoka-proof');
    if (session && !READS.includes(c.req.method) && !matches(proof ?? '', proofOf(settings.token, session))) {
      return refuse(403, 'This browser can only view the board. Sign out, and sign in again.');
    }
    const byToken = c.req.header('x-jidoka-via') === 'cli' ? 'cli' : 'api';
    const caller = { ...who, via: surface ?? (session || proof !== undefined ? 'board' : byToken) };
    c.set('client', factory.as(caller));
    c.set('credential', credential);
    c.set('clientNow', async () => ((await identify(c, settings)) ? factory.as(caller) : null));
    return next();
  };
}

/** Only the holder of the bare API token may give a name, and it is recorded as their claim. */
export function clientClaiming(c: Context<Guarded>, name: string | undefined): JidokaClient {
  const { client } = c.var;
  return client.sender.identifiedBy === 'api-token' ? client.as(claiming(client.sender, name)) : client;
}

/**
 * Guards what shows Temporal's histories, which hold every project's cards. A request that `writes` could send a reply
 * under any name, past the access rules. That is left to those who could do so anyway.
 */
export function operatorsOnly(
  settings: ApiSettings,
  factory: JidokaClient,
  writes = (c: Context): boolean => !READS.includes(c.req.method),
): MiddlewareHandler {
  return async (c, next) => {
    const { who } = (await identify(c, settings)) ?? turnAway(c);
    const projects = factory.configured;
    if (!operatesAll(projects, who)) {
      return refuse(
        403,
        `Temporal's histories are only for those who may operate every project, and ${who.name} may not.`,
      );
    }
    const unruled = !projects.some(({ policy }) => isRestricted(policy.access));
    if (writes(c) && who.identifiedBy !== 'os' && !(who.identifiedBy === 'api-token' && unruled)) {
      return refuse(403, `${who.name} can only read Temporal's histories here. Use the board or \`jidoka\` to act.`);
    }
    return next();
  };
}

/** Proxies send names as UTF-8, and Node reads headers as Latin-1. */
function nameIn(header: string): string {
  const decoded = Buffer.from(header, 'latin1').toString();
  return clip(printable(decoded.includes('\ufffd') ? header : decoded).trim(), 190);
}
