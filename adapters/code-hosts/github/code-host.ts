import * as z from 'zod';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { CodeHost } from '../../../domain/ports/code-host.ts';
import { Refusal, unless } from '../../http/answer.ts';
import { createForgeCodeHost } from '../forge/code-host.ts';
import { People, Text } from '../forge/forge.ts';
import { blocked } from '../forge/merging.ts';
import type { Pull, PullDialect } from '../forge/pulls.ts';
import { Threads } from '../forge/threads.ts';
import type { GithubCodeHostOptions } from '../options.ts';
import { hasQueued, PAUSES, queueNotes } from '../pull-requests.ts';
import { diagnoseBranch, readBranch, readChecks, requiredChecks } from './checks.ts';
import { connectGithub, type Github } from './forge.ts';

function githubPulls(forge: Github, threads: Threads): PullDialect {
  const { octokit, at, path, repo } = forge;
  return {
    fromBranch: (branch) => ({ head: `${repo.owner}:${branch}` }),
    tip: async (branch) => (await readBranch(forge, branch)).commit.sha,

    async patches(number) {
      const files = await octokit.paginate(octokit.pulls.listFiles, { ...at, pull_number: number, per_page: 100 });
      return new Map(files.map(({ filename, patch }) => [filename, patch ?? '']));
    },
    toLineComment: ({ file, line, text }) => ({ path: file, line, side: 'RIGHT', body: text }),
    LineComment: z
      .object({
        path: z.string(),
        line: z.number().nullish(),
        original_line: z.number().nullish(),
        body: Text,
        pull_request_review_id: z.number().nullable(),
      })
      .transform(({ path, line, original_line, body, pull_request_review_id }) => ({
        file: path,
        line: original_line ?? line ?? null,
        text: body,
        review: pull_request_review_id,
      })),
    // A review's own list gives a comment's place in the diff, and not its line.
    allLineComments: (number) => `${path}/pulls/${number}/comments`,

    checks: (commit) => readChecks(forge, commit),
    requiredChecks: (branch) => requiredChecks(forge, branch),

    async merge({ number, head, method, subject, body }) {
      const message = { commit_title: subject, commit_message: body };
      await octokit.pulls.merge({ ...at, pull_number: number, sha: head, merge_method: method, ...message });
    },
    explain({ reason }, { mergeableState }, _request, tries) {
      if (mergeableState === 'dirty' || mergeableState === 'behind') return 'behind';
      // Said of a branch that is not behind, this can pass once GitHub has caught up with a push.
      if (/head branch is out of date/i.test(reason) && tries < PAUSES.length) return 'undecided';
      return mergeableState === 'unknown' || /branch was modified|merge already in progress/i.test(reason)
        ? 'undecided'
        : 'blocked';
    },
    queue: mergeQueue(forge, threads),

    methodSettings: { squash: 'allow_squash_merge', merge: 'allow_merge_commit', rebase: 'allow_rebase_merge' },
    diagnoseBranch: (branch) => diagnoseBranch(forge, branch),
  };
}

/** `repo` is the project's clone URL, from which the repository and the server default. */
export function createGithubCodeHost(
  options: GithubCodeHostOptions,
  surroundings: Surroundings,
  repo: string,
): CodeHost {
  const forge = connectGithub(options, surroundings, repo);
  const threads = new Threads(forge, new People(forge, options));
  return createForgeCodeHost(forge, githubPulls(forge, threads), options, surroundings);
}

const STANDING = `query Standing($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { id isMergeQueueEnabled isInMergeQueue } }
}`;
const Standing = z.object({
  repository: z.object({
    pullRequest: z.object({ id: z.string(), isMergeQueueEnabled: z.boolean(), isInMergeQueue: z.boolean() }),
  }),
});

const ENQUEUE = `mutation Enqueue($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: { pullRequestId: $id, expectedHeadOid: $head }) { clientMutationId }
}`;
const DEQUEUE = 'mutation Dequeue($id: ID!) { dequeuePullRequest(input: { id: $id }) { clientMutationId } }';

const EJECTED =
  'it was taken out of the merge queue, and its timeline says why. Add it to the queue again there, or push a fix.';

/** GitHub's own merge queue. */
function mergeQueue(forge: Github, threads: Threads): NonNullable<PullDialect['queue']> {
  const { graphql, repo } = forge;
  const standingOf = async ({ number }: Pull) =>
    (await graphql(STANDING, { owner: repo.owner, name: repo.name, number }, Standing))?.repository.pullRequest;

  return {
    async ensureEntered(pull) {
      const standing = await standingOf(pull);
      if (!standing?.isMergeQueueEnabled) return null;
      const queuedBefore = hasQueued(await threads.read(pull.number), pull.head);
      if (!standing.isInMergeQueue) {
        if (pull.mergeableState === 'dirty') return { kind: 'behind' };
        if (queuedBefore) return blocked(forge, pull, EJECTED);
        try {
          await graphql(ENQUEUE, { id: standing.id, head: pull.head }, z.unknown());
        } catch (error) {
          if (!(error instanceof Refusal && error.status === 422)) throw error;
          // GitHub also refuses one that a person or auto-merge has queued in the meantime.
          if (!(await standingOf(pull))?.isInMergeQueue) return blocked(forge, pull, error.reason);
        }
      }
      if (!queuedBefore) await threads.post(pull.number, ...queueNotes.entered(pull.head, 'merge queue'));
      return { kind: 'enqueued' };
    },

    async ensureLeft(pull) {
      const standing = await standingOf(pull);
      if (!standing?.isInMergeQueue) return;
      // 422: it has left the queue in the meantime.
      await unless([422], graphql(DEQUEUE, { id: standing.id }, z.unknown()));
      await threads.post(pull.number, ...queueNotes.left(pull.head, 'merge queue'));
    },
  };
}
