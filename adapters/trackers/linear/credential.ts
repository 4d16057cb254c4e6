import * as z from 'zod';
import { PermanentError } from '../../../domain/faults.ts';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { type BackOff, backOffFor, retryAfter } from '../../http/back-off.ts';
import { optionalSecret, readSecret, readToken } from '../../http/secret.ts';
import type { LinearOptions } from './options.ts';

export const TIMEOUT_MS = 30_000;
const SCOPES = 'read,write,app:assignable,app:mentionable';

export interface Credential {
  backOff: BackOff;
  /** What to do when Linear refuses it. */
  fix: string;
  /** The value of the `Authorization` header. */
  header(): Promise<string>;
  /** Forgets a header that Linear refused. False when there is no other to be had. */
  discard(header: string): boolean;
}

export function credentialOf(options: LinearOptions, surroundings: Surroundings): Credential {
  const clientId = optionalSecret(surroundings, options.clientIdEnv);
  if (clientId) return appCredential(clientId, options, surroundings);
  const token = readToken(surroundings, options.tokenEnv, 'a Linear API key');
  return {
    backOff: backOffFor('Linear', options.apiUrl, token),
    fix: `Set ${options.tokenEnv} to a Linear API key with read and write access to the team.`,
    // Linear refuses an API key that is sent as a bearer token.
    header: async () => (token.startsWith('lin_api_') ? token : `Bearer ${token}`),
    discard: () => false,
  };
}

/** An app's token is used until Linear refuses it, which covers expiry and revocation alike. */
function appCredential(clientId: string, options: LinearOptions, surroundings: Surroundings): Credential {
  const secret = readSecret(surroundings, options.clientSecretEnv, "the Linear app's client secret");
  const backOff = backOffFor('Linear', options.apiUrl, clientId);
  const fix =
    `Check ${options.clientIdEnv} and ${options.clientSecretEnv}, and that the app has client credentials ` +
    'switched on and access to the team.';
  let current: string | null = null;
  let granting: Promise<string> | null = null;

  async function grant(): Promise<string> {
    const fields = { grant_type: 'client_credentials', scope: SCOPES, client_id: clientId, client_secret: secret };
    const response = await fetch(new URL('/oauth/token', options.apiUrl), {
      method: 'POST',
      body: new URLSearchParams(fields),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const { status, headers } = response;
    const body = await response.text();
    if (status === 429) throw backOff.hold(retryAfter(headers.get('retry-after')));
    if (status >= 500) throw new Error(`Linear answered HTTP ${status} to a request for a token.`);
    if (!response.ok) throw new PermanentError(`Linear gave the app no token (HTTP ${status}). ${fix}`);
    current = `Bearer ${z.object({ access_token: z.string() }).parse(JSON.parse(body)).access_token}`;
    return current;
  }

  return {
    backOff,
    fix,
    async header() {
      if (current) return current;
      granting ??= grant().finally(() => {
        granting = null;
      });
      return granting;
    },
    discard(header) {
      if (current === header) current = null;
      return true;
    },
  };
}
