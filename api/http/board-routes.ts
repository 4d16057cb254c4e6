import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { Hono } from 'hono';
import { deleteCookie, setCookie } from 'hono/cookie';
import { cors } from 'hono/cors';
import { etag } from 'hono/etag';
import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { ids } from '../../workflows/messages.ts';
import { issuePass, LIFETIME, readPass } from './credentials.ts';
import { checkOrigin, cookieName, hasToken, proofOf, sessionIn, turnAway } from './guards.ts';
import { type ApiSettings, limitBody, newRoutes, type Routes, refuse } from './routes.ts';
import { gives, post, takes, type Viewer } from './schemas.ts';

const FILES = {
  '/': ['index.html', 'text/html; charset=utf-8'],
  '/main.js': ['main.js', 'text/javascript; charset=utf-8'],
  '/main.css': ['main.css', 'text/css; charset=utf-8'],
  '/icon.svg': ['icon.svg', 'image/svg+xml'],
} as const;

/** The board's own files, which hold no data and need no sign-in, and the two routes that only it uses. */
export function boardRoutes(factory: string, { temporalUi }: ApiSettings): Routes {
  const routes = newRoutes();
  const built = join(dirname(createRequire(import.meta.url).resolve('jidoka/package.json')), 'dist/board');
  for (const [path, [name, type]] of Object.entries(FILES)) {
    routes.get(path, etag(), async (c) => {
      const text = await readFile(join(built, name), 'utf8').catch(() =>
        refuse(404, 'The board is not built. Run `npm run build`.'),
      );
      return c.body(text, 200, { 'Content-Type': type, 'Cache-Control': 'no-cache' });
    });
  }

  routes.get('/api/viewer', (c) =>
    c.json({ name: c.get('caller').name, hasTemporalUi: Boolean(temporalUi) } satisfies Viewer),
  );

  routes.get('/api/cards/:key/history', (c) => {
    const { url, namespace } = temporalUi ?? refuse(404, "Temporal's Web UI is not known. Set `temporal.uiUrl`.");
    const id = ids.card(factory, { project: c.req.query('project') ?? '', key: c.req.param('key') });
    const path = ['namespaces', namespace, 'workflows', id].map(encodeURIComponent).join('/');
    return c.redirect(`${url.replace(/\/$/, '')}/${path}`);
  });
  return routes;
}

/** Trades a one-time link for a session. These routes are the board's own, so the OpenAPI document leaves them out. */
export function signInRoutes({ token, publicUrl }: ApiSettings): Routes {
  const routes = newRoutes();
  const used = new LRUCache<string, true>({ ttl: LIFETIME.link, ttlAutopurge: true });
  // A restart forgets which links were used, so it honours none from before it.
  const startedAt = Date.now();

  const signInRoute = post('/sign-in', 'Trade a link for a session', {
    hide: true,
    request: { body: takes(z.strictObject({ pass: z.string() })) },
    responses: { 200: gives('Signed in.', z.object({ proof: z.string() })) },
  });
  routes.openapi(signInRoute, (c) => {
    const pass = readPass(token, 'link', c.req.valid('json').pass);
    if (!pass || pass.issuedAt < startedAt || used.has(pass.id)) {
      return refuse(401, 'That link was used already or has expired. Run `jidoka open` for a new one.');
    }
    used.set(pass.id, true);
    const session = issuePass(token, 'session', pass.name);
    setCookie(c, cookieName(token), session, {
      httpOnly: true,
      sameSite: 'Strict',
      secure: publicUrl?.startsWith('https:') && c.req.header('origin') === publicUrl,
      maxAge: LIFETIME.session / 1000,
    });
    return c.json({ proof: proofOf(token, session) }, 200);
  });

  routes.post('/sign-out', (c) => {
    deleteCookie(c, cookieName(token));
    return c.body(null, 204);
  });
  return routes;
}

export type Codec = (verb: 'encode' | 'decode', json: unknown) => Promise<{ status: 200 | 400; body: object }>;

/** Lets the Temporal UI show encrypted histories to someone who is signed in to the board. */
export function codecRoutes(codec: Codec, settings: ApiSettings): Hono {
  const { token, temporalUi } = settings;
  const origin = temporalUi && URL.canParse(temporalUi.url) ? new URL(temporalUi.url).origin : undefined;
  return new Hono()
    .use(checkOrigin(settings, origin), cors({ origin: origin ?? [], credentials: true, allowMethods: ['POST'] }))
    .post('/:verb{encode|decode}', limitBody('The request', 16 * 1024 * 1024), async (c) => {
      if (!hasToken(c, token) && !sessionIn(c, token)) turnAway(c);
      const verb = c.req.param('verb') === 'encode' ? 'encode' : 'decode';
      const { status, body } = await codec(verb, await c.req.json().catch(() => null));
      return c.json(body, status);
    });
}
