import { onTestFinished } from 'vitest';
import { startSurfaces } from '../../cli/surfaces.ts';
import type { Story } from './story.ts';

/** Serves the API and the board for a story that is up, on a free port, until the test ends. */
export async function serve({ wiring, client }: Pick<Story, 'wiring' | 'client'>) {
  const surfaces = await startSurfaces(wiring, client);
  onTestFinished(() => surfaces.stop());

  /** Calls the API with the token: a POST where there is a body. */
  async function call(path: string, json?: unknown, headers: Record<string, string> = {}) {
    const response = await fetch(`${surfaces.url}${path}`, {
      method: json === undefined ? 'GET' : 'POST',
      headers: { authorization: `Bearer ${surfaces.token}`, 'content-type': 'application/json', ...headers },
      body: json === undefined ? undefined : JSON.stringify(json),
    });
    const isJson = response.headers.get('content-type')?.includes('json');
    const text = await response.text();
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
  }

  const webhookUrl = (port: 'tracker' | 'code-host', project = 'shop') => `${surfaces.url}/webhooks/${project}/${port}`;
  /** As `jidoka open` gives it to the OS account of that name. */
  const signInLink = (name: string) => surfaces.signInLink({ name, identifiedBy: 'os', account: `os:${name}` });
  return { ...surfaces, call, webhookUrl, signInLink };
}

export type Api = Awaited<ReturnType<typeof serve>>;
