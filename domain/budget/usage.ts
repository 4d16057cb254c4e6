export interface Tokens {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

/** What one attempt spent. */
export interface Usage {
  costUsd: number;
  /** The cost was worked out from tokens, not reported by the agent. */
  estimated?: boolean;
  tokens?: Tokens;
  model?: string;
}

export const NO_USAGE: Usage = { costUsd: 0 };

/** Rounded to a millionth of a dollar, so that sums carry no floating-point dust. */
export function addUsd(a: number, b: number): number {
  return Math.round((a + b) * 1e6) / 1e6;
}

export const sumUsd = (amounts: number[]): number => amounts.reduce(addUsd, 0);

export const costOfAll = (all: { costUsd: number }[]): number => sumUsd(all.map(({ costUsd }) => costUsd));

export function addUsage(a: Usage, b: Usage): Usage {
  const sum = (kind: keyof Tokens): number => (a.tokens?.[kind] ?? 0) + (b.tokens?.[kind] ?? 0);
  const tokens = {
    input: sum('input'),
    output: sum('output'),
    cacheRead: sum('cacheRead'),
    cacheWrite: sum('cacheWrite'),
  };
  return {
    costUsd: addUsd(a.costUsd, b.costUsd),
    estimated: a.estimated || b.estimated,
    tokens: a.tokens || b.tokens ? tokens : undefined,
    model: b.model ?? a.model,
  };
}

export function dollars(usd: number): string {
  return `$${usd.toFixed(2)}`;
}
