import { once } from '../adapters/attempts.ts';
import { ensureToken, recordServer } from '../api/access/api-token.ts';
import { Credentials } from '../api/access/credentials.ts';
import type { JidokaClient } from '../api/client.ts';
import { type ApiParts, type ApiServer, startApi } from '../api/http/server.ts';
import { UI_PATH } from '../api/http/temporal-ui.ts';
import { mcpHandler } from '../api/mcp/http.ts';
import { createSlackBots } from '../api/slack/bot.ts';
import type { Identity } from '../domain/access/identity.ts';
import { logger } from '../workers/logger.ts';
import type { Wiring } from '../workers/projects.ts';
import { answerCodecRequest, createCodec } from '../workers/temporal/codec.ts';
import { locateTemporal } from '../workers/temporal/location.ts';
import { embeddedWebUi } from '../workers/temporal/web-ui.ts';
import type { Reconfigurable, Running } from '../workers/worker.ts';

export interface Surfaces extends Running, Reconfigurable {
  /** The API's and the board's address on this machine. */
  url: string;
  uiUrl: string | null;
  token: string;
  /** A one-time link that signs this person in to the board. */
  signInLink(who: Identity): Promise<string>;
}

/** Starts the ways in that need a running process: the HTTP API with its webhooks, the board, MCP and the Slack bot. */
export async function startSurfaces(first: Wiring, client: JidokaClient): Promise<Surfaces> {
  const { config } = first;
  const { embedded, keys, namespace, uiUrl: otherUi } = await locateTemporal(config);
  const token = await ensureToken(config.stateDir, config.env, config.api.tokenEnv);
  const codec = keys && createCodec(keys);
  const webUi = embedded && !otherUi ? embeddedWebUi(config, UI_PATH) : null;
  const credentials = new Credentials(client.artifacts, token);
  const { oidc } = config.api;
  const provider = oidc ? once(async () => (await import('../api/access/oidc.ts')).createProvider(oidc, config)) : null;

  let wiring = first;
  const mask = (text: string): string => wiring.mask(text);
  let slack = await createSlackBots(client, { config, mask, log: logger });
  slack.start();
  const parts: ApiParts = {
    client,
    projects: () => wiring.projects,
    mask,
    codec: codec && ((verb, json) => answerCodecRequest(codec, verb, json)),
    webUi: webUi?.files,
    slack: (request) => slack.handle(request),
    mcp: (request, callers) => mcpHandler(callers, wiring.config.mcp)(request),
  };

  async function prepare(next: Wiring): Promise<() => Promise<void>> {
    const bots = await createSlackBots(client, { config: next.config, mask, log: logger });
    return () => {
      const old = slack;
      [wiring, slack, client.configured] = [next, bots, next.projects];
      bots.start();
      return old.stop();
    };
  }

  let api: ApiServer | undefined;
  async function stop(): Promise<void> {
    await api?.stop();
    await Promise.all([slack.stop(), webUi?.stop()]);
  }

  try {
    const temporalUi = webUi || otherUi ? { url: otherUi ?? UI_PATH, namespace } : null;
    const warn = (message: string): void => logger.warn(mask(message));
    api = await startApi(parts, { ...config.api, token, credentials, provider, temporalUi, warn });
    const { url, crashed } = api;
    await recordServer(config.stateDir, url);
    const linkFor = (who: Identity): Promise<string> => credentials.signInLink(`${config.api.publicUrl ?? url}/`, who);
    const uiUrl = webUi ? `${config.api.publicUrl ?? url}${UI_PATH}` : otherUi;
    return { url, uiUrl, token, crashed, stop, prepare, signInLink: linkFor };
  } catch (error) {
    await stop();
    throw error;
  }
}
