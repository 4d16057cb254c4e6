// A factory on another machine, reached through its HTTP API with a personal token and nothing else.
import { attempt } from '../adapters/attempts.ts';
import { fetchIn } from '../adapters/http/transport.ts';
import { messageOf, UsageError } from '../domain/faults.ts';
import type { Surroundings } from '../domain/ports/adapter.ts';
import { type Account, apiClient, type CardClient } from './api-client.ts';

const PATIENCE = 60_000;

function originIn(address: string): string {
  const url = attempt(() => new URL(address));
  const isLocal = url?.protocol === 'http:' && ['localhost', '127.0.0.1', '[::1]'].includes(url.hostname);
  if (url && (url.protocol === 'https:' || isLocal)) return url.origin;
  throw new UsageError(
    'JIDOKA_URL has to be an https address, such as https://jidoka.example.com, because your token is sent to it. ' +
      'Plain http works only for localhost.',
  );
}

export function remoteFactory(address: string, env: Surroundings['env']): CardClient & Account {
  const origin = originIn(address);
  const token = env.JIDOKA_TOKEN?.trim() ?? '';
  if (!/^[!-~]+$/.test(token)) {
    throw new UsageError(`Set JIDOKA_TOKEN to your personal token for ${origin}, or unset JIDOKA_URL.`);
  }

  return apiClient(origin, token, async (url, request) => {
    const options = { ...request, redirect: 'manual', signal: AbortSignal.timeout(PATIENCE) } as const;
    const response = await fetchIn(env)(url, options).catch((error: Error) => {
      throw new Error(`${origin} cannot be reached (${messageOf(error.cause ?? error)}). Check JIDOKA_URL.`);
    });
    return { status: response.status, type: response.headers.get('content-type') ?? '', text: await response.text() };
  });
}
