// The client's methods as calls to the HTTP API.
import { randomUUID } from 'node:crypto';
import { attempt } from '../adapters/attempts.ts';
import { ForbiddenError, NotFoundError, PermanentError, UsageError } from '../domain/faults.ts';
import type { Whoami } from '../domain/schemas/access.ts';
import { refused } from '../domain/work-item/reply.ts';
import type { Tokens } from './access/tokens.ts';
import type { JidokaClient } from './client.ts';
import type { CardRef } from './reader.ts';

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

export type Send = (
  url: string,
  request: { method: string; headers: Record<string, string>; body?: string },
) => Promise<{ status: number; type: string; text: string }>;

export function apiClient(origin: string, token: string, send: Send): CardClient & Account {
  /** A GET, or a POST where there is a body. */
  async function call<T>(path: string, query: Query = {}, json?: object): Promise<T> {
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    const search = new URLSearchParams(given.map(([name, value]): [string, string] => [name, `${value}`]));
    const { status, type, text } = await send(`${origin}/api${path}?${search}`, {
      method: json ? 'POST' : 'GET',
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json', 'x-jidoka-via': 'cli' },
      body: json && JSON.stringify(json),
    });
    const ok = status >= 200 && status < 300;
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
