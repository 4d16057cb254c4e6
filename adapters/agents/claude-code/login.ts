// A login lies in a file or a keychain, and Claude Code renews it under a lock of its own. So we never read it. The
// program is started with no tools in an empty folder, and shows the login to a server of ours in its first request.

import { mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { listenOnLoopback } from '../../http/loopback.ts';
import { PROXY_VARIABLE } from '../../local/sandbox/entry.ts';
import type { Credential } from './credential.ts';
import { withProgram } from './program.ts';

const START_LIMIT = 60_000;
const NETWORK = /^(PATH|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/;

/** The headers that the user's login is sent in. Null when there is no login. */
export async function borrowLogin(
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
  const direct = ['127.0.0.1', surroundings.env.no_proxy ?? surroundings.env.NO_PROXY].filter(Boolean).join();
  const env = { ...Object.fromEntries(network), no_proxy: direct, NO_PROXY: direct, CLAUDE_CODE_MAX_RETRIES: '0' };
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
