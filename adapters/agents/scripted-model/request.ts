import type { IncomingHttpHeaders } from 'node:http';
import * as z from 'zod';
import { ROLES, type Role } from '../../../domain/turn/roles.ts';

export const Texts = z.union([
  z.string().transform((text) => [{ text }]),
  z.array(z.object({ text: z.string().optional() })),
]);

const Block = z.object({
  type: z.string(),
  text: z.string().optional(),
  content: Texts.optional().catch(undefined),
  is_error: z.boolean().optional(),
});
type Block = z.infer<typeof Block>;

const Content = z.union([z.string().transform((text): Block[] => [{ type: 'text', text }]), z.array(Block)]);

const Body = z.object({
  model: z.string(),
  stream: z.boolean().default(false),
  messages: z.array(z.object({ role: z.string(), content: Content })).min(1),
  tools: z
    .array(z.object({ name: z.string(), input_schema: z.record(z.string(), z.unknown()).optional() }))
    .default([]),
});

/** One request to the model, as an agent sent it. */
export interface ModelRequest {
  role: Role;
  prompt: string;
  model: string;
  stream: boolean;
  /** No reply has been given yet in this conversation. */
  opening: boolean;
  tools: { name: string; input_schema?: Record<string, unknown> }[];
  /** What every tool call of the turn has given so far. */
  toolResults: { text: string; isError: boolean }[];
  /** What the last text has to fit, where the output is asked for that way. */
  outputSchema?: Record<string, unknown>;
  headers: IncomingHttpHeaders;
  /** The body as it came. */
  raw: string;
}

/** Agent programs put blocks of their own before the prompt. */
export function promptIn(blocks: { text?: string }[]): { role: Role; prompt: string } {
  const prompt = blocks.find(({ text }) => text?.startsWith('# Role: '))?.text ?? '';
  const named = /^# Role: (\w+)/.exec(prompt)?.[1];
  const role = ROLES.find((known) => known === named);
  if (!role) throw new Error('The prompt does not start with a line such as "# Role: implement".');
  return { role, prompt };
}

export function readRequest(raw: string, headers: IncomingHttpHeaders): ModelRequest {
  const { model, stream, messages, tools } = Body.parse(JSON.parse(raw));
  const blocks = messages.filter(({ role }) => role === 'user').flatMap(({ content }) => content);
  const { role, prompt } = promptIn(blocks);
  const toolResults = blocks
    .filter(({ type }) => type === 'tool_result')
    .map(({ content = [], is_error = false }) => ({
      text: content.map(({ text }) => text).join('\n'),
      isError: is_error,
    }));
  const opening = messages.every((message) => message.role !== 'assistant');
  return { role, prompt, model, stream, opening, tools, toolResults, headers, raw };
}
