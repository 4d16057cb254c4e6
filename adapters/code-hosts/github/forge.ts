import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { unless } from '../../http/answer.ts';
import { basicAuthorization } from '../../http/credential.ts';
import { type Forge, readRepository } from '../forge/forge.ts';
import { fullName, locate } from '../forge/repository-name.ts';
import { apiRootOf, type GithubApi, isCloud } from './api.ts';
import { signInAsApp, signInWithToken } from './credential.ts';
import type { GithubCodeHostOptions, GithubTrackerOptions } from './options.ts';

const GITHUB = 'https://github.com';

export interface Github extends Forge, GithubApi {
  /** The repository, as Octokit's calls name it. */
  at: { owner: string; repo: string };
}

export function connectGithub(
  options: GithubTrackerOptions | GithubCodeHostOptions,
  surroundings: Surroundings,
  repo: string | undefined,
): Github {
  const place = locate(options, repo, GITHUB);
  if (/^https?:\/\/(www\.|ssh\.)?github\.com$/.test(place.server)) place.server = GITHUB;
  const root = options.apiUrl?.replace(/\/+$/, '') ?? apiRootOf(place.server);
  const server = { root, paced: isCloud(place.server), env: surroundings.env };
  const { api, token, me, diagnose } = options.app
    ? signInAsApp(server, place, options.app, surroundings)
    : signInWithToken(server, place, options.tokenEnv, surroundings);
  const at = { owner: place.owner, repo: place.name };

  const forge: Github = {
    ...api,
    vendor: 'GitHub',
    place,
    at,
    path: `/repos/${fullName(place)}`,
    textLimit: 65_536,
    me,
    isBot: ({ type }) => type === 'Bot',
    async hasWriteAccess(username) {
      const access = await unless([404], api.octokit.repos.getCollaboratorPermissionLevel({ ...at, username }));
      return ['write', 'maintain', 'admin'].includes(access?.data.permission ?? '');
    },
    async gitAuthorization() {
      // Git cannot get a new token when its own was revoked early. The API can, and a repeated read costs no quota.
      if (options.app) await readRepository(forge).catch(() => {});
      return basicAuthorization('x-access-token', await token());
    },
    diagnoseScopes: (role) => diagnose(forge, role),
  };
  return forge;
}
