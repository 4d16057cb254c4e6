import { PermanentError } from '../../../domain/faults.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { CodeHost, PullRequest, PullRequests } from '../../../domain/ports/code-host.ts';
import { inertMarkdown } from '../../../domain/text/markdown.ts';
import { examine } from '../../diagnosis.ts';
import { basicAuthorization } from '../../http/credential.ts';
import type { GitlabOptions } from '../options.ts';
import { pullRequestsOf, type Writing } from '../pull-requests.ts';
import { type PullText, rewritten } from '../pull-text.ts';
import { connectGitlab, type Gitlab, parsed, UNSETTLED_FOR, User } from './api.ts';
import { diagnose, diagnoseBranch } from './diagnosis.ts';
import { DRAFT, markdownFor, postNote, readDiscussions, shows, titleFor, withoutQuickActions } from './discussions.ts';
import { hintIn } from './hints.ts';
import { ensureOffTrain, ensureUnverifiedNoted, findMergedCommit, mergePull } from './merging.ts';
import { PIPELINE, readChecks } from './pipelines.ts';
import { listOpenPulls, Pull, readProject, readPull, tipOf } from './project.ts';
import { ensureFindings, readReviews } from './reviews.ts';
import { isGenuine } from './webhooks.ts';

/** `repo` is the project's clone URL, from which the server and the project's path default. */
export function createGitlabCodeHost(options: GitlabOptions, surroundings: Surroundings, repo: string): CodeHost {
  const gitlab = connectGitlab(options, surroundings, repo);
  return {
    // Always the server's own HTTP address, whatever form `repo` has: the token is for that server alone.
    remote: async () => ({ url: `${gitlab.webUrl}.git`, authorization: basicAuthorization('oauth2', gitlab.token()) }),
    merge: (request) => mergePull(gitlab, options.method === 'squash', request),
    pullRequests: createPullRequests(gitlab, options),
    receive: async (webhook) => (isGenuine(options, surroundings, webhook) ? 'genuine' : 'forged'),
    hintIn,
    diagnose: () => diagnose(gitlab, options, surroundings),
  };
}

function textOf(pull: Pull | null, { title, body, template, cardUrl }: Writing): PullText {
  const wanted = {
    title: title && titleFor(title),
    template: template && withoutQuickActions(inertMarkdown(template)),
    cardUrl,
  };
  return rewritten(pull, { ...wanted, body: () => markdownFor(body) }, DRAFT);
}

function createPullRequests(gitlab: Gitlab, options: GitlabOptions): PullRequests {
  const { api, project } = gitlab;

  async function withReviews(pull: Pull): Promise<PullRequest> {
    const { number, url, head, baseBranch } = pull;
    const mergedCommit = await findMergedCommit(gitlab, pull);
    // A merge with no commit cannot be verified. A fault would leave its card waiting for ever, so it ends as closed.
    const state = pull.state === 'merged' && !mergedCommit ? 'closed' : pull.state;
    return { number, url, state, head, baseBranch, mergedCommit, ...(await readReviews(gitlab, options, pull)) };
  }

  return {
    ...pullRequestsOf<Pull>({
      vendor: 'GitLab',
      listUrl: `${gitlab.webUrl}/-/merge_requests`,
      unsettledFor: UNSETTLED_FOR,
      read: (number) => readPull(gitlab, number),
      listOpen: (branch) => listOpenPulls(gitlab, branch),
      create(proposal) {
        const { branch, baseBranch, draft } = proposal;
        const { title, body } = textOf(null, proposal);
        // A merge train and a person's merge go by the merge request's own setting.
        const more = { description: body, squash: options.method === 'squash' };
        return parsed(api.MergeRequests.create(project, branch, baseBranch, (draft ? DRAFT : '') + title, more), Pull);
      },
      textOf,
      edit: (number, { title, body }) => api.MergeRequests.edit(project, number, { title, description: body }),
      tip: (branch) => tipOf(gitlab, branch),
      reviewReader: () => withReviews,
      checks: (commit) => readChecks(gitlab, commit),
    }),

    ensureFindings: (number, review) => ensureFindings(gitlab, number, review),

    async ensureAssigned(number, { labels, reviewers }) {
      const found = await Promise.all(
        reviewers.map((name) => parsed(api.Users.all({ username: name.replace(/^@/, '') }), User.array())),
      );
      const reviewerIds = found.flat().map(({ id }) => id);
      const changes = {
        ...(labels.length > 0 && { addLabels: labels.join() }),
        ...(reviewerIds.length > 0 && { reviewerIds }),
      };
      if (Object.keys(changes).length > 0) await api.MergeRequests.edit(project, number, changes);
      const unknown = reviewers.filter((_, index) => found[index]?.length === 0);
      if (unknown.length > 0) throw new PermanentError(`GitLab has no user ${unknown.join(' or ')}.`);
    },

    async ensureReady(number) {
      const pull = await readPull(gitlab, number);
      if (pull?.state === 'open' && pull.title.startsWith(DRAFT))
        await api.MergeRequests.edit(project, number, { title: pull.title.slice(DRAFT.length) });
    },

    async ensureComment(number, { id, text }) {
      const mark = { kind: 'note', id };
      if (!shows(await readDiscussions(gitlab, number), mark)) await postNote(gitlab, number, mark, text);
    },

    async ensureClosed(number) {
      const pull = await readPull(gitlab, number);
      if (pull?.state === 'merged') return ensureUnverifiedNoted(gitlab, pull);
      if (pull?.state !== 'open') return;
      await ensureOffTrain(gitlab, pull);
      await api.MergeRequests.edit(project, number, { stateEvent: 'close' }).catch(async (error: unknown) => {
        if ((await readPull(gitlab, number))?.state === 'open') throw error;
      });
    },

    async ensureDequeued(number) {
      const pull = await readPull(gitlab, number);
      if (pull?.state !== 'open' || (await ensureOffTrain(gitlab, pull))) return;
      throw new Error(`GitLab has not taken ${pull.url} off the merge train. Cancel its auto-merge there.`);
    },

    requiredChecks: async () => ((await readProject(gitlab)).needsPipeline ? [PIPELINE] : []),
    diagnoseBranch: (branch) => examine(`GitLab branch ${branch}`, () => diagnoseBranch(gitlab, branch)),
  };
}
