// A factory on another machine, reached through its HTTP API with a personal token and nothing else.
import { randomUUID } from 'node:crypto';
import { attempt } from '../adapters/attempts.ts';
import { fetchIn } from '../adapters/http/transport.ts';
import { ForbiddenError, messageOf, NotFoundError, PermanentError, UsageError } from '../domain/faults.ts';
import type { Surroundings } from '../domain/ports/adapter.ts';
import type { Whoami } from '../domain/schemas/access.ts';
import { refused } from '../domain/work-item/reply.ts';
import type { Tokens } from './access/tokens.ts';
import type { JidokaClient } from './client.ts';
import type { CardRef } from './reader.ts';

const PATIENCE = 60_000;
const FAULTS: Record<number, new (message: string) => Error> = {
  400: UsageError,
  403: ForbiddenError,
  404: NotFoundError,
};

/** What works in the same way beside the factory and through its API. */
export type CardClient = Pick<
  JidokaClient,
  | 'add'
  | 'attach'
  | 'revert'
  | 'plan'
  | 'planView'
  | 'report'
  | 'reports'
  | 'actOnReport'
  | 'facts'
  | 'remember'
  | 'ruleOnFact'
  | 'card'
  | 'cards'
  | 'details'
  | 'diff'
  | 'log'
  | 'reply'
  | 'pause'
  | 'projects'
  | 'hosts'
>;

/** What a person does about their own access. */
export interface Account {
  whoami(): Promise<Whoami>;
  tokens: Pick<Tokens, 'create' | 'list' | 'revoke'>;
  /** `view` is the board's path and query. */
  signInLink(view: string): Promise<string>;
}

type Query = Record<string, string | number | undefined>;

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

  /** A GET, or a POST where there is a body. */
  async function call<T>(path: string, query: Query = {}, json?: object): Promise<T> {
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    const search = new URLSearchParams(given.map(([name, value]): [string, string] => [name, `${value}`]));
    const response = await fetchIn(env)(`${origin}/api${path}?${search}`, {
      method: json ? 'POST' : 'GET',
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json', 'x-jidoka-via': 'cli' },
      body: json && JSON.stringify(json),
      redirect: 'manual',
      signal: AbortSignal.timeout(PATIENCE),
    }).catch((error: Error) => {
      throw new Error(`${origin} cannot be reached (${messageOf(error.cause ?? error)}). Check JIDOKA_URL.`);
    });
    const { status, ok, headers } = response;
    const [type, text] = [headers.get('content-type') ?? '', await response.text()];
    if (status === 204 || (ok && type.startsWith('text/plain'))) return text as T;
    const body = type.includes('json') ? attempt(() => JSON.parse(text)) : undefined;
    if (body && (ok || body.status === 'refused')) return body;
    if (status === 401) {
      throw new PermanentError(`${origin} does not accept JIDOKA_TOKEN. It may have expired or been revoked.`);
    }
    if (typeof body?.error === 'string') throw new (FAULTS[status] ?? PermanentError)(body.error);
    throw new PermanentError(
      `${origin} answered ${status}, and not as Jidoka does. Check JIDOKA_URL, and any proxy there.`,
    );
  }

  const ofCard = <T>({ key, project }: CardRef, part = '', query: Query = {}, json?: object): Promise<T> =>
    call(`/cards/${encodeURIComponent(key)}${part}`, { project, ...query }, json);

  const client: CardClient & Account = {
    add: (card) => call('/cards', {}, card),
    attach: ({ name, bytes }, project) =>
      call('/attachments', {}, { name, project, base64: Buffer.from(bytes).toString('base64') }),
    revert: (card) => ofCard(card, '/revert', {}, {}),
    plan: (plan) => call('/plans', {}, plan),
    planView: ({ key, project }) => call(`/plans/${encodeURIComponent(key)}`, { project }),
    report: (card) => ofCard(card, '/report'),
    reports: (query) => call('/reports', query),
    actOnReport: (card, act) => ofCard(card, '/report/act', {}, act),
    facts: (project) => call('/facts', { project }),
    remember: (fact) => call('/facts', {}, fact),
    ruleOnFact: ({ id, project }, ruling) => call(`/facts/${encodeURIComponent(id)}`, { project }, { ruling }),
    card: (card) => ofCard(card),
    cards: (project, { ended } = {}) => call('/cards', { project, ended }),
    details: (card) => ofCard(card, '/details'),
    diff: (card) => ofCard(card, '/diff'),
    log: (card, ref, range) =>
      ofCard<Awaited<ReturnType<CardClient['log']>>>(card, '/log', { ref, ...range }).catch((error) =>
        error instanceof NotFoundError ? null : Promise.reject(error),
      ),
    async reply(ref, intent, { askId, id = randomUUID() } = {}) {
      if (askId || (intent.kind !== 'approve' && intent.kind !== 'answer')) {
        return ofCard(ref, '/replies', {}, { ...intent, id, askId });
      }
      const { key, ask, status } = await client.card(ref);
      return ask
        ? client.reply(ref, intent, { askId: ask.id, id })
        : refused(`${key} is not waiting for a reply. ${status}`);
    },
    pause: (pause, project) => call('/pause', {}, { pause, project }),
    projects: (project) => call('/projects', { project }),
    hosts: () => call('/hosts'),
    whoami: () => call('/whoami'),
    tokens: {
      create: (wanted) => call('/tokens', {}, wanted),
      list: () => call('/tokens'),
      revoke: (id) => call(`/tokens/${encodeURIComponent(id)}/revoke`, {}, {}),
    },
    signInLink: async (view) => origin + view + (await call<{ fragment: string }>('/sign-in-links', {}, {})).fragment,
  };
  return client;
}
