// Sign-in through an OpenID provider: the authorization code flow, with PKCE.
import * as openid from 'openid-client';
import { once } from '../../adapters/attempts.ts';
import { optionalSecret } from '../../adapters/http/credential.ts';
import { fetchIn } from '../../adapters/http/transport.ts';
import type { OidcOptions } from '../../config/access.ts';
import { type Identity, isEmail, isShortText, normalAccount } from '../../domain/access/identity.ts';
import { ForbiddenError, messageOf } from '../../domain/faults.ts';
import type { Diagnosis, Surroundings } from '../../domain/ports/adapter.ts';
import { printable } from '../../domain/text/markdown.ts';

const TIMEOUT_SECONDS = 15;

/** What the browser keeps between leaving for the provider and coming back. */
export interface Attempt {
  state: string;
  nonce: string;
  verifier: string;
}

export interface Provider {
  begin(callback: string): Promise<{ url: string; attempt: Attempt }>;
  /** `answer` is the callback's address, with the provider's query. */
  finish(answer: URL, attempt: Attempt): Promise<Identity>;
  diagnose(): Promise<Diagnosis[]>;
}

/** The library's own message is general. The provider's words, or the network's, are in its cause. */
function causeOf(error: unknown): string {
  const { error: code, error_description: description, cause } = Object(error);
  if (code) return description ? `${code}: ${description}` : String(code);
  return cause instanceof Error ? `${messageOf(error)}: ${causeOf(cause)}` : messageOf(error);
}

function authentication(secret: string | null): openid.ClientAuth {
  if (!secret) return openid.None();
  // Providers differ in how they decode a secret in a header, so the body is used wherever it is accepted.
  return (server, ...request) => {
    const inBody = server.token_endpoint_auth_methods_supported?.includes('client_secret_post');
    return (inBody ? openid.ClientSecretPost : openid.ClientSecretBasic)(secret)(server, ...request);
  };
}

export function createProvider(options: OidcOptions, surroundings: Surroundings): Provider {
  const { issuer, clientId, scopes, userClaim, groupsClaim } = options;
  const secret = optionalSecret(surroundings, options.clientSecretEnv);
  // At the first sign-in, so that a provider that is down does not keep the factory from starting.
  const discovered = once(() =>
    openid
      .discovery(new URL(issuer), clientId, undefined, authentication(secret), {
        [openid.customFetch]: fetchIn(surroundings.env) as openid.CustomFetch,
        // The configuration allows plain HTTP on loopback alone.
        execute: issuer.startsWith('http:') ? [openid.allowInsecureRequests] : [],
        timeout: TIMEOUT_SECONDS,
      })
      .catch((error: unknown) => {
        throw new Error(`The OpenID provider ${issuer} cannot be used (${causeOf(error)}). Check \`api.oidc.issuer\`.`);
      }),
  );

  return {
    async begin(callback) {
      const attempt = {
        state: openid.randomState(),
        nonce: openid.randomNonce(),
        verifier: openid.randomPKCECodeVerifier(),
      };
      const url = openid.buildAuthorizationUrl(await discovered(), {
        redirect_uri: callback,
        scope: [...new Set(['openid', ...scopes])].join(' '),
        state: attempt.state,
        nonce: attempt.nonce,
        code_challenge: await openid.calculatePKCECodeChallenge(attempt.verifier),
        code_challenge_method: 'S256',
      });
      return { url: url.href, attempt };
    },

    async finish(answer, { state, nonce, verifier }) {
      const config = await discovered();
      async function readClaims(): Promise<Claims[]> {
        const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
        const tokens = await openid.authorizationCodeGrant(config, answer, checks);
        const signed = tokens.claims();
        if (!signed) throw new Error('it gave no ID token');
        const complete = userClaim in signed && groupsClaim in signed;
        if (complete || !config.serverMetadata().userinfo_endpoint) return [signed];
        return [signed, await openid.fetchUserInfo(config, tokens.access_token, signed.sub)];
      }
      const claims = await readClaims().catch((error: unknown) => {
        throw new ForbiddenError(`The provider did not sign you in (${causeOf(error)}).`);
      });
      return identityIn(claims, options);
    },

    async diagnose() {
      await discovered();
      const client = secret ? 'with a secret' : `as a public one, since ${options.clientSecretEnv} is not set`;
      return [
        { level: 'ok', subject: 'sign-in', text: `Reached ${issuer}. Jidoka is its client ${clientId}, ${client}.` },
      ];
    },
  };
}

type Claims = Record<string, unknown>;

/** `sources` are the ID token's claims, then those of the provider's user info. */
export function identityIn(
  sources: Claims[],
  { userClaim, groupsClaim }: Pick<OidcOptions, 'userClaim' | 'groupsClaim'>,
): Identity {
  const first = (claim: string): unknown => sources.find((claims) => claim in claims)?.[claim];
  const user = first(userClaim);
  if (!isShortText(user) || user.length > 190 || printable(user) !== user) {
    throw new ForbiddenError(
      `The provider gave no \`${userClaim}\` for you. Check \`api.oidc.scopes\` and \`userClaim\`.`,
    );
  }
  // Many providers let people type any address.
  const isVerified = sources.some(({ email, email_verified }) => email === user && String(email_verified) === 'true');
  if (userClaim === 'email' && !(isEmail(user) && isVerified)) {
    throw new ForbiddenError(
      `The provider has not verified ${user}. Verify it there. If it verifies no addresses, set \`api.oidc.userClaim\`.`,
    );
  }
  const account = userClaim === 'email' ? normalAccount(user) : `oidc:${user}`;
  return { name: user, identifiedBy: 'oidc', account, groups: [first(groupsClaim)].flat().filter(isShortText) };
}
