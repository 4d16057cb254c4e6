import * as z from 'zod';
import type { Prices } from '../../../domain/budget/prices.ts';
import type { Usage } from '../../../domain/budget/usage.ts';
import { clip } from '../../../domain/limits.ts';
import { attempt } from '../../attempts.ts';
import { priceTokens } from '../prices.ts';

const count = z.int().nonnegative().default(0);
const Cost = z.number().nonnegative().nullish();
const Tokens = z.object({ input: count, output: count, cacheRead: count, cacheWrite: count });
const Fields = z.record(z.string(), z.unknown());

export interface LastLine {
  /** Undefined when the line holds none. */
  output: unknown;
  usage: Usage;
}

/** What the program reported, or null when the line is no JSON object. A wrong field spoils none of the others. */
export function readLastLine(line: string, log: (line: string) => void, prices?: Prices): LastLine | null {
  const fields = Fields.safeParse(attempt(() => JSON.parse(line.trim()))).data;
  if (!fields) return null;
  const cost = Cost.safeParse(fields.costUsd);
  if (!cost.success) {
    log(`Ignored costUsd ${clip(JSON.stringify(fields.costUsd), 80)}: expected a number of dollars, zero or more.`);
  }
  const tokens = Tokens.safeParse(fields.tokens).data;
  const model = z.string().max(200).safeParse(fields.model).data;
  const estimate = typeof cost.data !== 'number' &&
    tokens && { costUsd: priceTokens(model ?? '', tokens, prices), estimated: true };
  return { output: fields.output, usage: { costUsd: cost.data ?? 0, tokens, model, ...estimate } };
}
