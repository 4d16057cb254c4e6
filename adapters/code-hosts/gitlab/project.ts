import * as z from 'zod';
import { unless } from '../../http/answer.ts';
import { type Gitlab, parsed, type User } from './api.ts';

export const DEVELOPER = 30;
export const MAINTAINER = 40;

const Flag = z.boolean().nullish().transform(Boolean);

const Project = z
  .object({
    archived: Flag,
    merge_requests_access_level: z.string().optional(),
    merge_method: z.string(),
    automatic_rebase_enabled: Flag,
    squash_option: z.string().optional(),
    only_allow_merge_if_pipeline_succeeds: Flag,
    only_allow_merge_if_all_discussions_are_resolved: Flag,
    merge_pipelines_enabled: Flag,
    merge_trains_enabled: Flag,
  })
  .transform((project) => ({
    archived: project.archived,
    hasMergeRequests: project.merge_requests_access_level !== 'disabled',
    /** `merge`, `rebase_merge` or `ff`. */
    mergeMethod: project.merge_method,
    /** GitLab then rebases a branch that is behind as it merges, and does not ask for that to be done. */
    rebasesItself: project.automatic_rebase_enabled && project.merge_method !== 'merge',
    squash: project.squash_option,
    needsPipeline: project.only_allow_merge_if_pipeline_succeeds,
    needsResolvedThreads: project.only_allow_merge_if_all_discussions_are_resolved,
    hasTrains: project.merge_pipelines_enabled && project.merge_trains_enabled,
  }));
export type Project = z.infer<typeof Project>;

export function readProject({ api, project }: Gitlab): Promise<Project> {
  return parsed(api.Projects.show(project), Project);
}

const Branch = z.object({ commit: z.object({ id: z.string() }), protected: Flag, developers_can_merge: Flag });

export function readBranch({ api, project }: Gitlab, branch: string) {
  return parsed(api.Branches.show(project, branch), Branch);
}

export async function tipOf(gitlab: Gitlab, branch: string): Promise<string> {
  return (await readBranch(gitlab, branch)).commit.id;
}

/** A person's role in the project, also through its groups. 0 for none. */
export async function roleOf({ api, project }: Gitlab, { id }: User): Promise<number> {
  const member = api.ProjectMembers.show(project, id, { includeInherited: true });
  return (await unless([404], parsed(member, z.object({ access_level: z.number() }))))?.access_level ?? 0;
}
