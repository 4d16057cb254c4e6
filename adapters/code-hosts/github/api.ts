import { throttling } from '@octokit/plugin-throttling';
import { Octokit } from '@octokit/rest';
import * as z from 'zod';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import { type Answer, jsonIn, parsed, Refusal, unless, usualRateLimit } from '../../http/answer.ts';
import { waitNamedIn } from '../../http/back-off.ts';
import { Http, type Sending } from '../../http/client.ts';
import type { Credential } from '../../http/credential.ts';
import { Rest } from '../forge/forge.ts';

/** Later versions drop `merge_commit_sha`, and every supported Enterprise Server has this one. */
const API_VERSION = '2022-11-28';

const Throttled = Octokit.plugin(throttling);

export interface GithubApi {
  /** Never paced. It is for reads, and for the merge, which must follow its look at the base at once. */
  octokit: Octokit;
  /** For the code that GitHub shares with Gitea. Its writes are paced. */
  rest: Rest;
  /** For the little that REST does not tell. Null when the thing does not exist, or the server is too old to know it. */
  graphql<T>(query: string, variables: object, shape: z.ZodType<T>): Promise<T | null>;
}

export interface Server {
  root: string;
  /** GitHub's cloud limits how fast content is created. An Enterprise Server does not, by default. */
  paced: boolean;
  env: Surroundings['env'];
}

export const isCloud = (server: string): boolean => /^github\.com$|\.ghe\.com$/.test(new URL(server).hostname);

export const apiRootOf = (server: string): string =>
  isCloud(server) ? `https://api.${new URL(server).hostname}` : `${server}/api/v3`;

const GraphqlError = z.object({
  message: z.string(),
  type: z.string().optional(),
  extensions: z.object({ code: z.string().optional() }).optional(),
});

/** GraphQL's faults come with status 200. These are the statuses that REST would give them. */
const STATUSES: Record<string, number> = {
  NOT_FOUND: 404,
  undefinedField: 404,
  FORBIDDEN: 403,
  INSUFFICIENT_SCOPES: 403,
  UNPROCESSABLE: 422,
};

function graphqlErrorIn(answer: Answer) {
  const asked = answer.status === 200 && /^POST .*\/graphql$/.test(answer.request);
  return asked ? GraphqlError.safeParse(Object(jsonIn(answer)).errors?.[0]).data : undefined;
}

export function githubApi({ root, paced, env }: Server, credential: Credential): GithubApi {
  const rateLimit = (answer: Answer) =>
    graphqlErrorIn(answer)?.type?.startsWith('RATE_LIMIT') ? waitNamedIn(answer.headers) : usualRateLimit(answer);
  function fault(answer: Answer): Error | undefined {
    const error = graphqlErrorIn(answer);
    if (!error) return undefined;
    const status = STATUSES[error.type ?? error.extensions?.code ?? ''];
    const fix = status === 403 ? credential.fix : 'Run `jidoka doctor`.';
    const message = `GitHub refused a GraphQL request (${error.message}). ${fix}`;
    return status ? new Refusal(message, status, error.message) : new Error(message);
  }
  const http = new Http({ name: 'GitHub', root, setting: '`repo`', credential, restful: true, rateLimit, fault }, env);

  async function fetch(url: string, sending: Sending): Promise<Response> {
    const response = await http.fetch(url, sending);
    // Only the query of the next page's link is taken, so that the token goes to no address but the configured one.
    const link = response.headers.get('link');
    if (link)
      response.headers.set(
        'link',
        link.replace(/<[^>?]*/g, () => `<${url.split('?')[0]}`),
      );
    return response;
  }

  function connect(enabled: boolean): Octokit {
    const octokit = new Throttled({
      baseUrl: root,
      userAgent: 'jidoka',
      log: { debug() {}, info() {}, warn() {}, error() {} },
      request: { fetch },
      // The plugin spaces writes out. It would also sleep through a rate limit in a worker's slot, so `Http` has those.
      throttle: { enabled, id: credential.quota ?? root, onRateLimit: () => false, onSecondaryRateLimit: () => false },
    });
    octokit.hook.before(
      'request',
      ({ headers }) => void Object.assign(headers, { 'x-github-api-version': API_VERSION }),
    );
    // Octokit wraps what `Http` throws.
    octokit.hook.error('request', (error) => Promise.reject(error.cause ?? error));
    return octokit;
  }
  const [octokit, writer] = [connect(false), connect(paced)];
  return {
    octokit,
    rest: new Rest(
      http,
      async (method, url, data) => (await (method === 'GET' ? octokit : writer).request({ method, url, data })).data,
      (url, filter) => octokit.paginate(`GET ${url}`, { ...filter, per_page: 100 }),
    ),
    graphql: (query, variables, shape) =>
      unless([404], parsed(shape, octokit.graphql(query, { ...variables }), http.service)),
  };
}
