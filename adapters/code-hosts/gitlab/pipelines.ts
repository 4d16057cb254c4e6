import { stripVTControlCharacters } from 'node:util';
import * as z from 'zod';
import type { Check } from '../../../domain/ports/code-host.ts';
import { paragraphs } from '../../../domain/text/markdown.ts';
import { unless } from '../../http/answer.ts';
import { Text, Time } from '../forge/forge.ts';
import type { CheckResult } from '../pull-requests.ts';
import { type Gitlab, parsed, WHOLE_PAGES } from './api.ts';
import { listOpenPulls } from './project.ts';

/** The name under which the whole pipeline is a check. It is all that GitLab can require. */
export const PIPELINE = 'pipeline';

const TRAIN = /^refs\/.*\/train$/;
const LOG_KEPT = 256 * 1024;

const STATES: Record<string, Check['state']> = { success: 'passed', failed: 'failed', canceled: 'failed' };

const Pipeline = z.object({ id: z.number(), sha: z.string(), ref: Text, status: z.string(), web_url: z.string() });
type Pipeline = z.infer<typeof Pipeline>;

const Job = z.object({ id: z.number(), name: z.string(), status: z.string(), allow_failure: z.boolean().nullish() });
const Status = Job.extend({
  pipeline_id: z.number(),
  description: Text,
  target_url: Text,
  finished_at: Time.nullish(),
});
const Bridge = Job.extend({ downstream_pipeline: z.object({ id: z.number(), project_id: z.number() }).nullish() });

const failsPipeline = (job: z.infer<typeof Job>): boolean => STATES[job.status] === 'failed' && !job.allow_failure;

/** As GitLab itself does, it takes a merge request's pipeline before a branch's, and then the newest. */
async function pipelineOf(gitlab: Gitlab, commit: string): Promise<Pipeline | undefined> {
  const { api, project } = gitlab;
  const pull = (await listOpenPulls(gitlab)).find(({ head }) => head === commit);
  const listed = pull
    ? api.MergeRequests.allPipelines(project, pull.number, WHOLE_PAGES)
    : api.Pipelines.all(project, { sha: commit, ...WHOLE_PAGES });
  // A train's pipeline is about other people's changes too.
  const pipelines = (await parsed(listed, z.array(Pipeline))).filter(({ ref }) => !TRAIN.test(ref));
  pipelines.sort((a, b) => b.id - a.id);
  const ofRequests = pipelines.filter(({ ref }) => ref.startsWith('refs/merge-requests/'));
  const [newest] = ofRequests;
  if (newest?.ref.endsWith('/merge')) {
    // A merged results pipeline runs on a temporary merge commit, which has the head as a parent.
    const merged = await parsed(api.Commits.show(project, newest.sha), z.object({ parent_ids: z.array(z.string()) }));
    if (merged.parent_ids.includes(commit)) return newest;
  }
  return [...ofRequests, ...pipelines].find(({ sha }) => sha === commit);
}

/** Null for what is no job, and for a log that has expired or may not be read. */
async function jobLog({ http }: Gitlab, project: string | number, job: number): Promise<string | null> {
  const log = await unless(
    [403, 404],
    http.tail(`/projects/${encodeURIComponent(project)}/jobs/${job}/trace`, LOG_KEPT),
  );
  if (!log) return null;
  return stripVTControlCharacters(log)
    .replace(/^\d{4}-\d\d-\d\dT\S+Z \d\d[OE][ +]/gm, '')
    .replace(/section_(start|end):\d+:[^\r\n]*\r/g, '');
}

/** The log of the first job that failed a pipeline, also in one that it triggered. */
async function pipelineLog(gitlab: Gitlab, project: string | number, pipelineId: number): Promise<string | null> {
  const { api } = gitlab;
  const jobs = await parsed(api.Jobs.all(project, { pipelineId, ...WHOLE_PAGES }), z.array(Job));
  const failed = jobs.sort((a, b) => a.id - b.id).filter(failsPipeline);
  // One failure can have the other jobs cancelled.
  const job = failed.find(({ status }) => status === 'failed') ?? failed[0];
  if (job) return paragraphs(await jobLog(gitlab, project, job.id), `The job "${job.name}" failed.`);
  const bridges = await parsed(api.Jobs.allPipelineBridges(project, pipelineId, WHOLE_PAGES), z.array(Bridge));
  const child = bridges.find(failsPipeline)?.downstream_pipeline;
  if (child) return unless([403, 404], pipelineLog(gitlab, child.project_id, child.id));
  return (await parsed(api.Pipelines.show(project, pipelineId), z.object({ yaml_errors: Text }))).yaml_errors || null;
}

