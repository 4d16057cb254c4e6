import type { CodeHost } from '../../../domain/ports/code-host.ts';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { basicAuthorization } from '../../http/credential.ts';
import { connectGitlab } from './api.ts';
import { diagnose } from './diagnosis.ts';
import { mergePull } from './merging.ts';
import type { GitlabOptions } from './options.ts';
import { createPullRequests } from './pull-requests.ts';
import { isGenuine } from './webhook.ts';

/** `repo` is the project's clone URL, from which the server and the project's path default. */
export function createGitlabCodeHost(options: GitlabOptions, surroundings: Surroundings, repo: string): CodeHost {
  const gitlab = connectGitlab(options, surroundings, repo);
  return {
    // Always the server's own HTTP address, whatever form `repo` has: the token is for that server alone.
    remote: async () => ({ url: `${gitlab.webUrl}.git`, authorization: basicAuthorization('oauth2', gitlab.token()) }),
    merge: (request) => mergePull(gitlab, options.method === 'squash', request),
    pullRequests: createPullRequests(gitlab, options),
    receive: async (webhook) => (isGenuine(options, surroundings, webhook) ? 'genuine' : 'forged'),
    diagnose: () => diagnose(gitlab, options, surroundings),
  };
}
