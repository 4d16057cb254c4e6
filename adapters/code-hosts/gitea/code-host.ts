import * as z from 'zod';
import type { Diagnosis, Surroundings } from '../../../domain/ports/adapter.ts';
import type { CardCommits, Check, CodeHost } from '../../../domain/ports/code-host.ts';
import { filePatches } from '../../../domain/text/patch.ts';
import { failure } from '../../diagnosis.ts';
import { unless } from '../../http/answer.ts';
import { createForgeCodeHost } from '../forge/code-host.ts';
import { diagnoseProtection, unsignedCommits } from '../forge/diagnosis.ts';
import { encodePath, type Forge, listOf, Text, Time } from '../forge/forge.ts';
import { jobLog, listOpenPulls, type PullDialect } from '../forge/pulls.ts';
import type { GiteaCodeHostOptions } from '../options.ts';
import type { CheckResult } from '../pull-requests.ts';
import { connectGitea } from './forge.ts';

const WIP = 'WIP: ';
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
      const files = filePatches(await rest.http.tail(`${path}/pulls/${number}.diff`, LONGEST_DIFF));
      return new Map(files.map((patch) => [/^\+\+\+ b\/([^\t\n]+)/m.exec(patch)?.[1] ?? '', patch]));
    },
    toLineComment: ({ file, line, text }) => ({ path: file, new_position: line, body: text }),
    LineComment: z
      .object({ path: z.string(), position: z.number(), body: Text, updated_at: Time })
      .transform(({ path, position, body, updated_at }) => ({
        file: path,
        line: position || null,
        text: body,
        updatedAt: updated_at,
      })),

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

    drafts: {
      fields: {},
      prefix: WIP,
      async ensureReady({ number, title }) {
        if (title.startsWith(WIP))
          await rest.write('PATCH', `${path}/pulls/${number}`, { title: title.slice(WIP.length) });
      },
    },

    methodSettings: { squash: 'allow_squash_merge', merge: 'allow_merge_commits', rebase: 'allow_rebase' },
    diagnoseBranch: (branch, cards) => diagnoseBranch(forge, branch, cards),
  };
}

/** `repo` is the project's clone URL, from which the repository and the server default. */
export function createGiteaCodeHost(options: GiteaCodeHostOptions, surroundings: Surroundings, repo: string): CodeHost {
  const forge = connectGitea(options, surroundings, repo);
  return createForgeCodeHost(forge, giteaPulls(forge), options, surroundings);
}

const Branch = z
  .object({
    commit: z.object({ id: z.string() }),
    enable_status_check: z.boolean(),
    status_check_contexts: listOf(z.string()),
    required_approvals: z.number(),
    user_can_merge: z.boolean(),
    protected: z.boolean(),
    effective_branch_protection_name: Text,
  })
  .transform((branch) => ({ ...branch, checks: branch.enable_status_check ? branch.status_check_contexts : [] }));

function readBranch({ rest, path }: Forge, branch: string) {
  return rest.get(`${path}/branches/${encodePath(branch)}`, Branch);
}

async function diagnoseBranch(forge: Forge, name: string, cards?: CardCommits): Promise<Diagnosis[]> {
  const subject = `Gitea branch ${name}`;
  const branch = await readBranch(forge, name);
  const ruleName = branch.effective_branch_protection_name;
  const Rule = z.object({ block_on_outdated_branch: z.boolean(), require_signed_commits: z.boolean() });
  // Only an administrator is told the rule's name, or may read it.
  const rule = ruleName
    ? await unless([403], forge.rest.get(`${forge.path}/branch_protections/${encodeURIComponent(ruleName)}`, Rule))
    : null;
  const upToDate = branch.protected && (rule?.block_on_outdated_branch ?? null);
  const protection = { checks: branch.checks, approvals: branch.required_approvals, upToDate };
  const lines = diagnoseProtection(subject, protection, 'Block merge if pull request is outdated');
  if (rule?.require_signed_commits && !cards?.signed) lines.push(unsignedCommits(subject));
  if (branch.user_can_merge) return lines;
  const fix = "Give that account write access, and add it to the branch's merge allowlist if there is one.";
  return [failure(subject, `${await forge.me()} may not merge into it.`, fix), ...lines];
}

