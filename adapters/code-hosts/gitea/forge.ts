import * as z from 'zod';
import { PermanentError } from '../../../domain/faults.ts';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { backOffFor } from '../../http/back-off.ts';
import { readToken } from '../../http/secret.ts';
import { diagnoseWriteAccess, failure, ok } from '../forge/diagnosis.ts';
import { type Forge, once, type Role } from '../forge/forge.ts';
import { fullName, locate } from '../forge/repository-name.ts';
import { type Page, type Query, Refusal, Rest, unless } from '../forge/rest.ts';
import type { GiteaCodeHostOptions, GiteaTrackerOptions } from './options.ts';

const SCOPES = 'read:user, write:issue and write:repository';

/** For lists whose count cannot be believed. A short page is no sign of the end: the server sets the size. */
export function untilEmpty({ query, count }: Page): Query | null {
  return count > 0 ? { ...query, page: String(Number(query.page) + 1) } : null;
}

/** Many of Gitea's lists have no `Link` header. */
function untilCounted(page: Page): Query | null {
  return page.seen >= Number(page.headers.get('x-total-count') ?? Infinity) ? null : untilEmpty(page);
}

export function connectGitea(
  options: GiteaTrackerOptions | GiteaCodeHostOptions,
  surroundings: Surroundings,
  repo: string | undefined,
): Forge {
  const place = locate(options, repo);
  const root = `${place.server}/api/v1`;
  const path = `/repos/${fullName(place)}`;
  const settings = `${place.server}/user/settings/applications`;
  const token = () => readToken(surroundings, options.tokenEnv, `a token from ${settings} with ${SCOPES}`);
  const newToken = `Set ${options.tokenEnv} to a token from ${settings} with ${SCOPES}`;

  const rest = new Rest({
    vendor: 'Gitea',
    root,
    fix: `${newToken}, of an account with write access.`,
    backOff: () => backOffFor('Gitea', root, token()),
    send: ({ method, path, body, headers, signal }) =>
      fetch(root + path, {
        method,
        signal,
        headers: { ...headers, authorization: `token ${token()}`, 'content-type': 'application/json' },
        body: body && JSON.stringify(body),
        // fetch repeats a redirected POST as a GET, which would pass for a success.
        redirect: method === 'GET' ? 'follow' : 'manual',
      }),
    firstPage: { limit: '50', page: '1' },
    nextPage: untilCounted,
  });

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
          `Make ${await me()} an administrator of ${fullName(place)}, or name the people in \`approvers\`.`,
      );
    }
  }

  /** Gitea does not list a token's scopes, but it checks them before it finds that there is no number 0. */
  async function mayWrite(things: 'issues' | 'pulls'): Promise<boolean> {
    return (
      (await unless(
        [403],
        unless([404], rest.write('PATCH', `${path}/${things}/0`, {})).then(() => true),
      )) ?? false
    );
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
    place,
    rest,
    path,
    // Gitea sets no limit of its own. This one keeps a page readable.
    textLimit: 262_144,
    me,
    // The API does not say which accounts are bots. Its own, such as the one of Actions, have negative ids.
    isBot: ({ id = 0, login }) => id < 0 || /(^|[-_.])bot$/i.test(login),
    hasWriteAccess,
    gitLogin: async () => `jidoka:${token()}`,
    diagnoseScopes,
  };
  return forge;
}
