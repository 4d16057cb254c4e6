// What a process with no mirror can ask about a project's base.
import { standsOn } from '../adapters/local/git/landings.ts';
import { findBase } from '../adapters/local/git/remote.ts';
import { gitIn } from '../adapters/local/git/run.ts';
import type { ProjectOptions } from '../config/project.ts';
import { readRecords } from '../domain/overview/records.ts';
import type { Surroundings } from '../domain/ports/adapter.ts';
import type { Artifacts } from '../domain/ports/artifacts.ts';
import type { CodeHost } from '../domain/ports/code-host.ts';
import { isReverted, mergedReverts } from '../domain/work-item/undoing.ts';
import { within } from './timeouts.ts';

interface Located {
  options: ProjectOptions;
  codeHost(): Promise<CodeHost>;
}

export async function defaultBranch({ env }: Surroundings, { options, codeHost }: Located): Promise<string> {
  const found = findBase(gitIn(env), await (await codeHost()).remote());
  return (await within(options.timeouts.call, 'The repository', found)).branch;
}

export const baseBranchOf = async (config: Surroundings, project: Located): Promise<string> =>
  project.options.base ?? defaultBranch(config, project);

export async function standsOnBase(
  config: Surroundings,
  project: Located & { name: string; artifacts: Artifacts },
  commit: string,
): Promise<boolean> {
  const [branch, remote] = [await baseBranchOf(config, project), await (await project.codeHost()).remote()];
  const reverts = mergedReverts(await readRecords(project.artifacts, project.name));
  return !(await isReverted(
    commit,
    reverts,
    async (each) => !(await standsOn(gitIn(config.env), remote, branch, each)),
  ));
}
