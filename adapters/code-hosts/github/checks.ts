import type { RestEndpointMethodTypes } from '@octokit/rest';
import type { Diagnosis } from '../../../domain/ports/adapter.ts';
import type { Check } from '../../../domain/ports/code-host.ts';
import { paragraphs } from '../../../domain/text/markdown.ts';
import { ok } from '../../diagnosis.ts';
import { unless } from '../../http/answer.ts';
import { diagnoseProtection } from '../forge/diagnosis.ts';
import { jobLog } from '../forge/pulls.ts';
import type { CheckResult } from '../pull-requests.ts';
import type { Github } from './forge.ts';

const ACTIONS = 'github-actions';

/** `action_required` and `stale` are left pending: they wait for a person, and no repair turn could mend them. */
const STATES: Record<string, Check['state']> = {
  success: 'passed',
  neutral: 'passed',
  skipped: 'passed',
  failure: 'failed',
  error: 'failed',
  cancelled: 'failed',
  timed_out: 'failed',
  startup_failure: 'failed',
};

type Run = RestEndpointMethodTypes['checks']['get']['response']['data'];
type Status = RestEndpointMethodTypes['repos']['getCombinedStatusForRef']['response']['data']['statuses'][number];
type WorkflowRun = RestEndpointMethodTypes['actions']['getWorkflowRun']['response']['data'];

function stateOf({ status, conclusion }: Run | WorkflowRun): Check['state'] {
  return (status === 'completed' && STATES[conclusion ?? '']) || 'pending';
}

/**
 * A new run of a workflow replaces its old one, in a suite of its own. Two workflows may also each have a job of the
 * same name, and then both count.
 */
function latestOf(runs: Run[], workflows: WorkflowRun[]): Run[] {
  const sourceOf = ({ app, check_suite }: Run) => {
    if (app?.slug !== ACTIONS) return app?.slug;
    const workflow = workflows.find(({ check_suite_id }) => check_suite_id === check_suite?.id);
    return workflow ? [workflow.workflow_id, workflow.event] : check_suite?.id;
  };
  const oldestFirst = runs.toSorted((a, b) => Number(a.id) - Number(b.id));
  return [...new Map(oldestFirst.map((run) => [JSON.stringify([run.name, sourceOf(run)]), run])).values()];
}

/**
 * A job has no check run until it is queued. So a workflow that waits for its turn, is between two jobs or could not
 * start shows in none, and becomes a check itself.
 */
function unseenWorkflows(workflows: WorkflowRun[], runs: Run[]): CheckResult[] {
  return workflows.flatMap((workflow) => {
    const { id, name, workflow_id, event, conclusion, html_url } = workflow;
    const state = stateOf(workflow);
    const others = workflows.filter((other) => other.workflow_id === workflow_id && other.id > id);
    // A concurrency group also cancels a run in favour of one that another event started.
    const replaced = others.some((other) => other.event === event || conclusion === 'cancelled');
    const jobs = runs.filter(({ check_suite }) => check_suite?.id === workflow.check_suite_id);
    const shown = workflow.status === 'completed' ? jobs.length > 0 : jobs.some((job) => stateOf(job) !== 'passed');
    if (state === 'passed' || replaced || shown) return [];
    const log = async () => `The workflow ended as "${conclusion}" before any job ran.`;
    return { name: `${name || workflow_id} (workflow)`, state, url: html_url || null, log };
  });
}

async function logOf(forge: Github, { id, app, output }: Run): Promise<string> {
  // An Actions job has the id of its check run.
  const log = app?.slug === ACTIONS && (await jobLog(forge, Number(id)));
  if (log) return log;
  const { octokit, at } = forge;
  const annotations = output.annotations_count
    ? await octokit.paginate(octokit.checks.listAnnotations, { ...at, check_run_id: Number(id), per_page: 100 })
    : [];
  const lines = annotations.map(({ path, start_line, message }) => `${path}:${start_line}: ${message ?? ''}`);
  return paragraphs(output.title, output.summary, output.text, lines.join('\n'));
}

