import * as z from 'zod';
import type { Check } from '../../../domain/ports/code-host.ts';
import { unless } from '../../http/answer.ts';
import { type Forge, Text } from '../forge/forge.ts';
import { jobLog } from '../forge/job-log.ts';
import { type CheckResult, listOpenPulls } from '../forge/pulls.ts';
import { readBranch } from './branches.ts';

const STATES: Record<string, Check['state']> = {
  success: 'passed',
  skipped: 'passed',
  failure: 'failed',
  error: 'failed',
  // Gitea's own protection does not let a warning through.
  warning: 'failed',
};

const Status = z.object({ context: z.string(), status: z.string(), description: Text, target_url: Text });

const Linked = z.object({ id: z.number(), html_url: z.string() });

/** A status of Gitea Actions links to its job's page, which is the only tie between the two. */
async function actionsLog(forge: Forge, commit: string, link: string): Promise<string | null> {
  const { rest, path } = forge;
  const [jobPage, runPage] = /(\/actions\/runs\/\d+)\/jobs\/\d+$/.exec(link) ?? [];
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

export async function readChecks(forge: Forge, commit: string): Promise<CheckResult[]> {
  const statuses = await forge.rest.all(`${forge.path}/commits/${commit}/status`, Status);
  const checks = statuses.map(({ context, status, description, target_url }) => ({
    name: context,
    state: STATES[status] ?? 'pending',
    url:
      target_url && URL.canParse(target_url, forge.place.server) ? new URL(target_url, forge.place.server).href : null,
    log: async () => (await actionsLog(forge, commit, target_url)) ?? description,
  }));
  return [...checks, ...(await underPatterns(forge, commit, checks))];
}
