// What a reply's events say in each API: the tokens so far, an error, and why the model stopped early.
import * as z from 'zod';
import type { Tokens } from '../../domain/budget/usage.ts';
import type { Sent } from '../local/sandbox/relay.ts';
import type { ModelApi } from './options.ts';

export interface Told {
  model?: string;
  /** Running totals of the reply. One that has not changed may be left out. */
  tokens?: Partial<Tokens>;
  stop?: string;
}

const count = z
  .number()
  .nonnegative()
  .nullish()
  .catch(null)
  .transform((n) => n ?? undefined);
const word = z.string().optional().catch(undefined);
const part = <Shape extends z.ZodRawShape>(shape: Shape) => z.object(shape).optional().catch(undefined);
const Cached = part({ cached_tokens: count, cache_write_tokens: count });

/** OpenAI and Google count cached tokens within the input. */
const split = (all = 0, output = 0, cacheRead = 0, cacheWrite = 0): Tokens => ({
  input: Math.max(0, all - cacheRead - cacheWrite),
  output,
  cacheRead,
  cacheWrite,
});

const Message = {
  model: word,
  stop_reason: word,
  usage: part({
    input_tokens: count,
    output_tokens: count,
    cache_read_input_tokens: count,
    cache_creation_input_tokens: count,
  }),
};
const Response = {
  model: word,
  incomplete_details: part({ reason: word }),
  usage: part({ input_tokens: count, output_tokens: count, input_tokens_details: Cached }),
};

const WIRES: Record<ModelApi, z.ZodType<Told>> = {
  anthropic: z.object({ ...Message, message: part(Message), delta: part({ stop_reason: word }) }).transform((event) => {
    const { model, usage, stop_reason = event.delta?.stop_reason } = event.message ?? event;
    const tokens = usage && {
      input: usage.input_tokens,
      output: usage.output_tokens,
      cacheRead: usage.cache_read_input_tokens,
      cacheWrite: usage.cache_creation_input_tokens,
    };
    return { model, tokens, stop: stop_reason };
  }),
  openai: z.object({ ...Response, response: part(Response) }).transform((event) => {
    const { model, usage, incomplete_details } = event.response ?? event;
    const cache = usage?.input_tokens_details;
    const tokens =
      usage && split(usage.input_tokens, usage.output_tokens, cache?.cached_tokens, cache?.cache_write_tokens);
    return { model, tokens, stop: incomplete_details?.reason };
  }),
  'openai-chat': z
    .object({
      model: word,
      choices: z.array(z.object({ finish_reason: word })).catch([]),
      usage: part({ prompt_tokens: count, completion_tokens: count, prompt_tokens_details: Cached }),
    })
    .transform(({ model, choices, usage }) => ({
      model,
      tokens: usage && split(usage.prompt_tokens, usage.completion_tokens, usage.prompt_tokens_details?.cached_tokens),
      stop: choices[0]?.finish_reason,
    })),
  google: z
    .object({
      modelVersion: word,
      candidates: z.array(z.object({ finishReason: word })).catch([]),
      usageMetadata: part({
        promptTokenCount: count,
        candidatesTokenCount: count,
        thoughtsTokenCount: count,
        cachedContentTokenCount: count,
      }),
    })
    .transform(({ modelVersion, candidates, usageMetadata: used }) => ({
      model: modelVersion,
      tokens:
        used &&
        split(
          used.promptTokenCount,
          (used.candidatesTokenCount ?? 0) + (used.thoughtsTokenCount ?? 0),
          used.cachedContentTokenCount,
        ),
      stop: candidates[0]?.finishReason,
    })),
};

const EARLY = /^(refusal|max_tokens|max_output_tokens|length|content_filter|safety|prohibited_content|recitation)$/i;

/** `stop` is given only where the model did not get to its end. A program may use either of OpenAI's APIs. */
export function toldIn(api: ModelApi, event: unknown): Told {
  const wire = api.startsWith('openai') ? ('choices' in Object(event) ? 'openai-chat' : 'openai') : api;
  const { stop = '', ...told } = WIRES[wire].safeParse(event).data ?? {};
  return { ...told, stop: EARLY.test(stop) ? stop.toLowerCase() : undefined };
}

const Failure = z.object({ error: z.union([z.string(), z.looseObject({ message: z.string() })]) });

export function errorIn(event: unknown): string | undefined {
  const error = Failure.safeParse(Object(event).response ?? event).data?.error;
  if (typeof error !== 'object') return error;
  const code = [error.code, error.status, error.type].find((name) => typeof name === 'string');
  return code ? `${error.message} (${code})` : error.message;
}

/** A streamed chat completion tells its tokens only when it is asked to. */
export function askingForUsage(sent: Sent): Sent {
  const body = sent.path.startsWith('/chat/completions') ? JSON.parse(sent.body.toString()) : null;
  if (!body?.stream) return sent;
  const stream_options = { ...body.stream_options, include_usage: true };
  return { ...sent, body: Buffer.from(JSON.stringify({ ...body, stream_options })) };
}
