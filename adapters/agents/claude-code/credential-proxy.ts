import { mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { RawMessageStreamEvent } from '@anthropic-ai/sdk/resources/messages';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { TurnRequest } from '../../../domain/ports/agent.ts';
import { listenOnLoopback } from '../../http/loopback.ts';
import { PROXY_VARIABLE } from '../../local/sandbox/entry.ts';
import { directToRelay, startRelay } from '../../local/sandbox/relay.ts';
import type { Account } from '../account.ts';
import type { Deliveries } from '../conversation.ts';
import type { Count, Meter } from '../meter.ts';
import type { Backoff } from '../overload.ts';
import type { Credential } from './credential.ts';
import { withProgram } from './program.ts';

/** What the program has in place of the credential, with or without a sandbox. */
export interface CredentialProxy {
  credential: Credential;
  port: number;
  /** A request was turned away at the turn's cap. */
  capped(): boolean;
  /** The turn has its result. Feedback that the program still holds must not start the model again. */
  refuseMore(): void;
  close(): Promise<void>;
}

/** What follows a turn's requests to its model. */
export interface Watchers {
  meter: Meter;
  backoff: Backoff;
  deliveries: Deliveries;
}

type Headers = Record<string, string>;

/** Gives no proxy when there is no login. The turn's tools can use the relay too, so the relay meters the turn. */
export function credentialProxiesFor(account: Account, surroundings: Surroundings) {
  /** Kept from turn to turn, until the API refuses it. */
  let login: Headers | null = null;

  return async (
    real: Credential,
    { signal, capUsd = Infinity }: TurnRequest,
    { meter, backoff, deliveries }: Watchers,
  ): Promise<CredentialProxy | null> => {
    async function loggedIn(renew: boolean): Promise<Headers | null> {
      if (renew || !login) login = await borrowLogin(real, surroundings, signal);
      return login;
    }
    const first = real.kind === 'login' ? await loggedIn(false) : {};
    if (!first) return null;

    let capped = false;
    let ended = false;
    const relay = await startRelay(
      {
        ...account.nativeRoute,
        ...(real.kind === 'login' && {
          credential: async (renew) => ({ ...((await loggedIn(renew)) ?? first), ...account.headers() }),
        }),
        admits() {
          if (ended || signal.aborted) return false;
          capped ||= meter.total().costUsd >= capUsd;
          return !capped;
        },
        again: backoff.again,
        watch({ status, asked }) {
          if (status < 400) deliveries.accepted(asked);
          return counting(meter.newCounter(), backoff);
        },
      },
      surroundings.env,
    );
    // The variable tells the program which kind of account it is on, and so how to word its requests.
    const bearer = real.env.ANTHROPIC_AUTH_TOKEN ? 'ANTHROPIC_AUTH_TOKEN' : 'CLAUDE_CODE_OAUTH_TOKEN';
    const env = {
      ...(account.cloud
        ? { ...account.cloud.claudeCode(relay.url), ANTHROPIC_AUTH_TOKEN: relay.pass }
        : { ANTHROPIC_BASE_URL: relay.url, [first.authorization ? bearer : 'ANTHROPIC_API_KEY']: relay.pass }),
      // Otherwise a repository's settings could name another address, provider, key, proxy or certificate authority.
      CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST: '1',
      // With that set, it would step down to older models at a usage limit although its model is pinned.
      CLAUDE_CODE_NO_MODEL_FALLBACK: '1',
    };
    const refuseMore = (): void => {
      ended = true;
    };
    return {
      credential: { ...real, kind: 'key', env },
      port: relay.port,
      capped: () => capped,
      refuseMore,
      close: relay.close,
    };
  };
}

/** A reply that is not streamed is one message, which holds all its counts. */
function counting(count: Count, backoff: Backoff): (event: unknown) => void {
  return (event) => {
    const whole = Object(event).type === 'message';
    if (whole || Object(event).type === 'message_stop') backoff.served();
    count((whole ? { type: 'message_start', message: event } : Object(event)) as RawMessageStreamEvent);
  };
}

const START_LIMIT = 60_000;
const NETWORK = /^(PATH|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/;

/**
 * The headers that the user's login is sent in. Null when there is no login.
 *
 * A login lies in a file or a keychain, and Claude Code renews it under a lock of its own. So we never read it. The
 * program is started with no tools in an empty folder, and shows the login to a server of ours in its first request.
 */
async function borrowLogin(
  credential: Credential,
  surroundings: Surroundings,
  signal: AbortSignal,
): Promise<Record<string, string> | null> {
  let shown: Record<string, string> | null = null;
  let stop = (): void => {};
  const server = createServer(({ method, headers }, response) => {
    const found = ['authorization', 'x-api-key'].flatMap((name) => (headers[name] ? [[name, headers[name]]] : []));
    if (method === 'POST' && found.length > 0) {
      shown = Object.fromEntries(found);
      stop();
    }
    response.writeHead(404).end();
  });
  const { url: ANTHROPIC_BASE_URL, close } = await listenOnLoopback(server);
  const cwd = await mkdtemp(join(tmpdir(), 'jidoka-login-'));
  const limit = AbortSignal.any([signal, AbortSignal.timeout(START_LIMIT)]);

  // A renewal goes to Anthropic, through the host's proxy where it has one. The request to us must not.
  const network = Object.entries(surroundings.env).filter(([name]) => NETWORK.test(name) || PROXY_VARIABLE.test(name));
  const env = { ...Object.fromEntries(network), ...directToRelay(surroundings.env), CLAUDE_CODE_MAX_RETRIES: '0' };
  const launch = {
    prompt: 'Hello.',
    credential: { ...credential, env: { ...credential.env, ANTHROPIC_BASE_URL } },
    options: { cwd, env, tools: [], settingSources: [], strictMcpConfig: true },
  };
  try {
    await withProgram(launch, async ({ session, kill }) => {
      stop = kill;
      limit.addEventListener('abort', kill);
      limit.throwIfAborted();
      for await (const message of session) if (message.type === 'result') return;
    });
  } catch (error) {
    if (!shown) throw error;
  } finally {
    limit.removeEventListener('abort', stop);
    await close();
    await rm(cwd, { recursive: true, force: true });
  }
  return shown;
}
