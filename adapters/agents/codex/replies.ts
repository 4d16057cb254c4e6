import * as z from 'zod';
import { priceTokens } from '../../../domain/budget/prices.ts';
import { addUsage, NO_USAGE, type Usage } from '../../../domain/budget/usage.ts';
import type { RelayOrder } from '../../local/sandbox/relay.ts';
import type { ApiFailure } from '../anthropic/api-failure.ts';
import type { CodexOptions } from './options.ts';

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
  watch: RelayOrder['watch'];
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
      const seconds = Number(headers['retry-after']);
      const resetsAt = seconds > 0 ? Date.now() + seconds * 1000 : undefined;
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
