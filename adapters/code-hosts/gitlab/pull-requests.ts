import { setTimeout as sleep } from 'node:timers/promises';
import type { PullRequest, PullRequests } from '../../../domain/ports/code-host.ts';
import { examine } from '../../diagnosis.ts';
import { Details } from '../forge/details.ts';
import { PAUSES } from '../forge/merging.ts';
import { checkReaders } from '../forge/pulls.ts';
import { type Gitlab, parsed } from './api.ts';
import { diagnoseBranch } from './diagnosis.ts';
import { ensureFindings } from './findings.ts';
import { listOpenPulls, Pull, readPull } from './merge-request.ts';
import { ensureOffTrain } from './merge-train.ts';
import { ensureUnverifiedNoted, findMergedCommit } from './merged-commit.ts';
import type { GitlabOptions } from './options.ts';
import { PIPELINE, readChecks } from './pipelines.ts';
import { readProject, tipOf } from './project.ts';
import { standingReviews } from './reviews.ts';
import { markdownFor, titleFor } from './text.ts';

type Proposal = Parameters<PullRequests['ensureOpen']>[0];

/** A note moves a merge request's `updated_at` at most once a minute. */
const UNSETTLED_FOR = 65_000;

export function createPullRequests(gitlab: Gitlab, options: GitlabOptions): PullRequests {
  const { api, project } = gitlab;
  const details = new Details<PullRequest>(UNSETTLED_FOR);

  async function withReviews(pull: Pull): Promise<PullRequest> {
    const { number, url, head } = pull;
    const mergedCommit = await findMergedCommit(gitlab, pull);
    // A merge with no commit cannot be verified. A fault would leave its card in doubt for ever, so it ends as closed.
    const state = pull.state === 'merged' && !mergedCommit ? 'closed' : pull.state;
    return { number, url, state, head, mergedCommit, reviews: await standingReviews(gitlab, options, pull) };
  }

  async function read(number: number): Promise<PullRequest> {
    const pull = await readPull(gitlab, number);
    if (pull) return withReviews(pull);
    return {
      number,
      url: `${gitlab.webUrl}/-/merge_requests`,
      state: 'closed',
      head: '',
      mergedCommit: null,
      reviews: [],
    };
  }

  async function openOrAdopt({ branch, baseBranch, ...written }: Proposal): Promise<Pull> {
    const [title, description] = [titleFor(written.title), markdownFor(written.body)];
    const find = async () => {
      const pulls = (await listOpenPulls(gitlab, branch)).filter((pull) => pull.branch === branch);
      return pulls.find((pull) => pull.baseBranch === baseBranch) ?? pulls[0];
    };
    // A merge train and a person's merge go by the merge request's own setting.
    const squash = options.method === 'squash';
    const pull =
      (await find()) ??
      (await parsed(api.MergeRequests.create(project, branch, baseBranch, title, { description, squash }), Pull)
        // The reply may have been lost, or another worker may have been quicker.
        .catch(async (error: unknown) => (await find()) ?? Promise.reject<never>(error)));
    // A person holds a merge request back by marking it as a draft, which is a part of its title.
    const wanted = `${/^Draft: /.exec(pull.title)?.[0] ?? ''}${title}`;
    if (pull.baseBranch !== baseBranch || pull.title !== wanted || pull.body !== description) {
      await api.MergeRequests.edit(project, pull.number, { title: wanted, description, targetBranch: baseBranch });
    }
    return pull;
  }

  return {
    async ensureOpen(proposal) {
      let pull = await openOrAdopt(proposal);
      // A merge request learns of a push a moment later. Until then its head would pass for somebody else's push.
      for (const pause of PAUSES) {
        if (pull.state !== 'open' || pull.head === (await tipOf(gitlab, proposal.branch))) return withReviews(pull);
        await sleep(pause);
        pull = (await readPull(gitlab, pull.number)) ?? pull;
      }
      throw new Error(`${pull.url} does not show the latest push to ${proposal.branch} yet.`);
    },

    ensureFindings: (number, review) => ensureFindings(gitlab, number, review),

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

    read,

    async readAll(numbers) {
      if (numbers.length === 0) return [];
      const open = new Map((await listOpenPulls(gitlab)).map((pull) => [pull.number, pull]));
      return details.of(
        numbers.map((number) => {
          const pull = open.get(number);
          return {
            number,
            updatedAt: pull?.updatedAt ?? 0,
            stamp: pull ? `${pull.updatedAt} ${pull.head} ${pull.notes}` : 'not open',
            read: () => (pull ? withReviews(pull) : read(number)),
          };
        }),
      );
    },

    ...checkReaders('GitLab', (commit) => readChecks(gitlab, commit)),
    requiredChecks: async () => ((await readProject(gitlab)).needsPipeline ? [PIPELINE] : []),
    diagnoseBranch: (branch) => examine(`GitLab branch ${branch}`, () => diagnoseBranch(gitlab, branch)),
  };
}
