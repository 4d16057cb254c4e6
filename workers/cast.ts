import type { HostedProject, Player } from '../activities/host/host.ts';
import { digest } from '../domain/digest.ts';
import { PermanentError } from '../domain/faults.ts';
import type { Agent, AgentProgram } from '../domain/ports/agent.ts';
import { ROLES } from '../domain/roles.ts';
import { candidateName } from '../domain/upkeep/orders.ts';
import { AGENTS, build } from './config/kinds.ts';
import type { LoadedConfig } from './config/load.ts';
import type { ProjectOptions } from './config/project.ts';
import { type AgentChoice, choiceFor, nameOf, seatsOf } from './config/roles.ts';

/** A project's agents. Each is built and listed once, however many roles it plays. */
export interface Cast extends Pick<HostedProject, 'player'> {
  agents: Agent[];
  programs: AgentProgram[];
}

export async function castFor(config: LoadedConfig, options: ProjectOptions): Promise<Cast> {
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
    player(role, name): Player {
      const chosen = name === null ? choiceFor(options, role) : named.get(name);
      const agent = chosen && built.get(chosen);
      if (!agent) throw new PermanentError(`This host's configuration has no agent "${name}". Give it the new one.`);
      return { agent, name: name ?? nameOf(chosen), account: accountOf(chosen) };
    },
  };
}

function accountOf(chosen: AgentChoice): string {
  if ('command' in chosen) return digest(chosen.command, 12);
  return 'apiKeyEnv' in chosen ? digest([chosen.apiKeyEnv, chosen.baseUrl], 12) : chosen.kind;
}
