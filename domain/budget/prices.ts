import * as z from 'zod';
import { addUsd, type Tokens } from './usage.ts';

const perMillion = z.number().nonnegative();

export const Price = z.strictObject({
  input: perMillion.describe('Dollars per million input tokens.'),
  output: perMillion.describe('Dollars per million output tokens.'),
  cacheRead: perMillion.describe('Dollars per million tokens read from the prompt cache.'),
  cacheWrite: perMillion.describe('Dollars per million tokens written to the prompt cache.'),
});
export type Price = z.infer<typeof Price>;

/** Prices by the start of a model's id. */
export const Prices = z.record(z.string(), Price);
export type Prices = z.infer<typeof Prices>;

const DEAREST: Price = { input: 10, output: 50, cacheRead: 1, cacheWrite: 12.5 };

/** The list prices that Claude Code 2.1.358 charges by, for short prompts and the five-minute cache. */
export const DEFAULT_PRICES: Prices = {
  'claude-fable-5': DEAREST,
  'claude-fable-5-1': { input: 10, output: 50, cacheRead: 0.25, cacheWrite: 12.5 },
  'claude-fable-5-2': { input: 8, output: 40, cacheRead: 0.2, cacheWrite: 10 },
  'claude-mythos-5': DEAREST,
  'claude-mythos-5-1': { input: 10, output: 50, cacheRead: 0.25, cacheWrite: 12.5 },
  'claude-mythos-5-2': { input: 8, output: 40, cacheRead: 0.2, cacheWrite: 10 },
  'claude-opus-4': { input: 5, output: 25, cacheRead: 0.5, cacheWrite: 6.25 },
  'claude-opus-5': { input: 5, output: 25, cacheRead: 0.5, cacheWrite: 6.25 },
  'claude-opus-5-5': { input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5 },
  'claude-opus-5-6': { input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5 },
  'claude-sonnet-4': { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 },
  'claude-sonnet-5': { input: 2, output: 10, cacheRead: 0.2, cacheWrite: 2.5 },
  'claude-sonnet-5-5': { input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5 },
  'claude-sonnet-5-6': { input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5 },
  'claude-haiku-4-5': { input: 1, output: 5, cacheRead: 0.1, cacheWrite: 1.25 },
  'claude-haiku-5-5': { input: 0.1, output: 0.5, cacheRead: 0.01, cacheWrite: 0.125 },
};

/** In dollars. A model with no price costs as much as the dearest, so that a cap still holds. */
export function priceTokens(model: string, tokens: Tokens, overrides: Prices = {}): number {
  const price = closest(overrides, model) ?? closest(DEFAULT_PRICES, model) ?? DEAREST;
  const perMillionTokens =
    tokens.input * price.input +
    tokens.output * price.output +
    tokens.cacheRead * price.cacheRead +
    tokens.cacheWrite * price.cacheWrite;
  return addUsd(0, perMillionTokens / 1e6);
}

function closest(prices: Prices, model: string): Price | undefined {
  const matches = Object.entries(prices).filter(([start]) => model.startsWith(start));
  return matches.sort(([a], [b]) => b.length - a.length)[0]?.[1];
}
