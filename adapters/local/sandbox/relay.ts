// The way from a sandboxed agent to its model. The credential stays on this side, so nothing inside can read it.

import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { messageOf } from '../../../domain/faults.ts';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { proxyFor, trustedCertificates } from '../../http/transport.ts';
import { watchReply } from './reply-events.ts';

export interface RelayOrder {
  /** The API's address. */
  upstream: string;
  /** The paths below it that may be posted to. */
  paths: string[];
  /** The headers that carry the credential. After a refusal it is asked once more, to `renew` it. */
  credential(renew: boolean): Promise<Record<string, string>>;
  /** False when the turn has nothing left to spend. */
  admits(): boolean;
  /** Called as each reply begins. What it returns is given that reply's JSON events. */
  watch(reply: { status: number; headers: IncomingMessage['headers'] }): (event: unknown) => void;
}

export interface Relay {
  url: string;
  port: number;
  /** What the agent is given for a key. It is good only here, and only until `close`. */
  pass: string;
  close(): Promise<void>;
}

const LARGEST_REQUEST = 64 * 1024 * 1024;
/** Besides the credential and what belongs to one hop: a reply has to come unpacked to be read on its way. */
const NOT_PASSED_ON =
  /^(host|connection|keep-alive|transfer-encoding|content-length|expect|upgrade|proxy-.*|accept-encoding|authorization|x-api-key)$/;

export async function startRelay(order: RelayOrder, env: Surroundings['env']): Promise<Relay> {
  const pass = `jidoka-pass-${randomBytes(18).toString('hex')}`;
  const [proxy, ca] = [proxyFor(new URL(order.upstream), env), trustedCertificates(env)];
  const agent = proxy ? new HttpsProxyAgent(proxy, { ca }) : undefined;

  async function relay(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, url = '', headers } = incoming;
    if (headers['x-api-key'] !== pass && headers.authorization !== `Bearer ${pass}`) {
      return refuse(response, 401, "That is not this turn's pass.");
    }
    if (method !== 'POST' || !order.paths.includes(url.split('?')[0] ?? '')) {
      return refuse(response, 404, 'Jidoka relays only requests for a reply.');
    }
    if (!order.admits()) return refuse(response, 400, 'The turn has reached its cap.');
    const body = await bodyOf(incoming);
    if (!body) return refuse(response, 413, 'The request is too large.');

    const hungUp = new AbortController();
    response.once('close', () => hungUp.abort());
    const target = new URL(order.upstream.replace(/\/+$/, '') + url);
    const own = Object.fromEntries(Object.entries(headers).filter(([name]) => !NOT_PASSED_ON.test(name)));
    const send = (credential: Record<string, string>): Promise<IncomingMessage> =>
      new Promise((resolve, reject) => {
        const options = { method, headers: { ...own, ...credential }, agent, ca, signal: hungUp.signal };
        (target.protocol === 'https:' ? https : http).request(target, options, resolve).on('error', reject).end(body);
      });

    const credential = await order.credential(false);
    let reply = await send(credential);
    const renewed = reply.statusCode === 401 ? await order.credential(true) : credential;
    if (JSON.stringify(renewed) !== JSON.stringify(credential)) {
      reply.resume();
      reply = await send(renewed);
    }
    const status = reply.statusCode ?? 502;
    response.writeHead(status, reply.headers);
    await pipeline(reply, watchReply(reply.headers, order.watch({ status, headers: reply.headers })), response);
  }

  const server = http.createServer((incoming, response) => {
    relay(incoming, response).catch((error) => {
      if (response.headersSent) response.destroy();
      else refuse(response, 502, `${new URL(order.upstream).origin} did not answer: ${messageOf(error)}`);
    });
  });
  // An agent may send its next request at the very moment that an idle connection would be closed.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;

  return {
    url: `http://127.0.0.1:${port}`,
    port,
    pass,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

/** Null when it is too large. */
async function bodyOf(incoming: IncomingMessage): Promise<Buffer | null> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of incoming) {
    size += chunk.length;
    if (size <= LARGEST_REQUEST) chunks.push(chunk);
  }
  return size <= LARGEST_REQUEST ? Buffer.concat(chunks) : null;
}

function refuse(response: ServerResponse, status: number, message: string): void {
  const error = { type: status === 502 ? 'api_error' : 'invalid_request_error', message };
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify({ type: 'error', error }));
}
