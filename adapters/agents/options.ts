// What the configuration may say of each agent. These lie apart, so that reading it loads no vendor's SDK.
import * as z from 'zod';
import { Prices } from '../../domain/budget/prices.ts';
import { Duration, Variable, variable } from '../../domain/schemas/options.ts';

const claudeModel = {
  model: z.string().min(1).default('claude-opus-5-6').describe("The model's id."),
  effort: z
    .enum(['low', 'medium', 'high', 'xhigh', 'max'])
    .optional()
    .describe("How hard the model thinks. By default, the model's own setting."),
};
const baseUrl = z.url({ protocol: /^https?$/ }).optional();
const anthropicUrl = baseUrl.describe(
  "The Messages API's address. By default `ANTHROPIC_BASE_URL`, else Anthropic's own.",
);
const retries = z
  .int()
  .min(0)
  .max(10)
  .default(2)
  .describe('How often a failed request is sent again within one attempt.');
const overloadWait = Duration.prefault('4m').describe(
  'How long a turn waits for an overloaded API, or out a short rate limit. After that the card waits, at no attempt.',
);
const stopGrace = Duration.prefault('2s').describe('How long the program gets to stop by itself before it is killed.');
const prices = Prices.optional().describe(
  "Dollars per million tokens, by the start of a model's id. They override the built-in estimates.",
);

const HeaderValue = z.string().regex(/^[ -~]*$/, 'expected one line of ASCII');
export const HeaderOptions = z.record(
  z.string().regex(/^[\w-]+$/, 'expected a header\'s name, such as "x-team"'),
  z.union(
    [HeaderValue, z.strictObject({ valueEnv: Variable, prefix: HeaderValue.optional() })],
    "expected one line of ASCII, or a variable's name such as { valueEnv: 'GATEWAY_KEY' }",
  ),
);
export type HeaderOptions = z.infer<typeof HeaderOptions>;
const headers = HeaderOptions.optional().describe(
  "More headers for every request to the model, such as a gateway's. Write a secret as `{ valueEnv: 'NAME' }`.",
);

const Region = z.string().regex(/^[a-z][a-z\d-]*$/, 'expected the name of a region, such as "us-east-1"');
const credentials = z
  .enum(['local', 'machine', 'none'])
  .default('local')
  .describe(
    "`local` takes the cloud's usual variables and files. `machine` asks its metadata service. `none` is for a gateway that signs.",
  );
const BedrockOptions = z.strictObject({
  kind: z.literal('bedrock').describe('Amazon Bedrock.'),
  region: Region.optional().describe('By default `AWS_REGION`, else `us-east-1`.'),
  profile: z.string().min(1).optional().describe('The AWS profile. By default `AWS_PROFILE`.'),
  credentials,
});
export type BedrockOptions = z.infer<typeof BedrockOptions>;
const VertexOptions = z.strictObject({
  kind: z.literal('vertex').describe("Google's Vertex AI."),
  region: Region.optional().describe('By default `CLOUD_ML_REGION`, else `global`.'),
  project: z
    .string()
    .regex(/^[\w.:-]+$/, "expected a project's id")
    .optional()
    .describe('By default `ANTHROPIC_VERTEX_PROJECT_ID`.'),
  credentials,
});
export type VertexOptions = z.infer<typeof VertexOptions>;
const provider = z
  .discriminatedUnion('kind', [BedrockOptions, VertexOptions], "expected { kind: 'bedrock' } or { kind: 'vertex' }")
  .optional()
  .describe("The cloud that serves Anthropic's model. `baseUrl` is then the cloud's address.");

/** How an agent reaches its model. */
export interface AccountOptions {
  model: string;
  apiKeyEnv: string;
  baseUrl?: string;
  headers?: HeaderOptions;
  /** The key goes in `Authorization`, as Anthropic's own SDK sends it, and not in `x-api-key`, as Claude Code does. */
  bearer?: boolean;
  provider?: BedrockOptions | VertexOptions;
  prices?: Prices;
}

export const ClaudeCodeOptions = z.strictObject({
  kind: z.literal('claude-code').describe('Claude Code, through the Claude Agent SDK.'),
  ...claudeModel,
  apiKeyEnv: Variable.default('ANTHROPIC_API_KEY').describe(
    'The variable that holds the API key. While the default one is unset, your Claude Code login is used.',
  ),
  baseUrl: anthropicUrl,
  headers,
  provider,
  retries,
  overloadWait,
  stopGrace,
  prices: Prices.optional().describe(
    "Dollars per million tokens, by the start of a model's id. They price a stopped turn and a model that Claude Code does not know.",
  ),
});
export type ClaudeCodeOptions = z.infer<typeof ClaudeCodeOptions>;

export const AnthropicOptions = z.strictObject({
  kind: z
    .literal('anthropic')
    .describe('The Messages API, for roles that only read, such as draft, readiness and review.'),
  ...claudeModel,
  apiKeyEnv: variable('ANTHROPIC_API_KEY', 'the API key'),
  baseUrl: anthropicUrl,
  headers,
  provider,
  retries,
  overloadWait,
  maxRounds: z.int().positive().default(50).describe('The most replies that the model gives in one turn.'),
  maxTokens: z.int().positive().default(32_000).describe('The most tokens in one reply.'),
  prices,
});
export type AnthropicOptions = z.infer<typeof AnthropicOptions>;

