import Anthropic, { APIError } from '@anthropic-ai/sdk';
import { messageOf } from '../../../domain/faults.ts';
import type { Diagnosis } from '../../../domain/ports/diagnosis.ts';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { optionalSecret, readToken } from '../../http/credential.ts';
import { fetchIn } from '../../http/transport.ts';
import { LONGEST_WAIT } from './api-failure.ts';

export interface AccountOptions {
  model: string;
  apiKeyEnv: string;
  baseUrl?: string;
  retries: number;
}

const KEY = 'an Anthropic API key';

export function baseUrlOf(options: AccountOptions, surroundings: Surroundings): string {
  return options.baseUrl ?? optionalSecret(surroundings, 'ANTHROPIC_BASE_URL') ?? 'https://api.anthropic.com';
}

/** Throws when the key is missing or could not be sent. */
export function readApiKey(options: AccountOptions, surroundings: Surroundings): string {
  return readToken(surroundings, options.apiKeyEnv, KEY);
}

export function keyFix(options: AccountOptions): string {
  return `Set ${options.apiKeyEnv} to ${KEY}, then run \`jidoka doctor\`.`;
}

export function connect(options: AccountOptions, surroundings: Surroundings): Anthropic {
  return new Anthropic({
    apiKey: readApiKey(options, surroundings),
    baseURL: baseUrlOf(options, surroundings),
    // Left out, it would come from process.env.
    authToken: null,
    maxRetries: options.retries,
    fetch: async (...call) => withoutLongWait(await fetchIn(surroundings.env)(...call)),
  });
}

/** The SDK would sit out any `retry-after`, in an agent's slot. A card waits for free when it is parked. */
function withoutLongWait(response: Response): Response {
  if (response.ok || !(Number(response.headers.get('retry-after')) > LONGEST_WAIT)) return response;
  const headers = new Headers(response.headers);
  headers.set('x-should-retry', 'false');
  return new Response(response.body, { status: response.status, headers });
}

/** Looks the model up, which proves the address, the key and the model's id, and is free. */
export async function diagnoseKey(
  subject: string,
  options: AccountOptions,
  surroundings: Surroundings,
): Promise<Diagnosis> {
  const { model, apiKeyEnv } = options;
  const url = baseUrlOf(options, surroundings);
  try {
    await connect(options, surroundings).models.retrieve(model, {}, { maxRetries: 0, timeout: 10_000 });
    return { level: 'ok', subject, text: `${url} accepts ${apiKeyEnv} and serves ${model}.` };
  } catch (error) {
    if (!(error instanceof APIError)) return { level: 'error', subject, text: messageOf(error) };
    if (error.status === 401 || error.status === 403) {
      return { level: 'error', subject, text: `${url} refused ${apiKeyEnv}.`, fix: keyFix(options) };
    }
    if (error.status === 404) {
      const fix = "Check the agent's `model`. A gateway that lists no models may still serve it.";
      return { level: 'warning', subject, text: `${url} does not list ${model}.`, fix };
    }
    const fix = "Check the network and the agent's `baseUrl`.";
    return { level: 'error', subject, text: `${url} gave no usable answer: ${error.message}`, fix };
  }
}
