import { describe, expect, it } from 'vitest';
import { DEFAULT_PRICES, priceTokens } from '../../domain/budget/prices.ts';

const million = { input: 1e6, output: 1e6, cacheRead: 1e6, cacheWrite: 1e6 };
const flat = { input: 1, output: 1, cacheRead: 1, cacheWrite: 1 };

describe('priceTokens', () => {
  it.each([
    ['claude-opus-5', 36.75],
    ['claude-opus-5-6', 29.2],
    ['claude-haiku-4-5-20251001', 7.35],
  ])('prices %s by the longest start of its id', (model, usd) => {
    expect(priceTokens(model, million)).toBe(usd);
  });

  it('prefers any override that matches', () => {
    expect(priceTokens('claude-opus-5-6', million, { claude: flat })).toBe(4);
    expect(priceTokens('claude-opus-5-6', million, { house: flat })).toBe(29.2);
  });

  it('prices an unknown model as the dearest', () => {
    const known = Object.keys(DEFAULT_PRICES).map((model) => priceTokens(model, million));

    expect(priceTokens('house-1', million)).toBe(Math.max(...known));
  });
});
