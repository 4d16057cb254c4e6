import * as z from 'zod';
import { Prices } from '../../../domain/budget/prices.ts';
import { Duration, Variable } from '../../../domain/schemas/options.ts';

export const ClaudeCodeOptions = z.strictObject({
  kind: z.literal('claude-code').describe('Claude Code, through the Claude Agent SDK.'),
  model: z.string().min(1).default('claude-opus-5-6').describe("The model's id."),
  effort: z
    .enum(['low', 'medium', 'high', 'xhigh', 'max'])
    .optional()
    .describe("How hard the model thinks. By default, the model's own setting."),
  apiKeyEnv: Variable.default('ANTHROPIC_API_KEY').describe(
    'The variable that holds the API key. While the default one is unset, your Claude Code login is used.',
  ),
  baseUrl: z
    .url({ protocol: /^https?$/ })
    .optional()
    .describe("The Messages API's address. By default `ANTHROPIC_BASE_URL`, else Anthropic's own."),
  retries: z.int().min(0).max(10).default(2).describe('How often a failed request is sent again within one attempt.'),
  stopGrace: Duration.prefault('2s').describe('How long the program gets to stop by itself before it is killed.'),
  prices: Prices.optional().describe(
    "Dollars per million tokens, by the start of a model's id. They price a stopped turn and a model that Claude Code does not know.",
  ),
});
export type ClaudeCodeOptions = z.infer<typeof ClaudeCodeOptions>;
