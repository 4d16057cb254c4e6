import * as z from 'zod';
import { PermanentError } from '../../../domain/faults.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import { once } from '../../attempts.ts';
import { failure, ok } from '../../diagnosis.ts';
import { allPages, jsonIn, parsed, Refusal, unless } from '../../http/answer.ts';
import { Http } from '../../http/client.ts';
import { basicAuthorization, readToken } from '../../http/credential.ts';
import { diagnoseWriteAccess } from '../forge/diagnosis.ts';
import { type Forge, listOf, type Query, Rest, type Role } from '../forge/forge.ts';
import type { GiteaCodeHostOptions, GiteaTrackerOptions } from '../options.ts';
import { fullName, locate } from '../repository-name.ts';

const SCOPES = 'read:user, write:issue and write:repository';

/** These lists come inside an object. */
const WRAPPED = ['statuses', 'workflow_runs', 'jobs'];
/** The count of these cannot be believed: the timeline's is that of one page. */
const MISCOUNTED = /\/(timeline|dependencies|status)$/;

/** Many of Gitea's lists have no `Link` header. A short page is no sign of the end: the server sets the size. */
function readList(http: Http, path: string, filter: Query): Promise<unknown[]> {
  let previous: Buffer | undefined;
  return allPages<unknown, number>(async (page = 1, seen) => {
    const answer = await http.send(`${path}?${new URLSearchParams({ ...filter, limit: '50', page: String(page) })}`);
    // A list that the server does not page comes whole, whichever page is asked for.
    if (previous?.equals(answer.body)) return [[]];
    previous = answer.body;
    const json = jsonIn(answer);
    const key = WRAPPED.find((name) => name in Object(json));
    const items = await parsed(listOf(z.unknown()), key ? Object(json)[key] : json, http.service);
    const total = MISCOUNTED.test(path) ? Infinity : Number(answer.headers.get('x-total-count') ?? Infinity);
    return [items, items.length > 0 && seen + items.length < total && page + 1];
  });
}

export function connectGitea(
  options: GiteaTrackerOptions | GiteaCodeHostOptions,
  surroundings: Surroundings,
  cloneAddress: string | undefined,
): Forge {
  const repo = locate(options, cloneAddress);
  const root = `${repo.server}/api/v1`;
  const path = `/repos/${fullName(repo)}`;
  const settings = `${repo.server}/user/settings/applications`;
  const token = () => readToken(surroundings, options.tokenEnv, `a token from ${settings} with ${SCOPES}`);
  const newToken = `Set ${options.tokenEnv} to a token from ${settings} with ${SCOPES}`;

  const credential = { fix: `${newToken}, of an account with write access.`, authorization: () => `token ${token()}` };
  const http = new Http({ name: 'Gitea', root, setting: '`repo`', credential, restful: true }, surroundings.env);
  const headers = { 'content-type': 'application/json' };
  const rest = new Rest(
    http,
    (method, route, body) => http.send(route, { method, headers, body: JSON.stringify(body) }).then(jsonIn),
    (route, filter) => readList(http, route, filter),
  );
  const me = once(async () => (await rest.get('/user', z.object({ login: z.string() }))).login);

  async function hasWriteAccess(login: string): Promise<boolean> {
    const route = `${path}/collaborators/${encodeURIComponent(login)}/permission`;
    try {
      const access = await unless([404], rest.get(route, z.object({ permission: z.string() })));
      return ['write', 'admin', 'owner'].includes(access?.permission ?? '');
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 403 && /admins/i.test(error.reason))) throw error;
      throw new PermanentError(
        "Gitea tells only a repository's administrators who has write access. " +
          `Make ${await me()} an administrator of ${fullName(repo)}, or name the people in \`approvers\`.`,
      );
    }
  }

  /** Gitea does not list a token's scopes, but it checks them before it finds that there is no number 0. */
  async function mayWrite(things: 'issues' | 'pulls'): Promise<boolean> {
    const edit = unless([404], rest.write('PATCH', `${path}/${things}/0`, {})).then(() => true);
    return (await unless([403], edit)) ?? false;
  }

  async function diagnoseScopes(role: Role) {
    const subject = 'Gitea permissions';
    const [things, scope] =
      role === 'tracker' ? (['issues', 'write:issue'] as const) : (['pulls', 'write:repository'] as const);
    const line = (await mayWrite(things))
      ? ok(subject, `The token has ${scope}.`)
      : failure(subject, `The token lacks ${scope}.`, `${newToken}.`);
    return [line, ...(await diagnoseWriteAccess(forge))];
  }

  const forge: Forge = {
    vendor: 'Gitea',
    repo,
    rest,
    path,
    // Gitea sets no limit of its own. This one keeps a page readable.
    textLimit: 262_144,
    me,
    // The API does not say which accounts are bots. Its own, such as the one of Actions, have negative ids.
    isBot: ({ id = 0, login }) => id < 0 || /(^|[-_.])bot$/i.test(login),
    hasWriteAccess,
    gitAuthorization: async () => basicAuthorization('jidoka', token()),
    diagnoseScopes,
  };
  return forge;
}
