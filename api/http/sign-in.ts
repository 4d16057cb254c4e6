import { deleteCookie, setCookie } from 'hono/cookie';
import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { cookieName, proofOf } from './guards.ts';
import { issuePass, LIFETIME, readPass } from './passes.ts';
import { type ApiSettings, newRoutes, type Routes, refuse } from './routes.ts';
import { gives, takes } from './schemas.ts';

/** Trades a one-time link for a session. These routes are the board's own, so the OpenAPI document leaves them out. */
export function signInRoutes({ token, publicUrl }: ApiSettings): Routes {
  const routes = newRoutes();
  const used = new LRUCache<string, true>({ ttl: LIFETIME.link, ttlAutopurge: true });
  // A restart forgets which links were used, so it honours none from before it.
  const startedAt = Date.now();

  routes.openapi(
    {
      method: 'post',
      path: '/sign-in',
      hide: true,
      request: { body: takes(z.strictObject({ pass: z.string() })) },
      responses: { 200: gives('Signed in.', z.object({ proof: z.string() })) },
    },
    (c) => {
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
    },
  );

  routes.post('/sign-out', (c) => {
    deleteCookie(c, cookieName(token));
    return c.body(null, 204);
  });
  return routes;
}
