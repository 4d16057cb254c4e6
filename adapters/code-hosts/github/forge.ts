import { createPrivateKey } from 'node:crypto';
import { createAppAuth } from '@octokit/auth-app';
import * as z from 'zod';
import { PermanentError } from '../../../domain/faults.ts';
import type { Diagnosis, Surroundings } from '../../../domain/ports/adapter.ts';
import { once } from '../../attempts.ts';
import { failure, ok, warning } from '../../diagnosis.ts';
import { unless } from '../../http/answer.ts';
import { basicAuthorization, readSecret, readToken, renewable } from '../../http/credential.ts';
import { diagnoseWriteAccess } from '../forge/diagnosis.ts';
import { encodePath, type Forge, type Role, readRepository } from '../forge/forge.ts';
import type { App, GithubCodeHostOptions, GithubTrackerOptions } from '../options.ts';
import { fullName, locate, type RepositoryName } from '../repository-name.ts';
import { apiRootOf, type GithubApi, githubApi, isCloud, type Server } from './api.ts';

const SUBJECT = 'GitHub permissions';

/** A token handed to git has to outlast a slow clone. */
const RENEW_BEFORE = 10 * 60_000;

const NEEDS: Record<Role, Record<string, 'read' | 'write'>> = {
  tracker: { issues: 'write' },
  'code host': { contents: 'write', pull_requests: 'write', checks: 'read', statuses: 'read', actions: 'read' },
};

const spell = (needs: [string, string][]): string => needs.map(([name, level]) => `${name} (${level})`).join(', ');

/** A fine-grained token cannot be given the permission, and so reads the check runs of public repositories only. */
async function diagnoseCheckRuns({ rest, path }: Forge): Promise<Diagnosis[]> {
  const { default_branch } = await rest.get(path, z.object({ default_branch: z.string() }));
  const route = `${path}/commits/${encodePath(default_branch)}/check-runs`;
  // An empty repository has no commit to ask about.
  const answer = unless([404, 409, 422], rest.get(route, z.unknown())).then(() => true);
  if (await unless([403], answer)) return [];
  const fix = "Use a classic token or a GitHub App. With no CI, say `checks: 'none'`.";
  return [warning(SUBJECT, 'The token cannot read check runs, which GitHub keeps from fine-grained tokens.', fix)];
}

/** The API, as a person's token or as an App. */
interface SignedIn {
  api: GithubApi;
  token(): Promise<string>;
  me(): Promise<string>;
  diagnose(forge: Forge, role: Role): Promise<Diagnosis[]>;
}

function signInWithToken(server: Server, repo: RepositoryName, variable: string, surroundings: Surroundings): SignedIn {
  const what = `a token from ${repo.server}/settings/tokens that can write to ${fullName(repo)}`;
  const token = async () => readToken(surroundings, variable, what);
  const fix = `Set ${variable} to ${what}, then run \`jidoka doctor\`.`;
  const api = githubApi(server, { fix, authorization: async () => `Bearer ${await token()}` });

  async function diagnoseScopes(role: Role): Promise<Diagnosis> {
    const scopes = (await api.octokit.users.getAuthenticated()).headers['x-oauth-scopes']?.split(/,\s*/);
    if (!scopes) {
      const needs = Object.entries(NEEDS[role]).filter(([name]) => name !== 'checks');
      return ok(SUBJECT, `GitHub does not list this token's permissions. It needs ${spell(needs)}.`);
    }
    const add = (scope: string) => `Add the scope ${scope} at ${repo.server}/settings/tokens.`;
    if (!scopes.includes('repo') && !scopes.includes('public_repo'))
      return failure(SUBJECT, 'The token lacks the scope repo.', add('repo'));
    if (role === 'tracker' || scopes.includes('workflow')) return ok(SUBJECT, `The token has ${scopes.join(', ')}.`);
    return warning(SUBJECT, 'The token cannot push a change to .github/workflows.', add('workflow'));
  }

  return {
    api,
    token,
    me: once(async () => (await api.rest.get('/user', z.object({ login: z.string() }))).login),
    diagnose: async (forge, role) => [
      await diagnoseScopes(role),
      ...(await diagnoseWriteAccess(forge)),
      ...(role === 'code host' ? await diagnoseCheckRuns(forge) : []),
    ],
  };
}

function readPrivateKey(surroundings: Surroundings, variable: string): string {
  const what = "the text of the App's .pem file";
  const pem = readSecret(surroundings, variable, what).replace(/(\\r)?\\n|\r\n/g, '\n');
  try {
    return createPrivateKey(pem).export({ type: 'pkcs8', format: 'pem' }).toString();
  } catch {
    throw new PermanentError(
      `${variable} holds no private key. Set it to ${what}, from its BEGIN line to its END line.`,
    );
  }
}

function signInAsApp(server: Server, repo: RepositoryName, app: App, surroundings: Surroundings): SignedIn {
  const { octokit, rest } = githubApi(server, {
    fix: `Check \`app.id\`, that ${app.privateKeyEnv} holds a current key of that App, and this machine's clock.`,
    quota: String(app.id),
    async authorization() {
      const auth = createAppAuth({ appId: app.id, privateKey: readPrivateKey(surroundings, app.privateKeyEnv) });
      return `Bearer ${(await auth({ type: 'app' })).token}`;
    },
  });

  // Octokit's own cache would keep a token for 59 minutes, even once it is revoked or too short-lived for a clone.
  const { grant, ...credential } = renewable(async () => {
    const installation = await unless([404], octokit.apps.getRepoInstallation({ owner: repo.owner, repo: repo.name }));
    if (!installation) {
      throw new PermanentError(
        `The App ${app.id} is not installed on ${fullName(repo)}. Install it from its settings page.`,
      );
    }
    const wanted = { installation_id: installation.data.id, repositories: [repo.name] };
    const { data } = await octokit.apps.createInstallationAccessToken(wanted);
    return { ...data, renewAt: Date.now() + (Date.parse(data.expires_at) - rest.http.serverTime) - RENEW_BEFORE };
  });

  return {
    api: githubApi(server, {
      ...credential,
      fix: "Grant the permission in the App's settings and accept it for the installation. `jidoka doctor` lists them.",
      // The quota is the installation's, and an App has one installation for each owner.
      quota: `${app.id} ${repo.owner.toLowerCase()}`,
    }),
    token: async () => (await grant()).token,
    me: once(async () => `${(await rest.get('/app', z.object({ slug: z.string() }))).slug}[bot]`),
    async diagnose(_forge, role) {
      const permissions: Record<string, string | undefined> = (await grant()).permissions ?? {};
      const needs = Object.entries(NEEDS[role]);
      const missing = needs.filter(([name, level]) => permissions[name] !== 'write' && permissions[name] !== level);
      const fix = "Grant that in the App's settings, then accept the change for the installation.";
      if (missing.length > 0) return [failure(SUBJECT, `The App lacks ${spell(missing)}.`, fix)];
      if (role === 'tracker' || permissions.workflows === 'write') return [ok(SUBJECT, `The App has ${spell(needs)}.`)];
      return [warning(SUBJECT, 'The App cannot push a change to .github/workflows without workflows (write).', fix)];
    },
  };
}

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
