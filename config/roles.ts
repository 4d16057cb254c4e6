// Which agent plays which role.
import { basename } from 'node:path';
import * as z from 'zod';
import { McpServerOptions, makerOf } from '../adapters/agents/options.ts';
import { hashOf } from '../domain/hash.ts';
import type { Seat } from '../domain/policy.ts';
import type { Agent } from '../domain/ports/agent.ts';
import { ROLES, type Role, writes } from '../domain/turn/roles.ts';
import { AGENTS, choiceOf, parseWithin } from './kinds.ts';

export const AgentChoice = choiceOf<Agent>()(AGENTS, 'run');
export type AgentChoice = z.output<typeof AgentChoice>;

const LARGEST_PANEL = 9;
const Several = z.array(AgentChoice).min(1).max(LARGEST_PANEL);

const OneOrSeveral = z
  .custom<z.input<typeof AgentChoice> | z.input<typeof Several>>()
  .transform((given, context): AgentChoice[] =>
    Array.isArray(given) ? parseWithin(context, Several, given) : [parseWithin(context, AgentChoice, given)],
  );

const soloRoles = Object.fromEntries(ROLES.map((role) => [role, AgentChoice.optional()])) as Record<
  Role,
  z.ZodOptional<typeof AgentChoice>
>;

export const roleKeys = {
  agent: AgentChoice.prefault({ kind: 'claude-code' }).describe('The agent of every role that has none of its own.'),
  roles: z
    .strictObject({ ...soloRoles, review: OneOrSeveral.optional(), shadow: OneOrSeveral.optional() })
    .default({})
    .describe('A different agent for particular roles. `review` and `shadow` take a list too.'),
  mcpServers: z
    .record(
      z.string().regex(/^[\w-]+$/, 'expected a name of letters, digits, dashes and underscores'),
      McpServerOptions,
    )
    .default({})
    .describe(
      "The MCP servers that agents get, by name: `true` for one in the base's `.mcp.json`, `{ command, env }` or `{ url, headers }`.",
    ),
  independentReview: z
    .boolean()
    .default(false)
    .describe('Refuses to start if a reviewer or the judge has the same vendor as an agent that writes code.'),
};

type RoleAssignment = z.output<z.ZodObject<typeof roleKeys>>;

const reviewersOf = ({ agent, roles }: RoleAssignment): AgentChoice[] => roles.review ?? [agent];

/** Who judges or explains a change has to have written none of it, so by default that is the first reviewer. */
export function choiceFor(assignment: RoleAssignment, role: Role): AgentChoice {
  const [reviewer = assignment.agent] = reviewersOf(assignment);
  if (role === 'review') return reviewer;
  // A drafter that can call a card a question knows the role, which an older agent of a user's own may not.
  if (role === 'report') return assignment.roles.report ?? choiceFor(assignment, 'draft');
  if (role === 'steward') return assignment.roles.steward ?? stewardAmong(assignment) ?? reviewer;
  return assignment.roles[role] ?? (role === 'judge' || role === 'explain' ? reviewer : assignment.agent);
}

/** An agent of a user's own may be older than a role, so it gets that only by name. */
const knowsEveryRole = ({ kind }: AgentChoice): boolean => kind !== 'command' && kind !== 'own';

export const knowsRole = (assignment: RoleAssignment, role: 'explain' | 'steward'): boolean =>
  assignment.roles[role] !== undefined || knowsEveryRole(choiceFor(assignment, role));

/** Of the project's agents, the first whose vendor is not the implementer's, and if possible not the planner's either. */
function stewardAmong(assignment: RoleAssignment): AgentChoice | undefined {
  const others = ROLES.filter((role) => role !== 'steward').map((role) => choiceFor(assignment, role));
  const able = [...reviewersOf(assignment), ...others].filter(knowsEveryRole);
  const apartFrom = (...roles: Role[]): AgentChoice | undefined =>
    able.find(
      (chosen) => vendorOf(chosen) && roles.every((role) => vendorOf(choiceFor(assignment, role)) !== vendorOf(chosen)),
    );
  return apartFrom('implement', 'plan') ?? apartFrom('implement') ?? able[0];
}

export const nameOf = (chosen: AgentChoice): string =>
  'command' in chosen ? `${chosen.kind} ${basename(chosen.command[0] ?? '')}` : chosen.kind;

/** A seat's name holds its model, since its record of votes says nothing of another's. */
export function seatsOf(assignment: RoleAssignment): (Seat & { chosen: AgentChoice })[] {
  const all = [
    ...reviewersOf(assignment).map((chosen) => ({ chosen, shadow: false })),
    ...(assignment.roles.shadow ?? []).map((chosen) => ({ chosen, shadow: true })),
  ];
  const names = all.map(({ chosen }) =>
    'model' in chosen && chosen.model ? `${nameOf(chosen)} ${chosen.model}` : nameOf(chosen),
  );
  return all.map((seat, index) => {
    const name = names[index] ?? '';
    const namesakes = names.slice(0, index).filter((other) => other === name).length;
    const isAmbiguous = names.indexOf(name) !== names.lastIndexOf(name) && !('port' in seat.chosen);
    return {
      ...seat,
      name: namesakes > 0 ? `${name} ${namesakes + 1}` : name,
      ...(isAmbiguous && { agent: hashOf(seat.chosen, 8) }),
    };
  });
}

function vendorOf(chosen: AgentChoice): string | undefined {
  if ('port' in chosen) return chosen.port.vendor?.toLowerCase();
  if (chosen.kind === 'acp') return chosen.vendor?.toLowerCase() ?? makerOf(chosen.model);
  if ('command' in chosen) return chosen.vendor?.toLowerCase();
  return chosen.kind === 'codex' ? 'openai' : 'anthropic';
}

const writersOf = (frozenTests: boolean): Role[] =>
  ROLES.filter((role) => writes(role) && (role !== 'test' || frozenTests));

/** Whether `independentReview` would let this agent review. */
export function mayReview(assignment: RoleAssignment, chosen: AgentChoice, frozenTests: boolean): boolean {
  const vendor = vendorOf(chosen);
  const shares = (role: Role): boolean => vendorOf(choiceFor(assignment, role)) === vendor;
  return !assignment.independentReview || (vendor !== undefined && !writersOf(frozenTests).some(shares));
}

export function roleProblems(assignment: RoleAssignment, frozenTests: boolean): { path: string[]; message: string }[] {
  const writers = writersOf(frozenTests);
  const reader = writers.find((role) => choiceFor(assignment, role).kind === 'anthropic');
  if (reader) {
    const message = `the anthropic agent only reads, so it cannot ${reader}. Give it a role that reads, such as draft or review, in \`roles\``;
    return [{ path: assignment.roles[reader] ? ['roles', reader] : ['agent'], message }];
  }
  if (!assignment.independentReview) return [];

  const path = ['independentReview'];
  const builders = writers.map((role) => choiceFor(assignment, role));
  const critics = [...reviewersOf(assignment), choiceFor(assignment, 'judge')];
  const unknown = [...builders, ...critics].find((chosen) => !vendorOf(chosen));
  if (unknown)
    return [{ path, message: `the vendor of the agent "${nameOf(unknown)}" is not known. Give it a \`vendor\`` }];
  const shared = critics.map(vendorOf).find((vendor) => builders.map(vendorOf).includes(vendor));
  if (!shared) return [];
  const message = `an agent that writes code and a reviewer or the judge are both by ${shared}. Name another in \`roles\``;
  return [{ path, message }];
}
