import * as z from 'zod';
import type { Check } from '../../../domain/ports/code-host.ts';
import { paragraphs } from '../../../domain/text/markdown.ts';
import { type Forge, listOf, Text } from '../forge/forge.ts';
import { jobLog } from '../forge/job-log.ts';
import type { CheckResult } from '../forge/pulls.ts';
import { unless } from '../forge/rest.ts';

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

const Run = z.object({
  id: z.number(),
  name: z.string(),
  status: z.string(),
  conclusion: Text,
  html_url: Text,
  details_url: Text,
  app: z.object({ slug: z.string().optional() }).nullish(),
  check_suite: z.object({ id: z.number() }).nullish(),
  output: z.object({ title: Text, summary: Text, text: Text, annotations_count: z.number().default(0) }),
});
type Run = z.infer<typeof Run>;
const Runs = z.object({ check_runs: z.array(Run) }).transform(({ check_runs }) => check_runs);

const Status = z.object({ context: z.string(), state: z.string(), description: Text, target_url: Text });
const Statuses = z.object({ statuses: z.array(Status) }).transform(({ statuses }) => statuses);

const WorkflowRun = z.object({
  id: z.number(),
  name: Text,
  check_suite_id: z.number().optional(),
  workflow_id: z.number(),
  event: z.string(),
  status: Text,
  conclusion: Text,
  html_url: Text,
});
type WorkflowRun = z.infer<typeof WorkflowRun>;
const WorkflowRuns = z.object({ workflow_runs: z.array(WorkflowRun) }).transform(({ workflow_runs }) => workflow_runs);

const Annotation = z.object({ path: z.string(), start_line: z.number(), message: Text });

function stateOf({ status, conclusion }: Run | WorkflowRun): Check['state'] {
  return (status === 'completed' && STATES[conclusion]) || 'pending';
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
  const oldestFirst = runs.toSorted((a, b) => a.id - b.id);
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

async function logOf(forge: Forge, { id, app, output }: Run): Promise<string> {
  // An Actions job has the id of its check run.
  const log = app?.slug === ACTIONS && (await jobLog(forge, id));
  if (log) return log;
  const annotations = output.annotations_count
    ? await forge.rest.all(`${forge.path}/check-runs/${id}/annotations`, listOf(Annotation))
    : [];
  const places = annotations.map(({ path, start_line, message }) => `${path}:${start_line}: ${message}`);
  return paragraphs(output.title, output.summary, output.text, places.join('\n'));
}

/** Check runs and commit statuses are separate systems, and a repository may use either or both. */
export async function readChecks(forge: Forge, commit: string): Promise<CheckResult[]> {
  const route = `${forge.path}/commits/${commit}`;
  // The workflows go first: one that has ended by now has all of its jobs in the list that is read next.
  const workflows =
    (await unless([403, 404], forge.rest.all(`${forge.path}/actions/runs`, WorkflowRuns, { head_sha: commit }))) ?? [];
  const runs = await forge.rest.all(`${route}/check-runs`, Runs);
  const statuses = (await unless([404], forge.rest.all(`${route}/status`, Statuses))) ?? [];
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
      log: async () => description,
    })),
  ];
}
