import type { BetaRawMessageStreamEvent } from '@anthropic-ai/sdk/resources/beta/messages';
import type { RawMessageStreamEvent } from '@anthropic-ai/sdk/resources/messages';
import type { Prices } from '../../domain/budget/prices.ts';
import { addUsage, NO_USAGE, type Tokens, type Usage } from '../../domain/budget/usage.ts';
import { priceTokens } from './prices.ts';

export type Count = (event: RawMessageStreamEvent | BetaRawMessageStreamEvent) => void;

export type Meter = ReturnType<typeof createMeter>;

export const NO_TOKENS: Tokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

/** Estimates a turn's spend from the events of its replies, and reports each change. */
export function createMeter(prices: Prices | undefined, report: (usage: Usage) => void) {
  const replies: { model: string; tokens: Tokens }[] = [];
  const total = (): Usage =>
    replies
      .map(({ model, tokens }) => ({ costUsd: priceTokens(model, tokens, prices), estimated: true, tokens, model }))
      .reduce(addUsage, NO_USAGE);

  /** A counter serves replies that come one after another. One that may come while others do needs its own. */
  function newCounter(): Count {
    let reply = { model: '', tokens: NO_TOKENS };
    return (event) => {
      if (event.type !== 'message_start' && event.type !== 'message_delta') return;
      if (event.type === 'message_start') {
        reply = { model: event.message.model, tokens: NO_TOKENS };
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
      report(total());
    };
  }

  return { count: newCounter(), newCounter, total };
}
