import * as z from 'zod';
import { unless } from '../../http/answer.ts';
import { Text, Time } from '../forge/forge.ts';
import { type Gitlab, parsed, WHOLE_PAGES } from './api.ts';
import { readProject } from './project.ts';

const STATES: Record<string, 'open' | 'merged' | 'closed'> = { merged: 'merged', closed: 'closed' };

const Commit = z.string().nullish();

/** Ours is called a pull, since the port's `MergeRequest` is the order to merge one. */
export const Pull = z
  .object({
    iid: z.number(),
    web_url: z.string(),
    title: Text,
    description: Text,
    state: z.string(),
    sha: Text,
    source_branch: z.string(),
    target_branch: z.string(),
    source_project_id: z.number().nullable(),
    target_project_id: z.number(),
    updated_at: Time,
    user_notes_count: z.number().optional(),
    merge_commit_sha: Commit,
    squash_commit_sha: Commit,
    detailed_merge_status: Text,
    merge_when_pipeline_succeeds: z.boolean().nullish(),
    diff_refs: z.object({ base_sha: Text, start_sha: Text, head_sha: Text }).nullish(),
  })
  .transform((pull) => ({
    number: pull.iid,
    url: pull.web_url,
    title: pull.title,
    body: pull.description,
    state: STATES[pull.state] ?? 'open',
    head: pull.sha,
    /** Null when it comes from a fork, where anybody can choose a branch's name. */
    branch: pull.source_project_id === pull.target_project_id ? pull.source_branch : null,
    baseBranch: pull.target_branch,
    updatedAt: pull.updated_at,
    notes: pull.user_notes_count,
    /** A fast-forward without a squash has none, even when GitLab rebased the branch for it. */
    madeCommit: pull.merge_commit_sha || pull.squash_commit_sha || null,
    /** A merge request is `locked` while GitLab merges it. */
    mergeStatus: pull.state === 'locked' ? 'locked' : pull.detailed_merge_status,
    mergesItself: Boolean(pull.merge_when_pipeline_succeeds),
    diffRefs: pull.diff_refs,
  }));
export type Pull = z.infer<typeof Pull>;

export function listOpenPulls({ api, project }: Gitlab, sourceBranch?: string): Promise<Pull[]> {
  const filter = { projectId: project, state: 'opened', sourceBranch, ...WHOLE_PAGES } as const;
  return parsed(api.MergeRequests.all(filter), z.array(Pull));
}

/** Null when it was deleted. */
export async function readPull(gitlab: Gitlab, number: number): Promise<Pull | null> {
  const pull = await unless([404], parsed(gitlab.api.MergeRequests.show(gitlab.project, number), Pull));
  // A token that has lost the project gets 404 too, and then this throws.
  if (!pull) await readProject(gitlab);
  return pull;
}
