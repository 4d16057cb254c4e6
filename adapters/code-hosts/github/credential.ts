import { createPrivateKey } from 'node:crypto';
import { createAppAuth } from '@octokit/auth-app';
import * as z from 'zod';
import { PermanentError } from '../../../domain/faults.ts';
import type { Diagnosis } from '../../../domain/ports/diagnosis.ts';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { backOffFor } from '../../http/back-off.ts';
import { readSecret, readToken } from '../../http/secret.ts';
import { diagnoseWriteAccess, failure, ok, warning } from '../forge/diagnosis.ts';
import { type Forge, once, type Role, Time } from '../forge/forge.ts';
import { fullName, type RepositoryName } from '../forge/repository-name.ts';
import { encodePath, unless } from '../forge/rest.ts';
import { githubRest, type Signer } from './api.ts';
import type { App } from './options.ts';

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

export interface Credential extends Signer {
  login(): Promise<string>;
  diagnose(forge: Forge, role: Role): Promise<Diagnosis[]>;
}

export function tokenCredential(
  root: string,
  place: RepositoryName,
  variable: string,
  surroundings: Surroundings,
): Credential {
  const what = `a token from ${place.server}/settings/tokens that can write to ${fullName(place)}`;
  const token = () => readToken(surroundings, variable, what);
  const signer: Signer = {
    fix: `Set ${variable} to ${what}, then run \`jidoka doctor\`.`,
    backOff: () => backOffFor('GitHub', root, token()),
    token: async () => token(),
  };
  const rest = githubRest(root, signer);

  async function diagnoseScopes(role: Role): Promise<Diagnosis> {
    const { headers, body } = await rest.request('GET', '/user');
    await body?.cancel();
    const scopes = headers.get('x-oauth-scopes')?.split(/,\s*/);
    if (!scopes) {
      const needs = Object.entries(NEEDS[role]).filter(([name]) => name !== 'checks');
      return ok(SUBJECT, `GitHub does not list this token's permissions. It needs ${spell(needs)}.`);
    }
    const add = (scope: string) => `Add the scope ${scope} at ${place.server}/settings/tokens.`;
    if (!scopes.includes('repo') && !scopes.includes('public_repo'))
      return failure(SUBJECT, 'The token lacks the scope repo.', add('repo'));
    if (role === 'tracker' || scopes.includes('workflow')) return ok(SUBJECT, `The token has ${scopes.join(', ')}.`);
    return warning(SUBJECT, 'The token cannot push a change to .github/workflows.', add('workflow'));
  }

  return {
    ...signer,
    login: once(async () => (await rest.get('/user', z.object({ login: z.string() }))).login),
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

const Grant = z.object({
  token: z.string(),
  expires_at: Time,
  permissions: z.record(z.string(), z.string()).default({}),
});

export function appCredential(root: string, place: RepositoryName, app: App, surroundings: Surroundings): Credential {
  const asApp = githubRest(root, {
    fix: `Check \`app.id\`, that ${app.privateKeyEnv} holds a current key of that App, and this machine's clock.`,
    backOff: () => backOffFor('GitHub', root, String(app.id)),
    async token() {
      const auth = createAppAuth({ appId: app.id, privateKey: readPrivateKey(surroundings, app.privateKeyEnv) });
      return (await auth({ type: 'app' })).token;
    },
  });

  async function mint() {
    const route = `/repos/${fullName(place)}/installation`;
    const installation = await unless([404], asApp.get(route, z.object({ id: z.number() })));
    if (!installation) {
      throw new PermanentError(
        `The App ${app.id} is not installed on ${fullName(place)}. Install it from its settings page.`,
      );
    }
    const grant = await asApp.create(
      `/app/installations/${installation.id}/access_tokens`,
      { repositories: [place.name] },
      Grant,
    );
    return { ...grant, renewAt: Date.now() + (grant.expires_at - asApp.serverTime) - RENEW_BEFORE };
  }

  let current = { grant: once(mint), token: '' };
  function discard(token: string): void {
    if (token === current.token) current = { grant: once(mint), token: '' };
  }
  async function grant() {
    const holder = current;
    const granted = await holder.grant();
    holder.token = granted.token;
    return granted;
  }

  return {
    fix: "Grant the permission in the App's settings and accept it for the installation. `jidoka doctor` lists them.",
    // The quota is the installation's, and an App has one installation for each owner.
    backOff: () => backOffFor('GitHub', root, String(app.id), place.owner.toLowerCase()),
    async token() {
      const { token, renewAt } = await grant();
      if (Date.now() < renewAt) return token;
      discard(token);
      return (await grant()).token;
    },
    discard,
    login: once(async () => `${(await asApp.get('/app', z.object({ slug: z.string() }))).slug}[bot]`),
    async diagnose(_forge, role) {
      const { permissions } = await grant();
      const needs = Object.entries(NEEDS[role]);
      const missing = needs.filter(([name, level]) => permissions[name] !== 'write' && permissions[name] !== level);
      const fix = "Grant that in the App's settings, then accept the change for the installation.";
      if (missing.length > 0) return [failure(SUBJECT, `The App lacks ${spell(missing)}.`, fix)];
      if (role === 'tracker' || permissions.workflows === 'write') return [ok(SUBJECT, `The App has ${spell(needs)}.`)];
      return [warning(SUBJECT, 'The App cannot push a change to .github/workflows without workflows (write).', fix)];
    },
  };
}