const STATES: Record<string, Check['state']> = {
  success: 'passed',
  skipped: 'passed',
  failure: 'failed',
  error: 'failed',
  // Gitea's own protection does not let a warning through.
  warning: 'failed',
};

const Status = z.object({
  context: z.string(),
  status: z.string(),
  description: Text,
  target_url: Text,
  updated_at: Time,
});

const Linked = z.object({ id: z.number(), html_url: z.string() });

const JOB_PAGE = /(\/actions\/runs\/\d+)\/jobs\/\d+$/;

/** A cancelled job's status is a failure, and only its words tell. */
function jobAt(link: string, description: string, endedAt: number): CheckResult['job'] {
  const run = JOB_PAGE.exec(link)?.[1];
  return run ? { run, cancelled: description === 'Has been cancelled', endedAt } : undefined;
}

/** A status of Gitea Actions links to its job's page, which is the only tie between the two. */
async function actionsLog(forge: Forge, commit: string, link: string): Promise<string | null> {
  const { rest, path } = forge;
  const [jobPage, runPage] = JOB_PAGE.exec(link) ?? [];
  if (!jobPage || !runPage) return null;
  const runs = await unless([403, 404], rest.all(`${path}/actions/runs`, Linked, { head_sha: commit }));
  const run = runs?.find(({ html_url }) => html_url.endsWith(runPage));
  const jobs = run && (await rest.all(`${path}/actions/runs/${run.id}/jobs`, Linked));
  const job = jobs?.find(({ html_url }) => html_url.endsWith(jobPage));
  return job ? jobLog(forge, job.id) : null;
}

/** Gitea's globs are not for paths: `*` crosses slashes, and parentheses are plain text. */
function globToRegExp(glob: string): RegExp {
  const source = glob.replace(
    /\{([^{}]*)\}|\[(!?)([\w-]+)\]|\\?./gs,
    (part, choices?: string, not?: string, set?: string) => {
      if (choices !== undefined)
        return `(?:${choices
          .split(',')
          .map((choice) => globToRegExp(choice).source.slice(1, -1))
          .join('|')})`;
      if (set) return `[${not && '^'}${set}]`;
      return { '*': '.*', '?': '.' }[part] ?? part.slice(-1).replace(/[$()*+.?[\\\]^{|}]/, '\\$&');
    },
  );
  return new RegExp(`^${source}$`, 's');
}

/**
 * Protection may require a pattern such as `ci / *`, and callers look required checks up by name. So each check that
 * matches a required pattern is also given under that pattern.
 */
async function underPatterns(forge: Forge, commit: string, checks: CheckResult[]): Promise<CheckResult[]> {
  const pull = checks.length > 0 && (await listOpenPulls(forge)).find(({ head }) => head === commit);
  if (!pull) return [];
  return (await readBranch(forge, pull.baseBranch)).checks.flatMap((pattern) =>
    checks.filter(({ name }) => globToRegExp(pattern).test(name)).map((check) => ({ ...check, name: pattern })),
  );
}

async function readChecks(forge: Forge, commit: string): Promise<CheckResult[]> {
  const statuses = await forge.rest.all(`${forge.path}/commits/${commit}/status`, Status);
  const checks = statuses.map(({ context, status, description, target_url, updated_at }) => ({
    name: context,
    state: STATES[status] ?? 'pending',
    url: target_url && URL.canParse(target_url, forge.repo.server) ? new URL(target_url, forge.repo.server).href : null,
    log: async () => (await actionsLog(forge, commit, target_url)) ?? description,
    job: jobAt(target_url, description, updated_at),
  }));
  return [...checks, ...(await underPatterns(forge, commit, checks))];
}
