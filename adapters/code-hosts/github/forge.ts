import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { unless } from '../../http/answer.ts';
import { basicAuthorization } from '../../http/credential.ts';
import { type Forge, readRepository } from '../forge/forge.ts';
import type { GithubCodeHostOptions, GithubTrackerOptions } from '../options.ts';
import { fullName, locate } from '../repository-name.ts';
import { apiRootOf, type GithubApi, isCloud } from './api.ts';
import { signInAsApp, signInWithToken } from './credential.ts';

const GITHUB = 'https://github.com';

export interface Github extends Forge, GithubApi {
  /** The repository, as Octokit's calls name it. */
  at: { owner: string; repo: string };
}

export function connectGithub(
  options: GithubTrackerOptions | GithubCodeHostOptions,
  surroundings: Surroundings,
  cloneAddress: string | undefined,
): Github {
  const repo = locate(options, cloneAddress, GITHUB);
  if (/^https?:\/\/(www\.|ssh\.)?github\.com$/.test(repo.server)) repo.server = GITHUB;
  const root = options.apiUrl?.replace(/\/+$/, '') ?? apiRootOf(repo.server);
  const server = { root, paced: isCloud(repo.server), env: surroundings.env };
  const { api, token, me, diagnose } = options.app
    ? signInAsApp(server, repo, options.app, surroundings)
    : signInWithToken(server, repo, options.tokenEnv, surroundings);
  const at = { owner: repo.owner, repo: repo.name };

  const forge: Github = {
    ...api,
    vendor: 'GitHub',
    repo,
    at,
    path: `/repos/${fullName(repo)}`,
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
