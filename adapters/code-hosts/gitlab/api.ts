import { Gitlab as Gitbeaker } from '@gitbeaker/core';
import { createRequesterFn, type RequestOptions } from '@gitbeaker/requester-utils';
import * as z from 'zod';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { once } from '../../attempts.ts';
import { jsonIn, parsed as parsedAs } from '../../http/answer.ts';
import { Http } from '../../http/client.ts';
import { readToken } from '../../http/credential.ts';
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
  http: Http;
  webUrl: string;
  /** Completes "Set the variable to". */
  wanted: string;
  token(): string;
  me(): Promise<User>;
}

const GITLAB = { name: 'GitLab', setting: '`repo`' };

export const parsed = <T>(answer: Promise<unknown>, shape: z.ZodType<T>) => parsedAs(shape, answer, GITLAB);

/** Gitbeaker composes requests and pages. Its own requester would send a write again after a 502, so it gets ours. */
function requesterOn(http: Http) {
  async function send(endpoint: string, { method, prefixUrl = '', searchParams, body }: RequestOptions = {}) {
    // A multipart form would change the text's line ends.
    const form = body instanceof FormData && new URLSearchParams([...body] as [string, string][]);
    const sending = form ? { body: form } : { body: body as string, headers: { 'content-type': 'application/json' } };
    const url = `${prefixUrl.replace(/\/?$/, '/')}${endpoint}${searchParams ? `?${searchParams}` : ''}`;
    const answer = await http.send(url, { method, ...sending });
    return {
      status: answer.status,
      headers: Object.fromEntries(answer.headers),
      body: (jsonIn(answer) ?? '') as never,
    };
  }
  return createRequesterFn(async (_resource, options) => options, send);
}

export function connectGitlab(options: GitlabOptions, surroundings: Surroundings, repo: string): Gitlab {
  const { server, project } = locateProject(options, repo);
  const root = `${server}/api/v4`;
  const wanted = `an access token with the scope api and the role Developer or above in ${project}`;
  const token = () => readToken(surroundings, options.tokenEnv, wanted);

  const credential = {
    fix: `Set ${options.tokenEnv} to ${wanted}, then run \`jidoka doctor\`.`,
    // fetch drops this header when it is redirected to another server, and would keep `PRIVATE-TOKEN`.
    authorization: () => `Bearer ${token()}`,
  };
  const http = new Http({ ...GITLAB, root, credential, restful: true }, surroundings.env);
  const api = new Gitbeaker({ host: server, requesterFn: requesterOn(http) });
  const me = once(() => parsed(api.Users.showCurrentUser(), User));
  return { server, project, api, http, webUrl: `${server}/${project}`, wanted, token, me };
}
