import * as z from 'zod';
import { Prices } from '../../../domain/budget/prices.ts';
import { variable } from '../../../domain/schemas/options.ts';

export const CodexOptions = z.strictObject({
  kind: z.literal('codex').describe('Codex, through the Codex SDK. Install `@openai/codex-sdk` beside Jidoka.'),
  model: z.string().min(1).default('gpt-6.1-sol').describe("The model's id."),
  effort: z
    .enum(['minimal', 'low', 'medium', 'high', 'xhigh', 'max'])
    .optional()
    .describe("How hard the model thinks. By default, Codex's own setting."),
  apiKeyEnv: variable('OPENAI_API_KEY', 'the API key'),
  baseUrl: z
    .url({ protocol: /^https?$/ })
    .optional()
    .describe("The Responses API's address, with its `/v1`. By default `OPENAI_BASE_URL`, else OpenAI's own."),
  retries: z.int().min(0).max(10).default(2).describe('How often a failed request is sent again within one attempt.'),
  prices: Prices.optional().describe(
    "Dollars per million tokens, by the start of a model's id. A model with none is priced as the dearest that Jidoka knows.",
  ),
});
export type CodexOptions = z.infer<typeof CodexOptions>;
