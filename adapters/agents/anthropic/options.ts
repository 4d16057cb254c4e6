import * as z from 'zod';
import { Prices } from '../../../domain/budget/prices.ts';
import { variable } from '../../../domain/schemas/options.ts';

export const AnthropicOptions = z.strictObject({
  kind: z.literal('anthropic').describe('The Messages API, for the roles that only read: draft, readiness and review.'),
  model: z.string().min(1).default('claude-opus-5-6').describe("The model's id."),
  effort: z
    .enum(['low', 'medium', 'high', 'xhigh', 'max'])
    .optional()
    .describe("How hard the model thinks. By default, the model's own setting."),
  apiKeyEnv: variable('ANTHROPIC_API_KEY', 'the API key'),
  baseUrl: z
    .url({ protocol: /^https?$/ })
    .optional()
    .describe("The Messages API's address. By default `ANTHROPIC_BASE_URL`, else Anthropic's own."),
  retries: z.int().min(0).max(10).default(2).describe('How often a failed request is sent again within one attempt.'),
  maxRounds: z.int().positive().default(50).describe('The most replies that the model gives in one turn.'),
  maxTokens: z.int().positive().default(32_000).describe('The most tokens in one reply.'),
  prices: Prices.optional().describe(
    "Dollars per million tokens, by the start of a model's id. They override the built-in estimates.",
  ),
});
export type AnthropicOptions = z.infer<typeof AnthropicOptions>;
