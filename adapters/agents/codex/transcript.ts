import * as z from 'zod';
import { addUsage, NO_USAGE, type Tokens, type Usage } from '../../../domain/budget/usage.ts';
import type { TurnRequest } from '../../../domain/ports/agent.ts';
import { type AgentStep, COMPACTED } from '../../../domain/turn/agent-steps.ts';
import type { RelayRules } from '../../local/sandbox/relay.ts';
import { type ApiFailure, resetTime } from '../endings.ts';
import { failedStep, toolStep } from '../log-lines.ts';
import { NO_TOKENS } from '../meter.ts';
import type { CodexOptions } from '../options.ts';
import { priceTokens } from '../prices.ts';
import { outputIn } from '../structured-output.ts';
import { toldIn } from '../wires.ts';
import type { AppServer } from './app-server.ts';

const Item = z.discriminatedUnion('type', [
  z.object({ type: z.literal('agentMessage'), text: z.string() }),
  z.object({
    type: z.literal('commandExecution'),
    command: z.string(),
    status: z.string(),
    exitCode: z.number().nullish(),
    aggregatedOutput: z.string().nullish(),
  }),
  z.object({ type: z.literal('fileChange'), changes: z.array(z.object({ path: z.string() })) }),
  z.object({ type: z.literal('mcpToolCall'), server: z.string(), tool: z.string() }),
  z.object({ type: z.literal('contextCompaction') }),
]);
const Params = z.object({
  threadId: z.string(),
  item: Item.optional().catch(undefined),
  turn: z.object({ status: z.string(), error: z.object({ message: z.string() }).nullish() }).optional(),
});

/** The model's last message, and a fault unless the turn ended well. */
export interface Ended {
  said: string;
  fault: string | null;
}

/** Reports the steps of the thread's running turn until that ends. A subagent has a thread of its own. */
export async function follow(server: AppServer, thread: string, request: TurnRequest): Promise<Ended> {
  let said = '';
  for (;;) {
    const { method, params } = await server.next();
    const { threadId, item, turn } = Params.safeParse(params).data ?? {};
    for (const step of item ? stepsOf(method, item, request) : []) request.step(step);
    if (threadId !== thread) continue;
    if (method === 'item/completed' && item?.type === 'agentMessage') said = item.text;
    if (method !== 'turn/completed' || !turn) continue;
    return { said, fault: turn.status === 'completed' ? null : (turn.error?.message ?? `It was ${turn.status}.`) };
  }
}

function stepsOf(method: string, item: z.infer<typeof Item>, { cwd, schema }: TurnRequest): AgentStep[] {
  if (method === 'item/started' && item.type === 'commandExecution') return [toolStep('Bash', item, cwd)];
  if (method === 'item/started' && item.type === 'mcpToolCall')
    return [toolStep(`${item.server}.${item.tool}`, {}, cwd)];
  if (method !== 'item/completed') return [];
  switch (item.type) {
    case 'agentMessage':
      return outputIn(item.text, schema) === undefined ? [{ kind: 'said', text: item.text }] : [];
    case 'fileChange':
      return item.changes.map(({ path }) => toolStep('Edit', { file_path: path }, cwd));
    case 'commandExecution':
      return item.status === 'failed' ? [failedStep(`Exit code ${item.exitCode}\n${item.aggregatedOutput ?? ''}`)] : [];
    case 'contextCompaction':
      return [COMPACTED];
    default:
      return [];
  }
}

const Reply = z.object({ error: z.object({ code: z.string().nullish(), message: z.string() }).nullish() });

/** What the API said in a turn. Codex's own counts include the thread's earlier turns, and its errors are prose. */
export interface Replies {
  watch: RelayRules['watch'];
  usage: Usage;
  /** Why the latest reply is an error, where it is one. */
  failure: ApiFailure | null;
}

export function watchReplies({ model, prices }: CodexOptions, report: (usage: Usage) => void): Replies {
  function add(tokens: Tokens): void {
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
        const { tokens } = toldIn('openai', event);
        if (tokens) add({ ...NO_TOKENS, ...tokens });
        const { error } = Reply.safeParse(Object(event).response ?? event).data ?? {};
        if (!error) return;
        // A limit or an overload may be told in a stream that began well, and then only the code tells which.
        const atLimit = /^(insufficient_quota|rate_limit_exceeded)$/.test(error.code ?? '');
        const text = error.code ? `${error.message} (${error.code})` : error.message;
        replies.failure = { status: atLimit ? 429 : status, text, resetsAt };
      };
    },
  };
  return replies;
}
