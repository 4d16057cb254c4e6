// Signing in to the board and out of it. These routes are the board's own, so the OpenAPI document leaves them out.
import type { Context } from 'hono';
import { deleteCookie, getSignedCookie, setCookie, setSignedCookie } from 'hono/cookie';
import * as z from 'zod';
import { ForbiddenError, messageOf } from '../../domain/faults.ts';
import { sign } from '../access/api-token.ts';
import type { Attempt, Provider } from '../access/oidc.ts';
import { readsAny, whyNoProject } from '../access/rights.ts';
import type { JidokaClient } from '../client.ts';
import { cookieName, proofOf, sessionIn } from './guards.ts';
import { type ApiSettings, newRoutes, type Routes, refuse } from './routes.ts';
import { gives, post, type SignInOptions, takes } from './schemas.ts';

const [BEGIN, CALLBACK] = ['/sign-in/oidc', '/sign-in/callback'];
/** How long someone may spend at the provider, in seconds. */
const ATTEMPT_LASTS = 15 * 60;

/** Trades a one-time link or a personal token for a session, and ends one. */
export function signInRoutes(settings: ApiSettings): Routes {
  const { token, publicUrl, credentials, provider } = settings;
  const routes = newRoutes();

  routes.get('/sign-in', (c) => c.json({ oidcUrl: provider && `${publicUrl ?? ''}${BEGIN}` } satisfies SignInOptions));

  const signInRoute = post('/sign-in', 'Trade a link or a token for a session', {
    hide: true,
    request: { body: takes(z.strictObject({ pass: z.string().trim() })) },
    responses: { 200: gives('Signed in.', z.object({ proof: z.string() })) },
  });
  routes.openapi(signInRoute, async (c) => {
    const { pass } = c.req.valid('json');
    const session = await credentials.signIn(pass);
    if (!session) {
      return refuse(
        401,
        pass.startsWith('jds_')
          ? 'That link was used already or has expired. Run `jidoka open` for a new one.'
          : 'That is not a personal token of this factory, or it has expired or been revoked.',
      );
    }
    const { secret, credential } = session;
    // The browser forgets the session that this one replaces, and so could never end it.
    const replaced = await sessionIn(c, settings);
    if (replaced) await credentials.revoke(replaced);
    setCookie(c, cookieName(token), secret, {
      httpOnly: true,
      sameSite: 'Strict',
      secure: publicUrl?.startsWith('https:') && c.req.header('origin') === publicUrl,
      maxAge: (credential.expiresAt - credential.createdAt) / 1000,
    });
    return c.json({ proof: proofOf(token, credential) }, 200);
  });

  routes.post('/sign-out', async (c) => {
    const session = await sessionIn(c, settings);
    if (session) await credentials.revoke(session);
    deleteCookie(c, cookieName(token));
    return c.body(null, 204);
  });
  return routes;
}

/**
 * The way to the OpenID provider and back, which ends in a one-time link. The attempt is kept in a signed cookie, so
 * that only the browser that began it can finish it, and on any server.
 */
export function oidcRoutes(provider: () => Promise<Provider>, factory: JidokaClient, settings: ApiSettings): Routes {
  const { token, publicUrl, credentials } = settings;
  const [cookie, key] = [`${cookieName(token)}_oidc`, sign(token, 'oidc', '')];
  const callbackOf = (c: Context): string => `${publicUrl ?? new URL(c.req.url).origin}${CALLBACK}`;
  // Lax, because the way back begins on the provider's site.
  const cookieOptions = {
    path: '/sign-in',
    httpOnly: true,
    sameSite: 'Lax',
    secure: publicUrl?.startsWith('https:'),
  } as const;
  const routes = newRoutes();

  // A person reads these in a browser, so they are not JSON.
  routes.onError((error, c) => {
    const refused = error instanceof ForbiddenError;
    if (!refused) settings.warn(`A sign-in failed: ${messageOf(error)}`);
    return c.text(`${messageOf(error)}\n\nTo try again, open the board.\n`, refused ? 403 : 503);
  });

  routes.get(BEGIN, async (c) => {
    const { url, attempt } = await (await provider()).begin(callbackOf(c));
    // Only the board's query is carried through, so the way back can lead to no other site.
    const { search } = new URL(c.req.url);
    const kept = JSON.stringify({ ...attempt, view: search.length < 1000 ? search : '' });
    await setSignedCookie(c, cookie, kept, key, { ...cookieOptions, maxAge: ATTEMPT_LASTS });
    c.header('Cache-Control', 'no-store');
    return c.redirect(url);
  });

  routes.get(CALLBACK, async (c) => {
    const kept = await getSignedCookie(c, key, cookie);
    if (!kept) throw new ForbiddenError('This sign-in was begun in another browser, or too long ago.');
    deleteCookie(c, cookie, cookieOptions);
    const { view, ...attempt }: Attempt & { view: string } = JSON.parse(kept);
    const who = await (await provider()).finish(new URL(callbackOf(c) + new URL(c.req.url).search), attempt);
    if (!readsAny(factory.configured, who)) throw new ForbiddenError(whyNoProject(factory.configured, who));
    c.header('Cache-Control', 'no-store');
    return c.redirect(await credentials.signInLink(`/${view}`, who));
  });
  return routes;
}