type Status = z.infer<typeof Status>;

async function statusesOf({ api, project }: Gitlab, pipeline: Pipeline): Promise<Status[]> {
  const listed = await parsed(api.Commits.allStatuses(project, pipeline.sha, WHOLE_PAGES), z.array(Status));
  return listed.filter(({ pipeline_id }) => pipeline_id === pipeline.id).sort((a, b) => a.id - b.id);
}

/** Those that nothing will start but a person: a manual job, and what waits behind it. */
const isUnstarted = ({ status }: Status): boolean => ['manual', 'created'].includes(status);

/** Only its name tells a check of the change from one of a deployment. */
const checksTheChange = ({ name }: Status): boolean =>
  /(^|[^a-z])(tests?|r?specs?|lint|e2e|unit|integration)($|[^a-z])/i.test(name) &&
  !/smoke|deploy|stag|prod|review/i.test(name);

/** The jobs and outside statuses of the commit's pipeline, and then the pipeline itself. */
export async function readChecks(gitlab: Gitlab, commit: string): Promise<CheckResult[]> {
  const pipeline = await pipelineOf(gitlab, commit);
  return pipeline ? checksOf(gitlab, pipeline) : [];
}

/** The checks of the merge train's last pipeline for a merge request. */
export async function trainChecks(gitlab: Gitlab, number: number): Promise<CheckResult[]> {
  const all = await parsed(
    gitlab.api.MergeRequests.allPipelines(gitlab.project, number, WHOLE_PAGES),
    z.array(Pipeline),
  );
  const last = all.sort((a, b) => b.id - a.id).find(({ ref }) => TRAIN.test(ref));
  return last?.status === 'failed' ? checksOf(gitlab, last) : [];
}

/** The job that a commit's pipeline waits for a person to start. */
export async function blockingManualJob(gitlab: Gitlab, commit: string): Promise<string | undefined> {
  const pipeline = await pipelineOf(gitlab, commit);
  const statuses = pipeline?.status === 'manual' ? await statusesOf(gitlab, pipeline) : [];
  return statuses.find(({ status, allow_failure }) => status === 'manual' && !allow_failure)?.name;
}

async function checksOf(gitlab: Gitlab, pipeline: Pipeline): Promise<CheckResult[]> {
  const { project } = gitlab;
  const statuses = await statusesOf(gitlab, pipeline);
  const stopped = pipeline.status === 'manual';
  // One that may fail is no reason for a repair, and is no pass either until it has passed.
  const counted = statuses
    .filter(({ status, allow_failure }) => !allow_failure || status === 'success')
    .filter((job) => checksTheChange(job) || (job.status !== 'manual' && !(stopped && isUnstarted(job))));
  // A pipeline that has stopped at a manual job, such as a deployment, is as good as the jobs that have run.
  const results = counted.map(({ status }) => STATES[status]);
  const soFar = results.includes('failed')
    ? 'failed'
    : results.includes('passed') && !counted.some(isUnstarted)
      ? 'passed'
      : 'pending';
  const whole: CheckResult = {
    name: PIPELINE,
    state: stopped ? soFar : (STATES[pipeline.status] ?? 'pending'),
    url: pipeline.web_url,
    log: async () =>
      (await pipelineLog(gitlab, project, pipeline.id)) ?? statuses.find(failsPipeline)?.description ?? '',
  };
  const jobs = counted.map(({ id, name, status, description, target_url, finished_at }): CheckResult => {
    const job = { run: pipeline.id, cancelled: status !== 'failed', endedAt: finished_at ?? 0 };
    // A job is also skipped because one before it failed.
    if (status === 'skipped') return { ...whole, name };
    const log = async () => (await jobLog(gitlab, project, id)) ?? (description || whole.log());
    return { name, state: STATES[status] ?? 'pending', url: target_url || pipeline.web_url, log, job };
  });
  return [...jobs, whole];
}
