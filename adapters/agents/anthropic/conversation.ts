import type Anthropic from '@anthropic-ai/sdk';
import { transformJSONSchema } from '@anthropic-ai/sdk/lib/transform-json-schema';
import type { BetaMessage, BetaMessageParam } from '@anthropic-ai/sdk/resources/beta/messages';
import { clip } from '../../../domain/limits.ts';
import type { TurnEnding, TurnRequest } from '../../../domain/ports/agent.ts';
import type { Meter } from './meter.ts';
import type { AnthropicOptions } from './options.ts';
import { textLines } from './step-line.ts';
import { readingTools } from './tools.ts';

const SYSTEM = `You are an engineer with read-only access to a git repository. Paths start at its root.
Read its CLAUDE.md or AGENTS.md first, where there is one, and look at the code before you judge it.
Nobody is there to talk to. Your last reply is the JSON that the task asks for.`;

/** Lets the model read until it gives its output. Throws what the API throws. */
export async function converse(
  client: Anthropic,
  options: AnthropicOptions,
  request: TurnRequest,
  meter: Meter,
): Promise<TurnEnding> {
  const tools = readingTools(request);
  const messages: BetaMessageParam[] = [{ role: 'user', content: request.prompt }];
  const format = { type: 'json_schema', schema: transformJSONSchema(request.schema) } as const;

  for (let round = 0; round < options.maxRounds; round++) {
    if (request.capUsd !== undefined && meter.total().costUsd >= request.capUsd) return { kind: 'capped' };
    const reply = await client.beta.messages
      .stream(
        {
          model: options.model,
          max_tokens: options.maxTokens,
          system: SYSTEM,
          messages,
          tools: tools.definitions,
          output_config: { format, effort: options.effort },
          cache_control: { type: 'ephemeral' },
        },
        { signal: request.signal },
      )
      .on('streamEvent', meter.count)
      .finalMessage();

    const texts = reply.content.flatMap((block) => (block.type === 'text' ? [block.text] : []));
    const last = reply.stop_reason === 'tool_use' ? undefined : (texts.pop() ?? '');
    for (const line of texts.flatMap(textLines)) request.log(line);
    if (last !== undefined) return endingOf(reply, last);

    const results = await Promise.all(reply.content.filter((block) => block.type === 'tool_use').map(tools.run));
    messages.push({ role: 'assistant', content: reply.content }, { role: 'user', content: results });
  }
  return failed(`The model was still reading after ${options.maxRounds} replies. Raise the agent's \`maxRounds\`.`);
}

function endingOf({ stop_reason }: BetaMessage, text: string): TurnEnding {
  if (stop_reason === 'max_tokens') return failed("The model's reply was cut short. Raise the agent's `maxTokens`.");
  if (stop_reason !== 'end_turn') return failed(`The model stopped early (${stop_reason}).\n${clip(text, 2000)}`);
  try {
    return { kind: 'output', output: JSON.parse(text) };
  } catch {
    return failed(`The model ended its turn without giving an output.\n${clip(text, 2000)}`);
  }
}

function failed(message: string): TurnEnding {
  return { kind: 'failed', message };
}