export const CodexOptions = z.strictObject({
  kind: z.literal('codex').describe('Codex, through its app server. Install `@openai/codex-sdk` beside Jidoka.'),
  model: z.string().min(1).default('gpt-6.1-sol').describe("The model's id."),
  effort: z
    .enum(['minimal', 'low', 'medium', 'high', 'xhigh', 'max'])
    .optional()
    .describe("How hard the model thinks. By default `high` for a review or a plan's judge, else `medium`."),
  apiKeyEnv: variable('OPENAI_API_KEY', 'the API key'),
  baseUrl: baseUrl.describe(
    "The Responses API's address, with its `/v1`. By default `OPENAI_BASE_URL`, else OpenAI's own.",
  ),
  headers,
  retries,
  overloadWait,
  prices,
});
export type CodexOptions = z.infer<typeof CodexOptions>;

const commandLine = (example: string) =>
  z
    .array(z.string(), `expected the program and its arguments as a list, such as ${example}`)
    .refine((words) => Boolean(words[0]), `expected a program, such as ${example}`)
    .describe(
      "The program and its arguments, run without a shell. Those that start with `./` or `../` start at the configuration file's folder.",
    );
const vendor = z
  .string()
  .trim()
  .min(1)
  .optional()
  .describe('Whose model it runs, such as `openai`, for `independentReview`.');

export const CommandOptions = z.strictObject({
  kind: z.literal('command').describe('Any program that speaks the command protocol.'),
  command: commandLine('["node", "./agent.mjs"]'),
  prices,
  vendor,
});
export type CommandOptions = z.infer<typeof CommandOptions>;

export const AcpOptions = z
  .strictObject({
    kind: z
      .literal('acp')
      .describe('Any program that speaks the Agent Client Protocol, such as OpenCode or Gemini CLI.'),
    command: commandLine('["opencode", "acp"]'),
    model: z
      .string()
      .min(1)
      .optional()
      .describe("The model's id. Without one, the program picks its model and brings its own credential."),
    api: z
      .enum(['anthropic', 'openai', 'openai-chat', 'google'])
      .optional()
      .describe("The API that serves the model. By default, that of the vendor whom the model's id names."),
    apiKeyEnv: Variable.optional().describe(
      'The variable that holds the API key. By default `ANTHROPIC_API_KEY`, `OPENAI_API_KEY` or `GEMINI_API_KEY`.',
    ),
    baseUrl: baseUrl.describe("The API's address, with its `/v1` for OpenAI's. By default, the vendor's own."),
    headers,
    provider,
    env: z
      .record(Variable, z.string())
      .default({})
      .describe(
        'More variables for the program. Here and in `command`, `{url}`, `{key}`, `{model}` and `{state}` are filled in.',
      ),
    vendor,
    retries,
    overloadWait,
    stopGrace,
    prices,
  })
  .check(({ value, issues }) => {
    const refuse = (key: string, message: string) =>
      issues.push({ code: 'custom', input: value, path: [key], message });
    const needsModel = (['api', 'apiKeyEnv', 'baseUrl', 'headers', 'provider'] as const).find((key) => value[key]);
    if (!value.model && needsModel) refuse('model', `expected the model's id, which \`${needsModel}\` needs`);
    else if (value.model && !apiOf(value))
      refuse('api', `expected the API that serves ${value.model}, such as 'openai-chat'`);
    else if (value.provider && apiOf(value) !== 'anthropic')
      refuse('provider', "only Anthropic's models can be on a cloud");
  });
export type AcpOptions = z.infer<typeof AcpOptions>;

export const MODEL_APIS = {
  anthropic: { vendor: 'Anthropic', apiKeyEnv: 'ANTHROPIC_API_KEY' },
  openai: { vendor: 'OpenAI', apiKeyEnv: 'OPENAI_API_KEY' },
  'openai-chat': { vendor: 'OpenAI', apiKeyEnv: 'OPENAI_API_KEY' },
  google: { vendor: 'Google', apiKeyEnv: 'GEMINI_API_KEY' },
} as const;
export type ModelApi = keyof typeof MODEL_APIS;

/** Whose model it is, where its id tells. */
export function makerOf(model = ''): 'anthropic' | 'openai' | 'google' | undefined {
  if (/(^|[./])claude-/.test(model)) return 'anthropic';
  if (/(^|\/)gemini-/.test(model)) return 'google';
  return /(^|\/)(gpt-|o\d)/.test(model) ? 'openai' : undefined;
}

export const apiOf = ({ api, model }: { api?: ModelApi; model?: string }): ModelApi | undefined =>
  api ?? makerOf(model);

export const McpServerOptions = z.union(
  [
    z.literal(true),
    z.strictObject({ command: commandLine('["npx", "docs-mcp"]'), env: z.record(Variable, z.string()).default({}) }),
    z.strictObject({ url: z.url({ protocol: /^https?$/ }), headers: HeaderOptions.optional() }),
  ],
  "expected `true` for a server in the base's .mcp.json, { command: [...] } or { url: '...' }",
);
export type McpServerOptions = z.infer<typeof McpServerOptions>;
