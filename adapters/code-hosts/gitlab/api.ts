import { Gitlab as Gitbeaker } from '@gitbeaker/core';
import { createRequesterFn, type RequestOptions } from '@gitbeaker/requester-utils';
import * as z from 'zod';
import { clip } from '../../../domain/limits.ts';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { oneLine } from '../../../domain/text/markdown.ts';
import { backOffFor } from '../../http/back-off.ts';
import { readToken } from '../../http/secret.ts';
import { once } from '../forge/forge.ts';
import { type Method, Rest } from '../forge/rest.ts';
import type { GitlabOptions } from './options.ts';
import { locateProject, type ProjectPlace } from './project-path.ts';

export const User = z.object({ id: z.number(), username: z.string() });
export type User = z.infer<typeof User>;

/** Gitbeaker's types leave `perPage` off some lists, and take it beside an option that they know. */
export const WHOLE_PAGES = { perPage: 100, showExpanded: false } as const;

/** One project on a GitLab server. */
export interface Gitlab extends ProjectPlace {
  api: Gitbeaker<false>;
  /** For what is too large to hold whole. */
  rest: Rest;
  webUrl: string;
  /** Completes "Set the variable to". */
  wanted: string;
  token(): string;
  me(): Promise<User>;
}

/** Checks an answer's shape. Gitbeaker's types are promises that nothing keeps. */
export async function parsed<T>(answer: Promise<unknown>, shape: z.ZodType<T>): Promise<T> {
  const { success, data, error } = shape.safeParse(await answer);
  if (success) return data;
  const problem = clip(oneLine(z.prettifyError(error)), 300);
  throw new Error(`An answer is not GitLab's (${problem}). Check \`repo\` and \`codeHost.url\`.`);
}

/** Gitbeaker's own requester sends a write again after a 502 and ignores `Retry-After`, so it is given ours. */
function requesterOn(rest: Rest, root: string) {
  async function send(endpoint: string, { method = 'GET', prefixUrl = '', searchParams, body }: RequestOptions = {}) {
    const path = `${prefixUrl.slice(root.length).replace(/\/?$/, '/')}${endpoint}${searchParams ? `?${searchParams}` : ''}`;
    const response = await rest.request(method as Method, path, typeof body === 'string' ? JSON.parse(body) : body);
    const text = await response.text();
    const json = text && response.headers.get('content-type')?.includes('json');
    return {
      status: response.status,
      headers: Object.fromEntries(response.headers),
      body: json ? JSON.parse(text) : text,
    };
  }
  return createRequesterFn(async (_resource, options) => options, send);
}

function encode(body: object | undefined): { type: string; text?: string } {
  if (!(body instanceof FormData)) return { type: 'application/json', text: body && JSON.stringify(body) };
  // A multipart form would change the text's line ends.
  const fields = [...body].map(([name, value]): [string, string] => [name, String(value)]);
  return { type: 'application/x-www-form-urlencoded', text: String(new URLSearchParams(fields)) };
}

export function connectGitlab(options: GitlabOptions, surroundings: Surroundings, repo: string): Gitlab {
  const { server, project } = locateProject(options, repo);
  const root = `${server}/api/v4`;
  const wanted = `an access token with the scope api and the role Developer or above in ${project}`;
  const token = () => readToken(surroundings, options.tokenEnv, wanted);

  const rest = new Rest({
    vendor: 'GitLab',
    root,
    fix: `Set ${options.tokenEnv} to ${wanted}, then run \`jidoka doctor\`.`,
    backOff: () => backOffFor('GitLab', root, token()),
    send({ method, path, body, signal }) {
      const { type, text } = encode(body);
      return fetch(root + path, {
        method,
        signal,
        // fetch drops this header when it is redirected to another server, and would keep `PRIVATE-TOKEN`.
        headers: { authorization: `Bearer ${token()}`, 'content-type': type },
        body: text,
        redirect: method === 'GET' ? 'follow' : 'manual',
      });
    },
    // Gitbeaker does the paging.
    firstPage: {},
    nextPage: () => null,
  });
  const api = new Gitbeaker({ host: server, requesterFn: requesterOn(rest, root) });
  const me = once(() => parsed(api.Users.showCurrentUser(), User));
  return { server, project, api, rest, webUrl: `${server}/${project}`, wanted, token, me };
}
