import type { ThreadEvent } from '@openai/codex-sdk';
import { messageOf } from '../../../domain/faults.ts';
import type { TurnRequest } from '../../../domain/ports/agent.ts';
import { textLines, toolErrorLine, toolLine } from '../anthropic/step-line.ts';
import { outputIn } from './strict-schema.ts';

export interface Transcript {
  /** The model's last message. */
  said: string;
  /** Null once the turn has ended well. */
  fault: string | null;
}

/** Logs the program's events until they end. */
export async function follow(events: AsyncIterable<ThreadEvent>, request: TurnRequest): Promise<Transcript> {
  let said = '';
  let completed = false;
  let fault: string | null = null;
  try {
    for await (const event of events) {
      for (const line of linesOf(event, request)) request.log(line);
      if (event.type === 'item.completed' && event.item.type === 'agent_message') said = event.item.text;
      if (event.type === 'turn.completed') completed = true;
      if (event.type === 'turn.failed') fault = event.error.message;
    }
  } catch (error) {
    fault ??= messageOf(error);
  }
  return { said, fault: fault ?? (completed ? null : 'It ended without a result.') };
}

function linesOf(event: ThreadEvent, { cwd, schema }: TurnRequest): string[] {
  if (event.type === 'item.started' && event.item.type === 'command_execution') {
    return [toolLine('Bash', { command: event.item.command }, cwd)];
  }
  if (event.type !== 'item.completed') return [];
  const { item } = event;
  if (item.type === 'agent_message') return outputIn(item.text, schema) === undefined ? textLines(item.text) : [];
  if (item.type === 'file_change') return item.changes.map(({ path }) => toolLine('Edit', { file_path: path }, cwd));
  if (item.type === 'error') return textLines(item.message);
  if (item.type !== 'command_execution' || item.status !== 'failed') return [];
  return [toolErrorLine(`Exit code ${item.exit_code}\n${item.aggregated_output}`)];
}
