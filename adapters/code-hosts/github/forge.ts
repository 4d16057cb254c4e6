import * as z from 'zod';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { type Forge, readRepository } from '../forge/forge.ts';
import { fullName, locate } from '../forge/repository-name.ts';
import { unless } from '../forge/rest.ts';
import { apiRootOf, type Graphql, githubGraphql, githubRest } from './api.ts';
import { appCredential, tokenCredential } from './credential.ts';
import type { GithubCodeHostOptions, GithubTrackerOptions } from './options.ts';

const GITHUB = 'https://github.com';

export interface Github extends Forge {
  /** For the little that REST does not tell: who edited an issue, and the merge queue. */
  graphql: Graphql;
}

export function connectGithub(
  options: GithubTrackerOptions | GithubCodeHostOptions,
  surroundings: Surroundings,
  repo: string | undefined,
): Github {
  const located = locate(options, repo, GITHUB);
  const place = /^https?:\/\/(www\.|ssh\.)?github\.com$/.test(located.server)
    ? { ...located, server: GITHUB }
    : located;
  const root = options.apiUrl?.replace(/\/+$/, '') ?? apiRootOf(place.server);
  const credential = options.app
    ? appCredential(root, place, options.app, surroundings)
    : tokenCredential(root, place, options.tokenEnv, surroundings);
  const rest = githubRest(root, credential);
  const path = `/repos/${fullName(place)}`;

  const forge: Github = {
    vendor: 'GitHub',
    place,
    rest,
    graphql: githubGraphql(root, credential),
    path,
    textLimit: 65_536,
    me: credential.login,
    isBot: ({ type }) => type === 'Bot',
    async hasWriteAccess(login) {
      const route = `${path}/collaborators/${encodeURIComponent(login)}/permission`;
      const access = await unless([404], rest.get(route, z.object({ permission: z.string() })));
      return ['write', 'maintain', 'admin'].includes(access?.permission ?? '');
    },
    async gitLogin() {
      // Git cannot get a new token when its own was revoked early. The API can, and a repeated read costs no quota.
      if (options.app) await readRepository(forge).catch(() => {});
      return `x-access-token:${await credential.token()}`;
    },
    diagnoseScopes: (role) => credential.diagnose(forge, role),
  };
  return forge;
}
