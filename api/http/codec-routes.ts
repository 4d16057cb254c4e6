import { Hono } from 'hono';
import { cors } from 'hono/cors';
import { checkOrigin, hasToken, sessionIn, turnAway } from './guards.ts';
import { type ApiSettings, limitBody } from './routes.ts';

export type Codec = (verb: 'encode' | 'decode', json: unknown) => Promise<{ status: 200 | 400; body: object }>;

/** Lets the Temporal UI show encrypted histories to someone who is signed in to the board. */
export function codecRoutes(codec: Codec, settings: ApiSettings): Hono {
  const { token, temporalUi } = settings;
  const origin = temporalUi ? new URL(temporalUi.url).origin : undefined;
  return new Hono()
    .use(checkOrigin(settings, origin), cors({ origin: origin ?? [], credentials: true, allowMethods: ['POST'] }))
    .post('/:verb{encode|decode}', limitBody('The request', 16 * 1024 * 1024), async (c) => {
      if (!hasToken(c, token) && !sessionIn(c, token)) turnAway(c);
      const verb = c.req.param('verb') === 'encode' ? 'encode' : 'decode';
      const { status, body } = await codec(verb, await c.req.json().catch(() => null));
      return c.json(body, status);
    });
}
