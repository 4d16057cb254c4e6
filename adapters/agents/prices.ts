import { calcPrice } from '@pydantic/genai-prices';
import type { Price, Prices } from '../../domain/budget/prices.ts';
import { addUsd, type Tokens } from '../../domain/budget/usage.ts';

/** That of the dearest of the usual models, so that a cap still holds. */
const UNKNOWN: Price = { input: 10, output: 50, cacheRead: 1, cacheWrite: 12.5 };

/** Models that the library does not list yet, at the prices that Claude Code 2.1.358 charges by. */
export const UNLISTED: Prices = {
  'claude-fable-5-2': { input: 8, output: 40, cacheRead: 0.2, cacheWrite: 10 },
  'claude-mythos-5': UNKNOWN,
  'claude-mythos-5-1': { input: 10, output: 50, cacheRead: 0.25, cacheWrite: 12.5 },
  'claude-mythos-5-2': { input: 8, output: 40, cacheRead: 0.2, cacheWrite: 10 },
  'claude-opus-5-6': { input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5 },
  'claude-sonnet-5-6': { input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5 },
};

/** The vendor's own id within a cloud's or a gateway's, such as `us.anthropic.claude-opus-5-v1:0` or `openai/gpt-5`. */
function plainModel(id: string): string {
  return id.replace(/^.*\/|(\[\w+\])$/g, '').replace(/^([\w-]+\.)?anthropic\.(.+?)(-v\d+(:\d+)?)?$/, '$2');
}

/** The dollars that one reply costs. A long prompt may cost more for each token, so sums have to be priced apart. */
export function priceTokens(model: string, tokens: Tokens, overrides: Prices = {}): number {
  return addUsd(0, knownCost(model, tokens, overrides) ?? costAt(UNKNOWN, tokens));
}

export const hasPrice = (model: string, overrides: Prices = {}): boolean =>
  knownCost(model, { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 }, overrides) !== undefined;

function knownCost(model: string, tokens: Tokens, overrides: Prices): number | undefined {
  const plain = plainModel(model);
  const given = closest(overrides, model) ?? closest(overrides, plain);
  if (given) return costAt(given, tokens);
  const { input, output, cacheRead, cacheWrite } = tokens;
  const usage = {
    input_tokens: input + cacheRead + cacheWrite,
    output_tokens: output,
    cache_read_tokens: cacheRead,
    cache_write_tokens: cacheWrite,
  };
  const unlisted = closest(UNLISTED, plain);
  return calcPrice(usage, plain)?.total_price ?? (unlisted && costAt(unlisted, tokens));
}

function costAt(price: Price, { input, output, cacheRead, cacheWrite }: Tokens): number {
  return (
    (input * price.input + output * price.output + cacheRead * price.cacheRead + cacheWrite * price.cacheWrite) / 1e6
  );
}

function closest(prices: Prices, model: string): Price | undefined {
  const matches = Object.entries(prices).filter(([start]) => model.startsWith(start));
  return matches.sort(([a], [b]) => b.length - a.length)[0]?.[1];
}
