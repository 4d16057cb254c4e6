// What a process with no mirror can ask about a project's base.
import { standsOn } from '../adapters/local/git/landings.ts';
import { findBase } from '../adapters/local/git/remote.ts';
import { gitIn } from '../adapters/local/git/run.ts';
import type { ProjectOptions } from '../config/project.ts';
import type { Surroundings } from '../domain/ports/adapter.ts';
import type { CodeHost } from '../domain/ports/code-host.ts';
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

export async function standsOnBase(config: Surroundings, project: Located, commit: string): Promise<boolean> {
  const branch = await baseBranchOf(config, project);
  return standsOn(gitIn(config.env), await (await project.codeHost()).remote(), branch, commit);
}
