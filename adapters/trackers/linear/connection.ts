// Linear's credentials, and what its answers mean. It puts most faults in the body, under HTTP 200 and 400 alike.
import * as z from 'zod';
import { PermanentError } from '../../../domain/faults.ts';
import { clip } from '../../../domain/limits.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import { type Answer, jsonIn, parsed, Refusal } from '../../http/answer.ts';
import { waitNamedIn } from '../../http/back-off.ts';
import { Http } from '../../http/client.ts';
import { type Credential, optionalSecret, readSecret, readToken, renewable } from '../../http/credential.ts';
import type { LinearOptions } from '../options.ts';

const LINEAR = { name: 'Linear', setting: 'tracker.apiUrl', timeout: 30_000 };
const SCOPES = 'read,write,app:assignable,app:mentionable';

export function connectLinear(options: LinearOptions, surroundings: Surroundings): Http {
  const clientId = optionalSecret(surroundings, options.clientIdEnv);
  const credential = clientId ? appCredential(clientId, options, surroundings) : keyCredential(options, surroundings);
  const fault = (answer: Answer) => faultIn(answer, credential.fix);
  return new Http({ ...LINEAR, root: options.apiUrl, credential, rateLimit, fault }, surroundings.env);
}

function keyCredential({ tokenEnv }: LinearOptions, surroundings: Surroundings): Credential {
  return {
    fix: `Set ${tokenEnv} to a Linear API key with read and write access to the team.`,
    authorization() {
      const token = readToken(surroundings, tokenEnv, 'a Linear API key');
      // Linear refuses an API key that is sent as a bearer token.
      return token.startsWith('lin_api_') ? token : `Bearer ${token}`;
    },
  };
}

function appCredential(client_id: string, options: LinearOptions, surroundings: Surroundings): Credential {
  const { apiUrl, clientIdEnv, clientSecretEnv } = options;
  const fix = `Check ${clientIdEnv} and ${clientSecretEnv}, and that the app has client credentials switched on and access to the team.`;
  const app = { fix, quota: client_id };
  const fault = ({ status }: Answer) =>
    status >= 400 && status < 500
      ? new PermanentError(`Linear gave the app no token (HTTP ${status}). ${fix}`)
      : undefined;
  const oauth = new Http({ ...LINEAR, root: new URL(apiUrl).origin, credential: app, fault }, surroundings.env);
  const token = renewable(async () => {
    const client_secret = readSecret(surroundings, clientSecretEnv, "the Linear app's client secret");
    const body = new URLSearchParams({ grant_type: 'client_credentials', scope: SCOPES, client_id, client_secret });
    const answer = await oauth.send('/oauth/token', { method: 'POST', body });
    return { token: (await parsed(z.object({ access_token: z.string() }), jsonIn(answer), LINEAR)).access_token };
  });
  return { ...app, ...token };
}

const Extensions = z.object({ code: z.string(), type: z.string(), userPresentableMessage: z.string() }).partial();
const Errors = z.array(z.object({ message: z.string().default(''), extensions: Extensions.default({}) })).catch([]);

/** The SDK's error classes go by `type` alone, and Linear gives some errors, such as its rate limit, only a `code`. */
function errorsIn(answer: Answer): { kinds: string; said: string } {
  const errors = Errors.parse(Object(jsonIn(answer)).errors);
  const words = errors.flatMap(({ message, extensions }) => [message, extensions.userPresentableMessage]);
  return {
    kinds: errors.map(({ extensions }) => `${extensions.code} ${extensions.type}`).join(' '),
    said: clip(words.filter(Boolean).join(': '), 500) || `HTTP ${answer.status}`,
  };
}

/** The time until every quota that is used up has been reset, where Linear names it. */
function rateLimit(answer: Answer): number | null | undefined {
  const { status, headers } = answer;
  if (status !== 429 && !/ratelimited/i.test(errorsIn(answer).kinds)) return undefined;
  const resets = ['requests', 'complexity', 'endpoint-requests']
    .filter((quota) => headers.get(`x-ratelimit-${quota}-remaining`) === '0')
    .map((quota) => Number(headers.get(`x-ratelimit-${quota}-reset`)) - Date.now())
    .filter((wait) => wait > 0);
  return resets.length > 0 ? Math.max(...resets) : waitNamedIn(headers);
}

/** A refusal gets the status that REST would give it. */
function faultIn(answer: Answer, fix: string): Error | undefined {
  const { kinds, said } = errorsIn(answer);
  if (answer.status === 200 && !kinds && Object(jsonIn(answer)).data) return undefined;
  if (answer.status === 401 || /authentication/i.test(kinds)) {
    return new Refusal(`Linear does not accept the credential. ${fix}`, 401);
  }
  if (/forbidden/i.test(kinds)) return new Refusal(`Linear forbids this request (${said}). ${fix}`, 403);
  const refused = `Linear refused a request (${said}). Run \`jidoka doctor\`.`;
  if (/^entity not found/i.test(said)) return new Refusal(refused, 404);
  if (/^conflict on insert/i.test(said)) return new Refusal(refused, 409);
  if (/usage.limit|feature.not.accessible/i.test(kinds)) {
    return new Refusal(`The workspace's Linear plan does not allow this (${said}). Upgrade the plan, then retry.`, 402);
  }
  if (/input|validation/i.test(kinds)) return new Refusal(refused, 422);
  return new Error(`Linear failed to answer (${said}). It may be down, so try again later.`);
}
