import type { Context } from 'hono';
import * as z from 'zod';
import { TokenView, WantedToken, Whoami } from '../../domain/schemas/access.ts';
import { whoami } from '../access/rights.ts';
import { Tokens } from '../access/tokens.ts';
import { type ApiSettings, type Guarded, type Routes, refuse } from './routes.ts';
import { get, gives, post, REFUSALS, takes } from './schemas.ts';

const Token = TokenView.meta({ id: 'Token' });

/** Who the caller is, and their personal tokens. */
export function addAccessRoutes(routes: Routes, { credentials }: ApiSettings): void {
  const tokensOf = ({ var: { client } }: Context<Guarded>): Tokens =>
    new Tokens(credentials, client.configured, client.sender);

  const whoRoute = get('/whoami', 'Who the caller is, and their rights in each project', {
    responses: { 200: gives('The caller.', Whoami), ...REFUSALS },
  });
  routes.openapi(whoRoute, (c) => c.json(whoami(c.var.client.configured, c.var.client.sender), 200));

  const listRoute = get('/tokens', "The caller's personal tokens, or everyone's for an operator of every project", {
    responses: { 200: gives('The tokens, the oldest first.', z.array(Token)), ...REFUSALS },
  });
  routes.openapi(listRoute, async (c) => c.json(await tokensOf(c).list(), 200));

  const createRoute = post('/tokens', 'Create a personal token. A token cannot create another', {
    request: { body: takes(WantedToken) },
    responses: {
      201: gives('The token. Its secret is shown only here.', TokenView.extend({ token: z.string() })),
      ...REFUSALS,
    },
  });
  routes.openapi(createRoute, async (c) => c.json(await tokensOf(c).create(c.req.valid('json')), 201));

  const revokeRoute = post('/tokens/{id}/revoke', 'Revoke a personal token, and end its sign-ins', {
    request: { params: z.object({ id: z.string() }) },
    responses: { 200: gives('The token.', Token), ...REFUSALS },
  });
  routes.openapi(revokeRoute, async (c) => c.json(await tokensOf(c).revoke(c.req.valid('param').id), 200));

  // For `jidoka open` on a machine that has only a personal token.
  routes.post('/sign-in-links', async (c) => {
    const { credential } = c.var;
    if (credential?.kind !== 'token') return refuse(403, 'Only a personal token can be traded for a sign-in link.');
    return c.json({ fragment: await credentials.signInLink('', credential.holder, credential.id) }, 201);
  });
}
