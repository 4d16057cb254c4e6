import * as z from 'zod';
import type { CodeHost } from '../../../domain/ports/code-host.ts';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { createForgeCodeHost } from '../forge/code-host.ts';
import { type Forge, Text } from '../forge/forge.ts';
import type { PullDialect } from '../forge/pulls.ts';
import { diagnoseBranch, readBranch } from './branches.ts';
import { readChecks } from './checks.ts';
import { connectGitea } from './forge.ts';
import type { GiteaCodeHostOptions } from './options.ts';

const LONGEST_DIFF = 8 * 1024 * 1024;

/** Gitea says "try again later" both while it checks a pull request and, for good, when that one conflicts. */
const TRIES_BEFORE_CONFLICT = 4;

function giteaPulls(forge: Forge): PullDialect {
  const { rest, path } = forge;
  return {
    // Gitea has no such filter.
    fromBranch: () => ({}),
    tip: async (branch) => (await readBranch(forge, branch)).commit.id,

    async patches(number) {
      const files = (await rest.http.tail(`${path}/pulls/${number}.diff`, LONGEST_DIFF)).split(/^diff --git /m);
      return new Map(files.map((patch) => [/^\+\+\+ b\/([^\t\n]+)/m.exec(patch)?.[1] ?? '', patch]));
    },
    toLineComment: ({ file, line, text }) => ({ path: file, new_position: line, body: text }),
    LineComment: z
      .object({ path: z.string(), position: z.number(), body: Text })
      .transform(({ path, position, body }) => ({ file: path, line: position || null, text: body })),

    checks: (commit) => readChecks(forge, commit),
    requiredChecks: async (branch) => (await readBranch(forge, branch)).checks,

    merge: ({ number, head, method, subject, body }) =>
      rest.write('POST', `${path}/pulls/${number}/merge`, {
        Do: method,
        head_commit_id: head,
        MergeTitleField: subject,
        MergeMessageField: body,
      }),
    explain({ status, reason }, pull, request, tries) {
      if (/behind the base|conflict/i.test(reason)) return 'behind';
      if (!/try again later|out of date/i.test(reason))
        return status === 409 && pull.mergeBase !== request.base ? 'behind' : 'blocked';
      // A branch that holds the whole base cannot conflict with it.
      return pull.mergeBase !== request.base && tries >= TRIES_BEFORE_CONFLICT ? 'behind' : 'undecided';
    },

    methodSettings: { squash: 'allow_squash_merge', merge: 'allow_merge_commits', rebase: 'allow_rebase' },
    diagnoseBranch: (branch) => diagnoseBranch(forge, branch),
  };
}

/** `repo` is the project's clone URL, from which the repository and the server default. */
export function createGiteaCodeHost(options: GiteaCodeHostOptions, surroundings: Surroundings, repo: string): CodeHost {
  const forge = connectGitea(options, surroundings, repo);
  return createForgeCodeHost(forge, giteaPulls(forge), options, surroundings);
}
