import { verify } from '@octokit/webhooks-methods';
import { PermanentError } from '../../domain/faults.ts';
import type { Surroundings } from '../../domain/ports/adapter.ts';
import { once } from '../attempts.ts';

export interface Credential {
  /** What to do when the server refuses it. */
  fix: string;
  /** The value of the `Authorization` header, unless each request brings its own. */
  authorization?(): string | Promise<string>;
  /** Whose rate limit it counts against, where that outlasts one token. */
  quota?: string;
  /** Forgets a header that the server refused. Only a credential that can get another has this. */
  discard?(authorization: string): void;
}

/** An app's token, which is kept until the server refuses it or its `renewAt` has come. */
export function renewable<Grant extends { token: string; renewAt?: number }>(obtain: () => Promise<Grant>) {
  let next = once(obtain);
  let current: Grant | undefined;
  const forget = () => {
    [next, current] = [once(obtain), undefined];
  };
  async function grant(): Promise<Grant> {
    if (Date.now() >= (current?.renewAt ?? Infinity)) forget();
    current = await next();
    return current;
  }
  return {
    grant,
    authorization: async () => `Bearer ${(await grant()).token}`,
    // Of the requests that are refused together, only the first gets a new token.
    discard: (refused: string) => void (refused === `Bearer ${current?.token}` && forget()),
  };
}

export const basicAuthorization = (user: string, password: string): string =>
  `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;

/** Null when the variable is unset or blank. */
export function optionalSecret({ env }: Surroundings, variable: string): string | null {
  return env[variable]?.trim() || null;
}

/** `what` completes "Set it to", such as "a Linear API key". */
export function readSecret(surroundings: Surroundings, variable: string, what: string): string {
  const secret = optionalSecret(surroundings, variable);
  if (secret) return secret;
  throw new PermanentError(
    `${variable} is not set. Set it to ${what}, in the environment or in .env, then run \`jidoka doctor\`.`,
  );
}

/** A secret that goes into a header. One that cannot is refused here, because fetch would quote it in its error. */
export function readToken(surroundings: Surroundings, variable: string, what: string): string {
  const token = readSecret(surroundings, variable, what);
  if (/^[!-~]+$/.test(token)) return token;
  throw new PermanentError(
    `${variable} holds a space, a line break or a character outside ASCII. Set it to ${what} and nothing else, ` +
      'then run `jidoka doctor`.',
  );
}

/** Checks a webhook's `sha256=` signature, which GitHub, Gitea and Jira all send. */
export async function isSigned(body: Uint8Array, secret: string | null, signature?: string): Promise<boolean> {
  const text = Buffer.from(body).toString();
  // The library takes text, so bytes that do not survive decoding would not be the ones verified.
  return Boolean(
    secret && signature && text && Buffer.from(text).equals(body) && (await verify(secret, text, signature)),
  );
}
