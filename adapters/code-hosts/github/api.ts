import { Octokit } from '@octokit/rest';
import * as z from 'zod';
import type { BackOff } from '../../http/back-off.ts';
import { type Call, type Page, type Query, Refusal, Rest, unless, waitNamedIn } from '../forge/rest.ts';

/** Later versions drop `merge_commit_sha`, and every supported Enterprise Server has this one. */
const API_VERSION = '2022-11-28';

/** Who the requests come from. */
export interface Signer {
  /** What to do when GitHub refuses it. */
  fix: string;
  backOff(): BackOff;
  token(): Promise<string>;
  /** Forgets a token that GitHub has refused. Only a signer that can get another has this. */
  discard?(token: string): void;
}

export function apiRootOf(server: string): string {
  const { hostname } = new URL(server);
  return hostname === 'github.com' || hostname.endsWith('.ghe.com') ? `https://api.${hostname}` : `${server}/api/v3`;
}

const Refused = z.object({
  response: z.object({ status: z.number(), headers: z.record(z.string(), z.coerce.string()), data: z.unknown() }),
});

/** Only the query of the link is taken, so that the token goes to no address but the configured one. */
function nextPage({ headers }: Page): Query | null {
  const query = /<[^>?]*\?([^>]*)>;\s*rel="next"/.exec(headers.get('link') ?? '')?.[1];
  return query ? Object.fromEntries(new URLSearchParams(query)) : null;
}

const ignore = (): void => {};

export function githubRest(root: string, signer: Signer): Rest {
  const log = { debug: ignore, info: ignore, warn: ignore, error: ignore };
  const octokit = new Octokit({ baseUrl: root, userAgent: 'jidoka', log });

  async function sendWith(token: string, { method, path, body, headers, signal }: Call): Promise<Response> {
    try {
      const response = await octokit.request({
        method,
        url: path,
        data: body,
        headers: { ...headers, authorization: `Bearer ${token}`, 'x-github-api-version': API_VERSION },
        request: { signal, parseSuccessResponseBody: false },
      });
      const init = Refused.shape.response.parse(response);
      return new Response(response.data || null, init);
    } catch (error) {
      const response = Refused.safeParse(error).data?.response;
      if (!response) throw error;
      const text = typeof response.data === 'string' ? response.data : JSON.stringify(response.data);
      return new Response(response.status === 304 ? null : text, response);
    }
  }

  return new Rest({
    vendor: 'GitHub',
    root,
    fix: signer.fix,
    backOff: signer.backOff,
    async send(call) {
      const token = await signer.token();
      const response = await sendWith(token, call);
      if (response.status !== 401 || !signer.discard) return response;
      // A request that got 401 did nothing, so even a write can go again.
      signer.discard(token);
      return sendWith(await signer.token(), call);
    },
    firstPage: { per_page: '100' },
    nextPage,
  });
}

const Answer = z.object({
  data: z.unknown().optional(),
  errors: z
    .array(
      z.object({
        message: z.string(),
        type: z.string().optional(),
        extensions: z.object({ code: z.string().optional() }).optional(),
      }),
    )
    .default([]),
});

/** GraphQL's faults come with status 200. These are the statuses that REST would give them. */
const STATUSES: Record<string, number> = {
  NOT_FOUND: 404,
  undefinedField: 404,
  FORBIDDEN: 403,
  INSUFFICIENT_SCOPES: 403,
  UNPROCESSABLE: 422,
};

/** Null when the thing does not exist, or the server is too old to know of it. */
export type Graphql = <T>(query: string, variables: object, shape: z.ZodType<T>) => Promise<T | null>;

export function githubGraphql(root: string, signer: Signer): Graphql {
  const rest = githubRest(root.replace(/\/api\/v3$/, '/api'), signer);

  async function ask<T>(query: string, variables: object, shape: z.ZodType<T>): Promise<T> {
    const response = await rest.request('POST', '/graphql', { query, variables });
    const { data, errors } = Answer.parse(await response.json());
    const [error] = errors;
    if (!error) return shape.parse(data);
    if (error.type?.startsWith('RATE_LIMIT')) throw signer.backOff().hold(waitNamedIn(response.headers));
    const status = STATUSES[error.type ?? error.extensions?.code ?? ''];
    const message = `GitHub refused a GraphQL request (${error.message}).`;
    if (!status) throw new Error(message);
    throw new Refusal(status === 403 ? `${message} ${signer.fix}` : message, status, error.message);
  }

  return (query, variables, shape) => unless([404], ask(query, variables, shape));
}
