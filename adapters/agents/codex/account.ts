import { messageOf } from '../../../domain/faults.ts';
import type { Diagnosis } from '../../../domain/ports/diagnosis.ts';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { optionalSecret, readToken } from '../../http/credential.ts';
import type { CodexOptions } from './options.ts';

const KEY = 'an OpenAI API key';
const subject = 'codex agent';

export function baseUrlOf(options: CodexOptions, surroundings: Surroundings): string {
  const url = options.baseUrl ?? optionalSecret(surroundings, 'OPENAI_BASE_URL') ?? 'https://api.openai.com/v1';
  return url.replace(/\/+$/, '');
}

/** Throws when the key is missing or could not be sent. */
export function credentialOf(options: CodexOptions, surroundings: Surroundings): Record<string, string> {
  return { authorization: `Bearer ${readToken(surroundings, options.apiKeyEnv, KEY)}` };
}

export const keyFix = ({ apiKeyEnv }: CodexOptions): string =>
  `Set ${apiKeyEnv} to ${KEY}, then run \`jidoka doctor\`.`;

/** Looks the model up, which proves the address, the key and the model's id, and is free. */
export async function diagnoseAccount(options: CodexOptions, surroundings: Surroundings): Promise<Diagnosis> {
  const { model, apiKeyEnv } = options;
  const url = baseUrlOf(options, surroundings);
  const unreachable = (why: string): Diagnosis => {
    const fix = "Check the network and the agent's `baseUrl`.";
    return { level: 'error', subject, text: `${url} gave no usable answer: ${why}`, fix };
  };
  let headers: Record<string, string>;
  try {
    headers = credentialOf(options, surroundings);
  } catch (error) {
    return { level: 'error', subject, text: messageOf(error) };
  }
  try {
    const asked = { headers, signal: AbortSignal.timeout(10_000) };
    const { ok, status, body } = await fetch(`${url}/models/${encodeURIComponent(model)}`, asked);
    await body?.cancel();
    if (ok) return { level: 'ok', subject, text: `${url} accepts ${apiKeyEnv} and serves ${model}.` };
    if (status === 401) return { level: 'error', subject, text: `${url} refused ${apiKeyEnv}.`, fix: keyFix(options) };
    if (status !== 403 && status !== 404) return unreachable(`status ${status}`);
    const fix = "Check the agent's `model`. A gateway or a restricted key that lists no models may still serve it.";
    return { level: 'warning', subject, text: `${url} does not list ${model}.`, fix };
  } catch (error) {
    return unreachable(messageOf(error));
  }
}
