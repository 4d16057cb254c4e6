// The same scripts over OpenAI's Responses API, which Codex speaks.

import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import * as z from 'zod';
import type { Tokens } from '../../../domain/budget/usage.ts';
import { eventStream, type ModelRequest, newId, promptIn, type Reply, type ReplyBlock, Texts } from './messages.ts';

const Body = z.object({
  model: z.string(),
  input: z.array(
    z.object({
      type: z.string(),
      role: z.string().optional(),
      content: Texts.optional().catch(undefined),
      output: Texts.optional().catch(undefined),
    }),
  ),
  tools: z.array(z.object({ name: z.string().default('') })).default([]),
  text: z.object({ format: z.object({ schema: z.record(z.string(), z.unknown()) }).optional() }).optional(),
});

export function readResponsesRequest(raw: string, headers: IncomingHttpHeaders): ModelRequest {
  const { model, input, tools, text } = Body.parse(JSON.parse(raw));
  const asked = promptIn(input.flatMap(({ role, content = [] }) => (role === 'user' ? content : [])));
  const toolResults = input.flatMap(({ output }) =>
    output ? { text: output.map((part) => part.text).join('\n'), isError: false } : [],
  );
  const opening = toolResults.length === 0 && input.every(({ role }) => role !== 'assistant');
  const outputSchema = text?.format?.schema;
  return { ...asked, model, stream: true, opening, tools, toolResults, outputSchema, headers, raw };
}

export function sendResponse(response: ServerResponse, request: ModelRequest, reply: Reply, tokens: Tokens): void {
  const send = eventStream(response);
  const head = { id: newId('resp'), model: request.model };
  const input = tokens.input + tokens.cacheRead + tokens.cacheWrite;
  const usage = {
    input_tokens: input,
    input_tokens_details: { cached_tokens: tokens.cacheRead, cache_write_tokens: tokens.cacheWrite },
    output_tokens: tokens.output,
    total_tokens: input + tokens.output,
  };
  send('response.created', { response: head });
  for (const block of reply.content) send('response.output_item.done', { item: itemOf(block, request) });
  if (reply.stopReason === 'end_turn' || reply.stopReason === 'tool_use') {
    send('response.completed', { response: { ...head, usage } });
  } else {
    const reason = reply.stopReason === 'refusal' ? 'content_filter' : 'max_output_tokens';
    send('response.incomplete', { response: { ...head, usage, incomplete_details: { reason } } });
  }
  response.end();
}

function itemOf(block: ReplyBlock, { tools }: ModelRequest): object {
  if (block.type === 'text') {
    const content = [{ type: 'output_text', text: block.text }];
    return { type: 'message', id: newId('msg'), role: 'assistant', content };
  }
  const [name, input] = inCodexWords(block.name, Object(block.input));
  const call_id = block.id;
  // Newer models call every tool from JavaScript.
  if (!tools.some((tool) => tool.name === name)) {
    const script = `text(await tools.${name}(${JSON.stringify(input)}))`;
    return { type: 'custom_tool_call', call_id, name: 'exec', input: script };
  }
  if (typeof input === 'string') return { type: 'custom_tool_call', call_id, name, input };
  return { type: 'function_call', call_id, name, arguments: JSON.stringify(input) };
}

/** Scripts name Claude Code's tools. Codex has its own for `Bash` and `Write`. */
function inCodexWords(name: string, input: Record<string, string>): [string, unknown] {
  if (name === 'Bash') return ['exec_command', { cmd: input.command, yield_time_ms: 30_000 }];
  if (name !== 'Write') return [name, input];
  const added = (input.content ?? '').replace(/\n$/, '').replace(/^/gm, '+');
  return ['apply_patch', `*** Begin Patch\n*** Add File: ${input.file_path}\n${added}\n*** End Patch\n`];
}
