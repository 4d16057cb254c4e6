import type { BetaRawMessageStreamEvent } from '@anthropic-ai/sdk/resources/beta/messages';
import type { RawMessageStreamEvent } from '@anthropic-ai/sdk/resources/messages';
import type { Prices } from '../../domain/budget/prices.ts';
import { addUsage, NO_USAGE, type Tokens, type Usage } from '../../domain/budget/usage.ts';
import { priceTokens } from './prices.ts';

export type Count = (event: RawMessageStreamEvent | BetaRawMessageStreamEvent) => void;

export type Meter = ReturnType<typeof createMeter>;

export const NO_TOKENS: Tokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

const unpriced = (model: string) => ({ costUsd: 0, estimated: true, tokens: NO_TOKENS, model });

/** Estimates a turn's spend from the events of its replies, and reports each change. */
export function createMeter(prices: Prices | undefined, report: (usage: Usage) => void) {
  const replies: Usage[] = [];
  const total = (): Usage => replies.reduce(addUsage, NO_USAGE);

  /** A counter serves replies that come one after another. One that may come while others do needs its own. */
  function newCounter(): Count {
    let reply = unpriced('');
    return (event) => {
      if (event.type !== 'message_start' && event.type !== 'message_delta') return;
      if (event.type === 'message_start') {
        reply = unpriced(event.message.model);
        replies.push(reply);
      }
      // Within a reply the counts are running totals, and one that has not changed may be left out.
      const usage = event.type === 'message_start' ? event.message.usage : event.usage;
      reply.tokens = {
        input: usage.input_tokens ?? reply.tokens.input,
        output: usage.output_tokens ?? reply.tokens.output,
        cacheRead: usage.cache_read_input_tokens ?? reply.tokens.cacheRead,
        cacheWrite: usage.cache_creation_input_tokens ?? reply.tokens.cacheWrite,
      };
      reply.costUsd = priceTokens(reply.model, reply.tokens, prices);
      report(total());
    };
  }

  return { count: newCounter(), newCounter, total };
}
