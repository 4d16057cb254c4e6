import type { HostProject, RoleAgent } from '../activities/workspace/host.ts';
import { AGENTS, build } from '../config/kinds.ts';
import type { LoadedConfig } from '../config/load.ts';
import type { ProjectOptions } from '../config/project.ts';
import { type AgentChoice, choiceFor, nameOf, seatsOf } from '../config/roles.ts';
import { PermanentError } from '../domain/faults.ts';
import { hashOf } from '../domain/hash.ts';
import type { Agent, AgentProgram } from '../domain/ports/agent.ts';
import { ROLES } from '../domain/turn/roles.ts';
import { candidateName } from '../domain/upkeep/inputs.ts';

/** A project's agents. Each is built and listed once, however many roles it plays. */
export interface AgentRegistry extends Pick<HostProject, 'agentFor'> {
  agents: Agent[];
  programs: AgentProgram[];
}

export async function agentRegistryFor(config: LoadedConfig, options: ProjectOptions): Promise<AgentRegistry> {
  const named = new Map(seatsOf(options).map(({ name, chosen }) => [name, chosen]));
  for (const [name, { agent }] of Object.entries(options.candidates)) if (agent) named.set(candidateName(name), agent);
  const built = new Map<AgentChoice, Agent>();
  for (const chosen of new Set([...ROLES.map((role) => choiceFor(options, role)), ...named.values()])) {
    built.set(chosen, await build<Agent>(AGENTS, chosen, config));
  }
  const agents = [...built.values()];
  const programs = agents.flatMap(({ program }) => program ?? []);

  return {
    agents,
    programs: [...new Map(programs.map((program) => [program.name, program])).values()],
    agentFor(role, name): RoleAgent {
      const chosen = name === null ? choiceFor(options, role) : named.get(name);
      const agent = chosen && built.get(chosen);
      if (!agent) throw new PermanentError(`This host's configuration has no agent "${name}". Give it the new one.`);
      return { agent, name: name ?? nameOf(chosen), account: accountOf(chosen) };
    },
  };
}

function accountOf(chosen: AgentChoice): string {
  if ('command' in chosen) return hashOf(chosen.command, 12);
  return 'apiKeyEnv' in chosen ? hashOf([chosen.apiKeyEnv, chosen.baseUrl], 12) : chosen.kind;
}
