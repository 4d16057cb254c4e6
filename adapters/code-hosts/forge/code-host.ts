import type { CodeHost } from '../../../domain/ports/code-host.ts';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { failure, ok } from '../../diagnosis.ts';
import { diagnoseAccess } from './diagnosis.ts';
import { type Forge, type Repository, webhookReceiver } from './forge.ts';
import { mergePull } from './merging.ts';
import type { CodeHostOptions } from './options.ts';
import { People } from './people.ts';
import { createPullRequests } from './pull-requests.ts';
import type { PullDialect } from './pulls.ts';
import { webUrl } from './repository-name.ts';

export function createForgeCodeHost(
  forge: Forge,
  dialect: PullDialect,
  options: CodeHostOptions,
  surroundings: Surroundings,
): CodeHost {
  const { method } = options;

  async function diagnoseMethod(repository: Repository) {
    const subject = `${forge.vendor} merges`;
    if (repository[dialect.methodSettings[method]] !== false) return [ok(subject, `The method is ${method}.`)];
    const fix = "Allow it in the repository's settings, or change `codeHost.method`.";
    return [failure(subject, `The repository does not allow the method ${method}.`, fix)];
  }

  return {
    // Always the forge's own HTTP address, whatever form `repo` has: the credential is for that server alone.
    remote: async () => ({ url: `${webUrl(forge.place)}.git`, authorization: await forge.gitAuthorization() }),
    merge: (request) => mergePull(forge, dialect, method, request),
    pullRequests: createPullRequests(forge, dialect, new People(forge, options)),
    receive: webhookReceiver(options, surroundings),
    diagnose: () => diagnoseAccess(forge, 'code host', options, surroundings, diagnoseMethod),
  };
}
