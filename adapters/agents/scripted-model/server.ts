import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { Tokens } from '../../../domain/budget/usage.ts';
import { messageOf } from '../../../domain/faults.ts';
import type { Role } from '../../../domain/turn/roles.ts';
import { perform } from './performance.ts';
import { type ModelRequest, readRequest } from './request.ts';
import { readResponsesRequest, sendResponse } from './responses.ts';
import type { Script } from './script.ts';
import { sendError, sendJson, sendReply } from './wire.ts';

export interface ScriptedModel {
  /** An agent's `baseUrl`. For Codex, add `/v1`. */
  url: string;
  /** Every request for a reply so far. */
  requests: ModelRequest[];
  close(): Promise<void>;
}

export interface ScriptedModelSettings {
  /** What each reply says that it used. */
  tokens?: Tokens;
  /** The only API key that is accepted. By default, any is. */
  apiKey?: string;
}

const REPLY_TOKENS: Tokens = { input: 1000, output: 200, cacheRead: 0, cacheWrite: 0 };

/** A Messages API and a Responses API on loopback whose replies come from a script. */
export async function startScriptedModel(script: Script, settings: ScriptedModelSettings = {}): Promise<ScriptedModel> {
  const requests: ModelRequest[] = [];
  const turns = new Map<string, Promise<ReturnType<typeof perform>>>();
  const counts = new Map<Role, number>();

  async function begin({ role, prompt }: ModelRequest): Promise<ReturnType<typeof perform>> {
    const nth = (counts.get(role) ?? 0) + 1;
    counts.set(role, nth);
    return perform(await script({ role, prompt, nth }));
  }

  /** An agent program names its conversation. Another client's is known by its prompt, until that opens a new one. */
  function turnOf(request: ModelRequest): Promise<ReturnType<typeof perform>> {
    const session = (request.headers['x-claude-code-session-id'] ?? request.headers['x-codex-window-id'])?.toString();
    const resent = Number(request.headers['x-stainless-retry-count']) > 0;
    const key = session ?? request.prompt;
    const continues = session || resent || !request.opening;
    const turn = (continues && turns.get(key)) || begin(request);
    turns.set(key, turn);
    return turn;
  }

  async function reply(request: ModelRequest, response: ServerResponse, send: typeof sendReply): Promise<void> {
    requests.push(request);
    const answer = (await turnOf(request))(request);
    if (answer.kind === 'error') sendError(response, answer.status, answer);
    if (answer.kind === 'reply') send(response, request, answer, settings.tokens ?? REPLY_TOKENS);
  }

  async function route(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const asked = `${incoming.method} ${incoming.url?.split('?')[0]}`;
    const { headers } = incoming;
    const key = headers['x-api-key'] ?? headers.authorization?.replace('Bearer ', '');
    if (settings.apiKey && key !== settings.apiKey) {
      return sendError(response, 401, { message: 'invalid x-api-key' });
    }
    if (asked === 'POST /v1/messages') return reply(readRequest(await text(incoming), headers), response, sendReply);
    if (asked === 'POST /v1/responses') {
      return reply(readResponsesRequest(await text(incoming), headers), response, sendResponse);
    }
    const model = /^GET \/v1\/models\/((claude|gpt)-.+)$/.exec(asked)?.[1];
    if (model) return sendJson(response, 200, { type: 'model', id: model, display_name: 'A scripted model' });
    return sendError(response, 404, { message: `The scripted model has no ${asked}.` });
  }

  const server = createServer((incoming, response) => {
    route(incoming, response).catch((error) => {
      sendError(response, 400, { message: `The scripted model failed: ${messageOf(error)}` });
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    async close(): Promise<void> {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}
