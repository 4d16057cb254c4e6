import type { BetaTool, BetaToolResultBlockParam, BetaToolUseBlock } from '@anthropic-ai/sdk/resources/beta/messages';
import { betaGlobTool, betaGrepTool, betaReadTool } from '@anthropic-ai/sdk/tools/agent-toolset/node';
import { messageOf } from '../../../domain/faults.ts';
import type { TurnRequest } from '../../../domain/ports/agent.ts';
import { toolErrorLine, toolLine } from './step-line.ts';

export interface ReadingTools {
  definitions: BetaTool[];
  /** A call that fails is a result too, so that the model can try another way. */
  run(call: BetaToolUseBlock): Promise<BetaToolResultBlockParam>;
}

/** The SDK's own `read`, `glob` and `grep`, which refuse every path and symlink that leaves the worktree. */
export function readingTools({ cwd, log, signal }: TurnRequest): ReadingTools {
  const tools = [betaReadTool, betaGlobTool, betaGrepTool].map((make) => make({ workdir: cwd }));

  return {
    definitions: tools.filter((tool) => 'input_schema' in tool),
    async run(call): Promise<BetaToolResultBlockParam> {
      const result = { type: 'tool_result', tool_use_id: call.id } as const;
      log(toolLine(call.name, call.input, cwd));
      try {
        const tool = tools.find(({ name }) => name === call.name);
        if (!tool) throw new Error(`There is no tool named ${call.name}.`);
        return {
          ...result,
          content: await tool.run(tool.parse(call.input), { toolUse: call, toolUseBlock: call, signal }),
        };
      } catch (error) {
        log(toolErrorLine(messageOf(error)));
        return { ...result, content: messageOf(error), is_error: true };
      }
    },
  };
}
