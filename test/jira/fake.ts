import { createHmac, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { messageOf } from '../../domain/faults.ts';
import { asDataCenter, dataCenterRoutes } from './fake-data-center.ts';
import { FakeProject, Refusal, type User } from './fake-project.ts';
import { routesOf } from './fake-routes.ts';

export interface Answer {
  status: number;
  body?: unknown;
  headers?: Record<string, string>;
}

/** Jira over HTTP on loopback. It needs no test runner, so benchmarks can use it too. */
export class FakeJira extends FakeProject {
  /** Each request's route, such as `POST search/jql`, in order. */
  readonly requests: string[] = [];
  /** Requests with a route or a field that the fake does not know. `stop` throws if there were any. */
  readonly mistakes: string[] = [];
  /** While it is set, every request gets this answer. */
  answer: Answer | null = null;
  /** Whose token the factory has. Null when it has expired. */
  account: User | null = this.users.factory;

  readonly env = {
    JIRA_EMAIL: `${randomUUID()}@shop.example`,
    JIRA_API_TOKEN: randomUUID() as string,
    JIRA_WEBHOOK_SECRET: randomUUID() as string,
  };
  readonly #toDrop = new Set<string>();
  readonly #before = new Map<string, () => void>();
  readonly #server = createServer((request, response) => void this.#serve(request, response));

  static async start(edition: FakeJira['edition'] = 'cloud'): Promise<FakeJira> {
    const fake = Object.assign(new FakeJira(), { edition });
    await once(fake.#server.listen(0, '127.0.0.1'), 'listening');
    return fake;
  }

  async stop(): Promise<void> {
    this.#server.close().closeAllConnections();
    await once(this.#server, 'close');
    if (this.mistakes.length > 0) throw new Error(`The fake Jira refused:\n${this.mistakes.join('\n')}`);
  }

  /** A project's `tracker`. */
  get options() {
    const { port } = this.#server.address() as AddressInfo;
    const url = `http://127.0.0.1:${port}${this.edition === 'cloud' ? '' : '/jira'}`;
    return { kind: 'jira', url, edition: this.edition, project: 'SHOP' } as const;
  }

  /** Carries out the next request on this route, and hangs up without an answer. */
  dropReplyTo(route: string): void {
    this.#toDrop.add(route);
  }

  /** Acts while the next request on this route is on its way. */
  before(route: string, act: () => void): void {
    this.#before.set(route, act);
  }

  /** A signed delivery about an issue. */
  webhook(key: string, webhookEvent = 'jira:issue_updated') {
    const { id, summary, comments } = this.issue(key);
    const comment = webhookEvent.startsWith('comment_') ? { id: comments.at(-1)?.id } : undefined;
    const body = Buffer.from(
      JSON.stringify({ timestamp: this.now(), webhookEvent, issue: { id, key, fields: { summary } }, comment }),
    );
    const headers = {
      'content-type': 'application/json; charset=UTF-8',
      'x-atlassian-webhook-identifier': randomUUID(),
      'x-hub-signature': `sha256=${createHmac('sha256', this.env.JIRA_WEBHOOK_SECRET).update(body).digest('hex')}`,
    };
    return { headers, body };
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const sent = await text(request).catch(() => null);
    if (sent === null) return;
    const { status, body, headers } = this.#answerTo(request, sent);
    if (this.#toDrop.delete(this.requests.at(-1) ?? '')) return void response.destroy();
    const type = typeof body === 'string' ? 'text/html' : 'application/json';
    response.writeHead(status, { 'content-type': type, date: new Date(this.now()).toUTCString(), ...headers });
    response.end(
      typeof body === 'string' ? body : JSON.stringify(body, this.edition === 'cloud' ? undefined : asDataCenter),
    );
  }

  #answerTo({ method, url = '', headers: { authorization } }: IncomingMessage, sent: string): Answer {
    const { pathname, searchParams } = new URL(url, 'http://127.0.0.1');
    const isCloud = this.edition === 'cloud';
    const asked = `${method} ${pathname.replace(isCloud ? /^\/rest\/api\/3\// : /^\/jira\/rest\/api\/2\//, '')}`;
    const { JIRA_EMAIL: email, JIRA_API_TOKEN: token } = this.env;
    const isOwn = authorization === (isCloud ? `Basic ${btoa(`${email}:${token}`)}` : `Bearer ${token}`);
    const viewer = isOwn ? this.account : null;
    const headers = viewer ? undefined : { 'x-seraph-loginreason': 'AUTHENTICATED_FAILED' };
    try {
      for (const [name, route] of Object.entries((isCloud ? routesOf : dataCenterRoutes)(this, viewer))) {
        const path = new RegExp(`^${name.replaceAll('*', '([^/]+)')}$`).exec(asked)?.slice(1);
        if (!path) continue;
        this.requests.push(name);
        this.#before.get(name)?.();
        this.#before.delete(name);
        if (this.answer) return this.answer;
        const body = route({ ...Object.fromEntries(searchParams), ...JSON.parse(sent || '{}') }, path);
        return { status: body === undefined ? 204 : 200, body, headers };
      }
      throw new Error('The fake has no such route');
    } catch (error) {
      if (!(error instanceof Refusal)) this.mistakes.push(`${asked}: ${messageOf(error)}`);
      const status = error instanceof Refusal ? error.status : 400;
      return { status, body: { errorMessages: [messageOf(error)], errors: {} }, headers };
    }
  }
}
