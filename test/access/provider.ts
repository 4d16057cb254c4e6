import { generateKeyPairSync } from 'node:crypto';
import { createServer } from 'node:http';
import Provider from 'oidc-provider';
import { onTestFinished } from 'vitest';
import { listenOnLoopback } from '../../adapters/http/loopback.ts';

export const CLIENT = { id: 'jidoka', secret: 'a made-up secret, with signs: +/=%' };

const LOGIN =
  '<!doctype html><title>Provider</title><form><label>Login <input name="login"></label><button>Log in</button></form>';

/**
 * A real OpenID provider on loopback, whose login page asks only for a name. Its address is `localhost`, so that a
 * browser takes it for another site than a board on 127.0.0.1.
 */
export async function startProvider(accounts: Record<string, object>) {
  const server = createServer();
  const { port, close } = await listenOnLoopback(server);
  onTestFinished(close);
  const issuer = `http://localhost:${port}`;

  /** The board's address is known only once it listens, and it needs the issuer first. */
  function register(board: string) {
    const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });
    const provider = new Provider(issuer, {
      clients: [{ client_id: CLIENT.id, client_secret: CLIENT.secret, redirect_uris: [`${board}/sign-in/callback`] }],
      jwks: { keys: [key] },
      cookies: { keys: ['made-up'] },
      claims: { email: ['email', 'email_verified'], profile: ['groups'] },
      pkce: { required: () => true },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
      // The library's own pages load a font from the internet.
      features: { devInteractions: { enabled: false } },
      renderError(context, out) {
        context.body = out;
      },
      findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId, ...accounts[accountId] }) }),
    });
    const handle = provider.callback();

    server.on('request', async (request, response) => {
      const { pathname, searchParams } = new URL(request.url ?? '', issuer);
      if (!pathname.startsWith('/interaction/')) return handle(request, response);
      const accountId = searchParams.get('login');
      if (!accountId) return response.writeHead(200, { 'content-type': 'text/html' }).end(LOGIN);
      if (!accounts[accountId]) return provider.interactionFinished(request, response, { error: 'access_denied' });
      const grant = new provider.Grant({ accountId, clientId: CLIENT.id });
      grant.addOIDCScope('openid email profile');
      const result = { login: { accountId }, consent: { grantId: await grant.save() } };
      return provider.interactionFinished(request, response, result);
    });
  }
  return { issuer, register };
}
