import * as z from 'zod';
import type { Diagnosis, Surroundings } from '../../../domain/ports/adapter.ts';
import { DAY } from '../../../domain/time.ts';
import { examine, failure, ok, warning } from '../../diagnosis.ts';
import { unless } from '../../http/answer.ts';
import { optionalSecret } from '../../http/credential.ts';
import { diagnoseApprovers, diagnoseProtection } from '../forge/diagnosis.ts';
import type { Role } from '../forge/forge.ts';
import type { GitlabAccess, GitlabOptions } from '../options.ts';
import { type Gitlab, parsed } from './api.ts';
import { PIPELINE } from './pipelines.ts';
import { DEVELOPER, MAINTAINER, type Project, readBranch, readProject, roleOf } from './project.ts';

const FORTNIGHT = 14 * DAY;
const Token = z.object({ scopes: z.array(z.string()), expires_at: z.string().nullish() });

async function diagnosePermissions(gitlab: Gitlab, { tokenEnv }: GitlabAccess): Promise<Diagnosis> {
  const subject = 'GitLab permissions';
  const fix = `Set ${tokenEnv} to ${gitlab.wanted}.`;
  const me = await gitlab.me();
  if ((await roleOf(gitlab, me)) < DEVELOPER)
    return failure(subject, `${me.username} cannot write to ${gitlab.webUrl}.`, fix);
  // An OAuth token cannot look itself up.
  const token = await unless([400, 401, 404], parsed(gitlab.api.PersonalAccessTokens.show(), Token));
  if (!token) return ok(subject, "GitLab does not list this token's scopes. It needs api.");
  if (!token.scopes.includes('api')) return failure(subject, 'The token lacks the scope api.', fix);
  if (Date.parse(token.expires_at ?? '') < Date.now() + FORTNIGHT) {
    return warning(subject, `The token expires on ${token.expires_at}.`, fix);
  }
  return ok(subject, 'The token has api.');
}

function diagnoseMethod(gitlab: Gitlab, { method }: GitlabOptions, { mergeMethod, squash }: Project): Diagnosis {
  const subject = 'GitLab merges';
  const fix = `Change that at ${gitlab.webUrl}/-/settings/merge_requests, or change \`codeHost.method\`.`;
  const forwards = mergeMethod === 'ff';
  const does = forwards ? 'only fast-forwards' : 'adds a merge commit';
  if (method === 'squash' && squash === 'never') return failure(subject, 'The project does not allow squashing.', fix);
  if (method !== 'squash' && squash === 'always') return failure(subject, 'The project requires squashing.', fix);
  if (method === (forwards ? 'merge' : 'rebase'))
    return failure(subject, `The method is ${method}, but the project ${does}.`, fix);
  return ok(subject, `The method is ${method}, and the project ${does}.`);
}

function diagnoseWebhooks({ signingTokenEnv, webhookSecretEnv }: GitlabAccess, surroundings: Surroundings): Diagnosis {
  const variable = [signingTokenEnv, webhookSecretEnv].find((name) => optionalSecret(surroundings, name));
  const polling = `Polling only, since neither ${signingTokenEnv} nor ${webhookSecretEnv} is set.`;
  return ok('GitLab webhooks', variable ? `A delivery has to match ${variable}.` : polling);
}

/** The lines that the tracker and the code host share, with `more` once the project is known to be usable. */
export function diagnoseAccess(
  gitlab: Gitlab,
  role: Role,
  options: GitlabAccess,
  surroundings: Surroundings,
  more: (project: Project) => Promise<Diagnosis[]>,
): Promise<Diagnosis[]> {
  const subject = `GitLab ${role}`;
  return examine(subject, async () => {
    const { username } = await gitlab.me();
    const project = await readProject(gitlab);
    const [has, things] =
      role === 'tracker' ? [project.hasIssues, 'issues'] : [project.hasMergeRequests, 'merge requests'];
    const shut = project.archived ? 'is archived' : !has && `has its ${things} switched off`;
    if (shut) return [failure(subject, `${gitlab.webUrl} ${shut}.`, 'Change that in its settings.')];
    return [
      ok(subject, `Signed in as ${username}, for ${gitlab.webUrl}.`),
      await diagnosePermissions(gitlab, options),
      diagnoseApprovers('GitLab approvers', role, options, 'Developers and above'),
      ...(await more(project)),
      diagnoseWebhooks(options, surroundings),
    ];
  });
}

export const diagnose = (gitlab: Gitlab, options: GitlabOptions, surroundings: Surroundings): Promise<Diagnosis[]> =>
  diagnoseAccess(gitlab, 'code host', options, surroundings, async (project) => [
    diagnoseMethod(gitlab, options, project),
  ]);

export async function diagnoseBranch(gitlab: Gitlab, name: string): Promise<Diagnosis[]> {
  const subject = `GitLab branch ${name}`;
  const [project, branch, me] = await Promise.all([readProject(gitlab), readBranch(gitlab, name), gitlab.me()]);
  const protection = {
    checks: project.needsPipeline ? [PIPELINE] : [],
    approvals: 0,
    upToDate: project.mergeMethod !== 'merge' && !project.rebasesItself,
  };
  const lines = diagnoseProtection(subject, protection, 'Fast-forward merge');
  const risk = lines.find(({ level }) => level === 'warning');
  if (risk && project.rebasesItself)
    risk.fix = `Switch automatic rebase off at ${gitlab.webUrl}/-/settings/merge_requests.`;
  if (project.needsResolvedThreads) lines.push(ok(subject, "Threads have to be resolved. Cards wait for people's."));
  if (branch.protected && !branch.developers_can_merge && (await roleOf(gitlab, me)) < MAINTAINER) {
    const fix = 'Make that account a Maintainer, or name it under "Allowed to merge" in the branch\'s rules.';
    lines.unshift(warning(subject, `${me.username} is not a Maintainer, and Developers may not merge into it.`, fix));
  }
  if (!project.hasTrains) return lines;
  const train = "Cards go through the merge train, and the project's templates write the commit's message.";
  return [ok(subject, train), ...lines.filter(({ text }) => !text.includes('up to date'))];
}
