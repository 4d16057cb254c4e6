import { createHmac, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { messageOf } from '../../domain/faults.ts';
import { operationOf, Refusal, select } from './fake-graphql.ts';
import { mutations, queries } from './fake-roots.ts';
import { FakeWorkspace, type User } from './fake-workspace.ts';

interface Answer {
  status: number;
  body: unknown;
  headers?: Record<string, string>;
}

export interface Event {
  type: string;
  action: string;
  data?: object;
  agentSession?: object;
}

/** Linear over HTTP on loopback. It needs no test runner, so benchmarks can use it too. */
export class FakeLinear extends FakeWorkspace {
  /** The name of each request's operation, in order. */
  readonly requests: string[] = [];
  /** What those requests cost by Linear's formula. */
  points = 0;
  /** Requests that Linear's schema or the fake does not know. `stop` throws if there were any. */
  readonly mistakes: string[] = [];
  isDown = false;
  isReadOnly = false;
  /** Refuses every request as over the quota until this time. */
  limitedUntil = 0;

  readonly #secrets = { key: `lin_api_${randomUUID()}`, id: randomUUID(), secret: randomUUID(), hook: randomUUID() };
  readonly #accounts = new Map<string, User>([[this.#secrets.key, this.users.factory]]);
  readonly #toDrop: string[] = [];
  readonly #before = new Map<string, () => void>();
  readonly #server = createServer((request, response) => void this.#serve(request, response));

  static async start(): Promise<FakeLinear> {
    const fake = new FakeLinear();
    await once(fake.#server.listen(0, '127.0.0.1'), 'listening');
    return fake;
  }

  async stop(): Promise<void> {
    this.#server.close().closeAllConnections();
    await once(this.#server, 'close');
    if (this.mistakes.length > 0) throw new Error(`The fake Linear refused:\n${this.mistakes.join('\n')}`);
  }

  /** A project's `tracker`. */
  get options() {
    const { port } = this.#server.address() as AddressInfo;
    return { kind: 'linear', team: this.team.key, apiUrl: `http://127.0.0.1:${port}/graphql` } as const;
  }

  /** The factory's environment, for an API key or for the app. */
  env(as: 'key' | 'app' = 'key'): Record<string, string> {
    const { key, id, secret, hook } = this.#secrets;
    if (as === 'key') return { LINEAR_WEBHOOK_SECRET: hook, LINEAR_API_KEY: key };
    return { LINEAR_WEBHOOK_SECRET: hook, LINEAR_CLIENT_ID: id, LINEAR_CLIENT_SECRET: secret };
  }

  /** Makes the API key a person's own. */
  giveKeyTo(user: User): void {
    this.#accounts.set(this.#secrets.key, user);
  }

  expireTokens(): void {
    for (const header of this.#accounts.keys()) if (header.startsWith('Bearer ')) this.#accounts.delete(header);
  }

  /** Carries out the next operation of this name, such as `CommentCreate`, and hangs up without an answer. */
  dropReplyTo(operation: string): void {
    this.#toDrop.push(operation);
  }

  /** Acts while the next operation of this name is on its way. */
  before(operation: string, act: () => void): void {
    this.#before.set(operation, act);
  }

  /** A signed delivery. */
  webhook(event: Event = { type: 'Issue', action: 'update' }, sentAt = Date.now()) {
    const body = Buffer.from(JSON.stringify({ ...event, webhookTimestamp: sentAt }));
    const headers = {
      'content-type': 'application/json',
      'linear-delivery': randomUUID(),
      'linear-event': event.type,
      'linear-signature': createHmac('sha256', this.#secrets.hook).update(body).digest('hex'),
    };
    return { headers, body };
  }

  /** The event that Linear sends when this issue changes. */
  changed(key: string): Event {
    const { id, identifier, title, team } = this.issue(key);
    return { type: 'Issue', action: 'update', data: { id, identifier, title, teamId: team.id } };
  }

  /** Posts a signed delivery, and gives the status of the answer. */
  async deliver(url: string, event?: Event): Promise<number> {
    const response = await fetch(url, { method: 'POST', ...this.webhook(event) });
    await response.arrayBuffer();
    return response.status;
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const sent = await text(request).catch(() => null);
    if (sent === null) return;
    const { status, body, headers } = this.#answer(request, sent);
    if (this.#toDrop[0] !== undefined && this.#toDrop[0] === this.requests.at(-1)) {
      this.#toDrop.shift();
      response.destroy();
      return;
    }
    const type = typeof body === 'string' ? 'text/html' : 'application/json';
    response.writeHead(status, { 'content-type': type, date: new Date(this.now()).toUTCString(), ...headers });
    response.end(typeof body === 'string' ? body : JSON.stringify(body));
  }

  #answer({ method, url, headers }: IncomingMessage, sent: string): Answer {
    try {
      if (method === 'POST' && url === '/oauth/token') return this.#grant(new URLSearchParams(sent));
      if (method === 'POST' && url === '/graphql') return this.#execute(sent, headers.authorization ?? '');
      throw new Error(`The fake has no route ${method} ${url}`);
    } catch (error) {
      if (!(error instanceof Refusal)) this.mistakes.push(messageOf(error));
      const { status, message, extensions } =
        error instanceof Refusal ? error : new Refusal(messageOf(error), { code: 'GRAPHQL_VALIDATION_FAILED' }, 400);
      return { status, body: { data: null, errors: [{ message, extensions }] } };
    }
  }

  #grant(form: URLSearchParams): Answer {
    this.requests.push('Token');
    const expected = {
      grant_type: 'client_credentials',
      client_id: this.#secrets.id,
      client_secret: this.#secrets.secret,
    };
    if (Object.entries(expected).some(([name, value]) => form.get(name) !== value)) {
      return { status: 400, body: { error: 'invalid_client' } };
    }
    const token = `lin_oauth_${randomUUID()}`;
    this.#accounts.set(`Bearer ${token}`, this.users.app);
    return { status: 200, body: { access_token: token, token_type: 'Bearer', expires_in: 2_591_999 } };
  }

  #execute(sent: string, authorization: string): Answer {
    const { query, variables = {} } = JSON.parse(sent);
    const { name, kind, fields, points } = operationOf(query, variables);
    this.requests.push(name);
    this.#before.get(name)?.();
    this.#before.delete(name);
    this.points += Math.ceil(points);
    if (this.isDown) return { status: 502, body: '<h1>Bad gateway</h1>' };
    if (Date.now() < this.limitedUntil) {
      return {
        status: 400,
        body: { errors: [{ message: 'Rate limit exceeded', extensions: { code: 'RATELIMITED' } }] },
        headers: { 'x-ratelimit-requests-remaining': '0', 'x-ratelimit-requests-reset': String(this.limitedUntil) },
      };
    }
    const viewer = this.#accounts.get(authorization);
    if (!viewer) throw new Refusal('Authentication required', { code: 'AUTHENTICATION_ERROR' }, 401);
    if (kind === 'mutation' && this.isReadOnly) {
      throw new Refusal('Invalid scope: `write` required', { type: 'forbidden', code: 'FORBIDDEN' }, 400);
    }
    const root = (kind === 'mutation' ? mutations : queries)(this, viewer);
    return { status: 200, body: { data: select(root, fields, variables) } };
  }
}
