import type { RawMessageStreamEvent } from '@anthropic-ai/sdk/resources/messages';
import type { TurnRequest } from '../../../domain/ports/agent.ts';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { startRelay } from '../../local/sandbox/relay.ts';
import type { Count, Meter } from '../meter.ts';
import type { Credential } from './credential.ts';
import { borrowLogin } from './login.ts';

/** What a sandboxed program has in place of the credential. */
export interface CredentialProxy {
  credential: Credential;
  port: number;
  /** A request was turned away at the turn's cap. */
  capped(): boolean;
  close(): Promise<void>;
}

type Headers = Record<string, string>;

/** Gives no proxy when there is no login. The turn's tools can use the relay too, so the relay meters the turn. */
export function credentialProxiesFor(surroundings: Surroundings) {
  /** Kept from turn to turn, until the API refuses it. */
  let login: Headers | null = null;

  return async (
    real: Credential,
    { signal, capUsd = Infinity }: TurnRequest,
    meter: Meter,
  ): Promise<CredentialProxy | null> => {
    async function headers(renew: boolean): Promise<Headers | null> {
      if (real.env.ANTHROPIC_API_KEY) return { 'x-api-key': real.env.ANTHROPIC_API_KEY };
      if (renew || !login) login = await borrowLogin(real, surroundings, signal);
      return login;
    }
    const first = await headers(false);
    if (!first) return null;

    let capped = false;
    const relay = await startRelay(
      {
        upstream: real.env.ANTHROPIC_BASE_URL ?? '',
        paths: ['/v1/messages', '/v1/messages/count_tokens'],
        credential: async (renew) => (await headers(renew)) ?? first,
        admits() {
          capped ||= meter.total().costUsd >= capUsd;
          return !capped;
        },
        watch: () => counting(meter.beside()),
      },
      surroundings.env,
    );
    // The variable tells the program which kind of account it is on, and so how to word its requests.
    const bearer = real.env.ANTHROPIC_AUTH_TOKEN ? 'ANTHROPIC_AUTH_TOKEN' : 'CLAUDE_CODE_OAUTH_TOKEN';
    const env = { ANTHROPIC_BASE_URL: relay.url, [first.authorization ? bearer : 'ANTHROPIC_API_KEY']: relay.pass };
    return { credential: { ...real, kind: 'key', env }, port: relay.port, capped: () => capped, close: relay.close };
  };
}

/** A reply that is not streamed is one message, which holds all its counts. */
function counting(count: Count): (event: unknown) => void {
  return (event) => {
    const whole = Object(event).type === 'message';
    count((whole ? { type: 'message_start', message: event } : Object(event)) as RawMessageStreamEvent);
  };
}
