import path from 'node:path';
import * as z from 'zod';
import { clip } from '../../domain/limits.ts';
import type { AgentStep } from '../../domain/turn/agent-steps.ts';

const word = z.string().optional().catch(undefined);
const Input = z.object({ command: word, pattern: word, file_path: word, notebook_path: word }).catch({});

/** A tool call as people read it, such as `Edit src/cart.ts`. */
export function toolStep(tool: string, input: unknown, cwd: string): AgentStep {
  const { command, pattern, file_path, notebook_path } = Input.parse(input);
  const file = (file_path ?? notebook_path)?.replace(cwd + path.sep, '');
  return { kind: 'tool', tool, text: stepText(command ?? pattern ?? file ?? ''), ...(command && { command }) };
}

export function failedStep(text: string): AgentStep {
  return { kind: 'failed', text: stepText(text.replace(/<\/?tool_use_error>/g, '')) };
}

function stepText(text: string): string {
  return clip(text.trim().replace(/\s*\n\s*/g, ' ⏎ '), 300);
}
