import * as z from 'zod';
import { PermanentError } from '../../../domain/faults.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { CodeHost } from '../../../domain/ports/code-host.ts';
import { createForgeCodeHost } from '../forge/code-host.ts';
import { People, Text, Time } from '../forge/forge.ts';
import type { PullDialect } from '../forge/pulls.ts';
import { restComments } from '../forge/rest-comments.ts';
import { Threads } from '../forge/threads.ts';
import type { GithubCodeHostOptions, MergeMethod } from '../options.ts';
import { PAUSES } from '../pull-requests.ts';
import { readChecks } from './checks.ts';
import { connectGithub, type Github } from './forge.ts';
import { mergeQueue } from './merge-queue.ts';
import { obstacleTo } from './obstacles.ts';
import { diagnoseBranch, readBranch, requiredChecks } from './protection.ts';

const READY =
  'mutation Ready($id: ID!) { markPullRequestReadyForReview(input: { pullRequestId: $id }) { clientMutationId } }';

function githubPulls(forge: Github, threads: Threads, ownMethod: MergeMethod): PullDialect {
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
        updated_at: Time.optional(),
        pull_request_review_id: z.number().nullable(),
      })
      .transform(({ path, line, original_line, body, updated_at, pull_request_review_id }) => ({
        updatedAt: updated_at,
        file: path,
        line: original_line ?? line ?? null,
        text: body,
        review: pull_request_review_id,
      })),
    // A review's own list gives a comment's place in the diff, and not its line.
    allLineComments: (number) => `${path}/pulls/${number}/comments`,

    checks: (commit) => readChecks(forge, commit),
    requiredChecks: (branch) => requiredChecks(forge, branch),

    obstacle: (pull, tries) => obstacleTo(forge, pull, tries),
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
    drafts: {
      fields: { draft: true },
      prefix: '',
      async ensureReady({ number }) {
        const { draft, node_id } = (await octokit.pulls.get({ ...at, pull_number: number })).data;
        if (draft) await forge.graphql(READY, { id: node_id }, z.unknown());
      },
    },
    queue: mergeQueue(forge, threads),

    methodSettings: { squash: 'allow_squash_merge', merge: 'allow_merge_commit', rebase: 'allow_rebase_merge' },
    diagnoseBranch: (branch, cards) => diagnoseBranch(forge, ownMethod, branch, cards),
  };
}

/** `repo` is the project's clone URL, from which the repository and the server default. */
export function createGithubCodeHost(
  options: GithubCodeHostOptions,
  surroundings: Surroundings,
  repo: string,
): CodeHost {
  const forge = connectGithub(options, surroundings, repo);
  const threads = new Threads(restComments(forge, new People(forge, options)));
  return {
    ...createForgeCodeHost(forge, githubPulls(forge, threads, options.method), options, surroundings),
    // GitHub signs an App's commit only where the request names no author and no committer.
    async signedCommit(order) {
      const { sha, author, verification } = (await forge.octokit.git.createCommit({ ...forge.at, ...order })).data;
      if (!verification.verified)
        throw new PermanentError(
          `GitHub has not signed the App's commit (${verification.reason}). Give \`identity.signingKey\` a key instead.`,
        );
      return { commit: sha, author };
    },
  };
}
