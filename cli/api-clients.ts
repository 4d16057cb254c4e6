// The ways for a command to reach a factory through its HTTP API. They need no Temporal.
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { text } from 'node:stream/consumers';
import { fullDisk } from '../adapters/local/disk/space.ts';
import { ensureToken, recordedServer } from '../api/access/api-token.ts';
import { type Account, apiClient, type CardClient, type Send } from '../api/api-client.ts';
import { hasLists } from '../config/access.ts';
import type { LoadedConfig } from '../config/load.ts';
import type { GlobalOptions } from './output.ts';

/** Read at once, so that a `.env` beside a configuration cannot send half of a command elsewhere. */
const ADDRESS = process.env.JIDOKA_URL?.trim();
/** With one of these, the command may be for another person or another Temporal than the server is. */
const REDIRECTING = /^(JIDOKA_TOKEN$|TEMPORAL_)/;
const PATIENCE = 5000;

export const isRemote = ({ config }: GlobalOptions): boolean => Boolean(ADDRESS) && config === undefined;

export async function remote(): Promise<CardClient & Account> {
  return (await import('../api/remote.ts')).remoteFactory(ADDRESS ?? '', process.env);
}

/** The server that runs on this state folder, where it would show the API token just what the command may see. */
export async function ownServer(config: LoadedConfig): Promise<CardClient | null> {
  const { stateDir, env, api, projects } = config;
  const hasRules = Object.values(projects).some(({ access }) => hasLists(access));
  if (hasRules || Object.keys(env).some((name) => REDIRECTING.test(name)) || fullDisk(config)) return null;
  const server = await recordedServer(stateDir);
  // A dead server's port may be someone else's by now, and must not get the token.
  return server?.running ? apiClient(server.url, await ensureToken(stateDir, env, api.tokenEnv), sendDirectly) : null;
}

/** `fetch` takes longer to load than the answer takes to come, and so does `import` of this module, which loads it. */
const sendDirectly: Send = async (url, { body, ...options }) => {
  const { request }: typeof import('node:http') = createRequire(import.meta.url)('node:http');
  const [response] = await once(
    request(url, { ...options, signal: AbortSignal.timeout(PATIENCE) }).end(body),
    'response',
  );
  return { status: response.statusCode, type: response.headers['content-type'] ?? '', text: await text(response) };
};
