import type { HookInput, HookJSONOutput, Options } from '@anthropic-ai/claude-agent-sdk';
import { resolvePath } from '@anthropic-ai/sdk/tools/agent-toolset/node';
import * as z from 'zod';
import type { TurnRequest } from '../../../domain/ports/agent.ts';
import { explores, writes } from '../../../domain/turn/roles.ts';

const READING_TOOLS = ['Read', 'Glob', 'Grep'];
const EDITING_TOOLS = ['Edit', 'Write', 'NotebookEdit'];

const Target = z.union([
  z.object({ file_path: z.string() }).transform((input) => input.file_path),
  z.object({ notebook_path: z.string() }).transform((input) => input.notebook_path),
]);

/**
 * Nobody is there to ask, so all that is not allowed here is denied. Reading in the worktree needs no rule.
 * `hooked` gains the id of every tool call that our hook has judged.
 */
export function permissionsFor({ role, cwd: worktree, sandbox }: TurnRequest, hooked: Set<string>): Options {
  async function judge(input: HookInput): Promise<HookJSONOutput> {
    if (input.hook_event_name !== 'PreToolUse') return {};
    const verdict = EDITING_TOOLS.includes(input.tool_name) ? await confine(worktree, input.tool_input) : {};
    hooked.add(input.tool_use_id);
    return verdict;
  }
  const base: Options = {
    permissionMode: 'dontAsk',
    strictMcpConfig: true,
    hooks: { PreToolUse: [{ hooks: [judge] }] },
  };
  // Nobody has approved the card's text yet, so it gets commands only in a sandbox.
  if (!writes(role) && !(explores(role) && sandbox)) return { ...base, tools: READING_TOOLS };
  return {
    ...base,
    tools: [...READING_TOOLS, ...EDITING_TOOLS, 'Bash'],
    // An Edit rule covers every editing tool. A bare `Write` would allow any path.
    allowedTools: ['Bash', 'Edit(./**)'],
  };
}

/** The repository's own settings can allow more than our rules do, and only a hook outranks them. */
async function confine(worktree: string, input: unknown): Promise<HookJSONOutput> {
  try {
    const target = Target.parse(input);
    if (!target.startsWith('~/')) {
      await resolvePath({ workdir: worktree }, target);
      return {};
    }
  } catch {
    // A hook that throws lets the call through, so every fault ends in the denial below.
  }
  return {
    hookSpecificOutput: {
      hookEventName: 'PreToolUse',
      permissionDecision: 'deny',
      permissionDecisionReason: `Only files inside ${worktree} may be changed.`,
    },
  };
}
