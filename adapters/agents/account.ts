import { messageOf } from '../../domain/faults.ts';
import type { Diagnosis, Surroundings } from '../../domain/ports/adapter.ts';
import { failure, ok, warning } from '../diagnosis.ts';
import { Refusal } from '../http/answer.ts';
import { Http } from '../http/client.ts';
import { optionalSecret, readToken } from '../http/credential.ts';

const VENDORS = {
  Anthropic: {
    urlEnv: 'ANTHROPIC_BASE_URL',
    url: 'https://api.anthropic.com',
    models: '/v1/models',
    headers: (key: string) => ({ 'x-api-key': key, 'anthropic-version': '2023-06-01' }),
    unlisted: [404],
  },
  OpenAI: {
    urlEnv: 'OPENAI_BASE_URL',
    url: 'https://api.openai.com/v1',
    models: '/models',
    headers: (key: string) => ({ authorization: `Bearer ${key}` }),
    // A restricted key may use a model and not list it.
    unlisted: [403, 404],
  },
};

export type Account = ReturnType<typeof accountAt>;

/** An agent's account with its model's vendor. */
export function accountAt(
  name: keyof typeof VENDORS,
  { model, apiKeyEnv, baseUrl }: { model: string; apiKeyEnv: string; baseUrl?: string },
  surroundings: Surroundings,
) {
  const vendor = VENDORS[name];
  const url = (baseUrl ?? optionalSecret(surroundings, vendor.urlEnv) ?? vendor.url).replace(/\/+$/, '');
  /** Throws when the key is missing or could not be sent. */
  const key = () => readToken(surroundings, apiKeyEnv, `an ${name} API key`);
  const fix = `Set ${apiKeyEnv} to an ${name} API key, then run \`jidoka doctor\`.`;

  /** Looks the model up, which proves the address, the key and the model's id, and is free. */
  async function diagnose(subject: string): Promise<Diagnosis> {
    const service = { name, root: url, setting: "the agent's `baseUrl`", credential: { fix }, timeout: 10_000 };
    try {
      const headers = vendor.headers(key());
      await new Http(service, surroundings.env).send(`${vendor.models}/${encodeURIComponent(model)}`, { headers });
      return ok(subject, `${url} accepts ${apiKeyEnv} and serves ${model}.`);
    } catch (error) {
      const status = error instanceof Refusal ? error.status : 0;
      const check = "Check the agent's `model`. A gateway or a restricted key that lists no models may still serve it.";
      if (vendor.unlisted.includes(status)) return warning(subject, `${url} does not list ${model}.`, check);
      if (status === 401 || status === 403) return failure(subject, `${url} refused ${apiKeyEnv}.`, fix);
      return failure(subject, messageOf(error));
    }
  }

  return { url, key, fix, diagnose };
}