/** Check runs and commit statuses are separate systems, and a repository may use either or both. */
export async function readChecks(forge: Github, commit: string): Promise<CheckResult[]> {
  const { paginate, actions, checks, repos } = forge.octokit;
  const list = { ...forge.at, per_page: 100 };
  // The workflows go first: one that has ended by now has all of its jobs in the list that is read next.
  const workflows =
    (await unless([403, 404], paginate(actions.listWorkflowRunsForRepo, { ...list, head_sha: commit }))) ?? [];
  const runs = await paginate(checks.listForRef, { ...list, ref: commit });
  // Octokit does not unwrap this list, because each of its pages has a `url`.
  const combined = paginate(
    repos.getCombinedStatusForRef,
    { ...list, ref: commit },
    (page) => Object(page.data).statuses,
  );
  const statuses: Status[] = (await unless([404], combined)) ?? [];
  return [
    ...latestOf(runs, workflows).map((run) => ({
      name: run.name,
      state: stateOf(run),
      url: run.html_url || run.details_url || null,
      log: () => logOf(forge, run),
    })),
    ...unseenWorkflows(workflows, runs),
    ...statuses.map(({ context, state, description, target_url }) => ({
      name: context,
      state: STATES[state] ?? 'pending',
      url: target_url || null,
      log: async () => description ?? '',
    })),
  ];
}

export async function readBranch({ octokit, at }: Github, branch: string) {
  return (await octokit.repos.getBranch({ ...at, branch })).data;
}

/** A branch is guarded by classic protection and by rulesets at once. Some plans and servers have no rulesets. */
async function readGuards(forge: Github, branch: string) {
  const { octokit, at } = forge;
  const { protection } = await readBranch(forge, branch);
  const listed = octokit.paginate(octokit.repos.getBranchRules, { ...at, branch, per_page: 100 });
  const rules = (await unless([403, 404], listed)) ?? [];
  const statusRules = rules.flatMap((rule) => (rule.type === 'required_status_checks' && rule.parameters) || []);
  const classic = protection?.required_status_checks;
  const checks = [
    ...(classic && classic.enforcement_level !== 'off' ? classic.contexts : []),
    ...statusRules.flatMap((rule) => rule.required_status_checks ?? []).map(({ context }) => context),
  ];
  return { hasClassic: Boolean(protection?.enabled), rules, statusRules, checks: [...new Set(checks)] };
}

export async function requiredChecks(forge: Github, branch: string): Promise<string[]> {
  return (await readGuards(forge, branch)).checks;
}

export async function diagnoseBranch(forge: Github, branch: string): Promise<Diagnosis[]> {
  const subject = `GitHub branch ${branch}`;
  const { hasClassic, rules, statusRules, checks } = await readGuards(forge, branch);
  // The details of classic protection are for administrators only.
  const details =
    hasClassic && (await unless([403, 404], forge.octokit.repos.getBranchProtection({ ...forge.at, branch })));
  const classic = details ? details.data : {};
  const strict =
    classic.required_status_checks?.strict || statusRules.some((rule) => rule.strict_required_status_checks_policy);
  const approvals = Math.max(
    classic.required_pull_request_reviews?.required_approving_review_count ?? 0,
    ...rules.map((rule) => (rule.type === 'pull_request' && rule.parameters?.required_approving_review_count) || 0),
  );
  const protection = { checks, approvals, upToDate: strict || (details === null ? null : false) };
  const lines = diagnoseProtection(subject, protection, 'Require branches to be up to date before merging');
  if (!rules.some(({ type }) => type === 'merge_queue')) return lines;
  const queue = "Cards go through GitHub's merge queue, whose settings choose the method and the commit's message.";
  return [ok(subject, queue), ...lines.filter(({ level }) => level === 'ok')];
}
