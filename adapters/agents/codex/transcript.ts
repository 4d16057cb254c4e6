import type { ThreadEvent } from '@openai/codex-sdk';
import * as z from 'zod';
import { priceTokens } from '../../../domain/budget/prices.ts';
import { addUsage, NO_USAGE, type Usage } from '../../../domain/budget/usage.ts';
import { messageOf } from '../../../domain/faults.ts';
import type { TurnRequest } from '../../../domain/ports/agent.ts';
import type { RelayRules } from '../../local/sandbox/relay.ts';
import { type ApiFailure, resetTime } from '../endings.ts';
import { textLines, toolErrorLine, toolLine } from '../log-lines.ts';
import type { CodexOptions } from '../options.ts';
import { outputIn } from '../structured-output.ts';

/** Logs the program's events until they end. Gives the model's last message, and a fault unless the turn ended well. */
export async function follow(events: AsyncIterable<ThreadEvent>, request: TurnRequest) {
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

const count = z.number().nonnegative().catch(0);
const Used = z.object({
  input_tokens: count,
  output_tokens: count,
  input_tokens_details: z.object({ cached_tokens: count, cache_write_tokens: count }).nullish(),
});
const Reply = z.object({
  usage: Used.nullish(),
  error: z.object({ code: z.string().nullish(), message: z.string() }).nullish(),
});

/** What the API said in a turn. Codex itself tells of tokens only when a turn ends well, and of errors only in prose. */
export interface Replies {
  watch: RelayRules['watch'];
  usage: Usage;
  /** Why the latest reply is an error, where it is one. */
  failure: ApiFailure | null;
}

export function watchReplies({ model, prices }: CodexOptions, report: (usage: Usage) => void): Replies {
  function add({ input_tokens, output_tokens: output, input_tokens_details: cache }: z.infer<typeof Used>): void {
    const [cacheRead, cacheWrite] = [cache?.cached_tokens ?? 0, cache?.cache_write_tokens ?? 0];
    const tokens = { input: Math.max(0, input_tokens - cacheRead - cacheWrite), output, cacheRead, cacheWrite };
    const costUsd = priceTokens(model, tokens, prices);
    replies.usage = addUsage(replies.usage, { costUsd, estimated: true, tokens, model });
    report(replies.usage);
  }

  const replies: Replies = {
    usage: NO_USAGE,
    failure: null,
    watch({ status, headers }) {
      const resetsAt = resetTime(headers['retry-after']);
      replies.failure = status >= 400 ? { status, text: `It answered ${status}.`, resetsAt } : null;
      return (event) => {
        const { usage, error } = Reply.safeParse(Object(event).response ?? event).data ?? {};
        if (usage) add(usage);
        if (!error) return;
        // An account at its limit may be told so in a stream that began well.
        const atLimit = /^(insufficient_quota|rate_limit_exceeded)$/.test(error.code ?? '');
        replies.failure = { status: atLimit ? 429 : status, text: error.message, resetsAt };
      };
    },
  };
  return replies;
}
