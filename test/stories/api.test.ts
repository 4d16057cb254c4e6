import { createHmac, randomBytes } from 'node:crypto';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import type { Changes } from '../../api/http/schemas.ts';
import type { Webhook } from '../../domain/ports/adapter.ts';
import { logger } from '../../workers/logger.ts';
import { type Api, serve } from '../support/api.ts';
import { Story, story, until } from '../support/story.ts';

/** Collects a stream's events until the server stops. */
async function listen({ url, token }: Api) {
  const events: Changes[] = [];
  const response = await fetch(`${url}/api/events`, { headers: { authorization: `Bearer ${token}` } });
  async function collect() {
    let rest = '';
    for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
      const lines = (rest + text).split('\n');
      rest = lines.pop() ?? '';
      events.push(...lines.filter((line) => line.startsWith('data: ')).map((line) => JSON.parse(line.slice(6))));
    }
  }
  collect().catch(() => {});
  return events;
}

const post = (url: string, body: string, headers: Record<string, string> = {}) =>
  fetch(url, { method: 'POST', body, headers: { 'content-type': 'application/json', ...headers } });

it('a card goes from filing to its merge over HTTP, while ten streams share one reader', async () => {
  const s = await story({ project: { autonomy: 'supervised' }, gate: 'echo "grün 日本語"' });
  const api = await serve(s);
  const streams = await Promise.all(Array.from({ length: 10 }, () => listen(api)));

  const filed = await api.call('/api/cards', { title: 'Add a greeting', id: 'once' });
  const { key } = filed.body;
  expect(filed.status).toBe(201);
  expect((await api.call('/api/cards', { title: 'Add a greeting', id: 'once' })).body.key).toBe(key);
  const reply = (body: object) => api.call(`/api/cards/${key}/replies`, body);

  const contract = await s.asks(key, 'contract');
  await until('the ask in the list', async () => (await api.call('/api/asks')).body[0]?.ask.id === contract.id);
  expect((await api.call(`/api/cards/${key}/diff`)).status).toBe(404);
  expect(await reply({ kind: 'approve' })).toMatchObject({
    status: 400,
    body: { error: expect.stringMatching(/^askId/) },
  });
  expect(await reply({ kind: 'approve', askId: 'old' })).toMatchObject({ status: 409, body: { status: 'refused' } });
  expect((await reply({ kind: 'approve', askId: contract.id, by: 'ana' })).status).toBe(200);

  const merge = await s.asks(key, 'merge', contract);
  expect((await api.call(`/api/cards/${key}/diff`)).body).toContain('+implement 1');
  const { body: details } = await api.call(`/api/cards/${key}/details`);
  expect(details.contractApproval.by).toMatchObject({
    name: 'API token',
    identifiedBy: 'api-token',
    claims: 'ana',
    via: 'api',
  });

  const log = (ref: string, range = '') => api.call(`/api/cards/${key}/log?project=shop&ref=${ref}${range}`);
  expect((await log(details.gate.log)).body.text).toContain('grün 日本語');
  expect((await log(details.overview.diff)).status).toBe(404);
  const long = details.gate.log.replace(/[^/]+$/, '99-long.log');
  const text = '日本語 🙂 é\n'.repeat(30);
  await s.wiring.artifacts.put(long, text);
  let paged = '';
  for (let offset = 0; paged.length < text.length; ) {
    const { body } = await log(long, `&length=64&offset=${offset}`);
    [paged, offset] = [paged + body.text, body.next];
  }
  expect(paged).toBe(text);
  const { body: end } = await log(long, '&length=100');
  expect([text.endsWith(end.text), end.next]).toEqual([true, Buffer.byteLength(text)]);

  await reply({ kind: 'approve', askId: merge.id });
  await s.merges(key, merge);
  const sawEnd = (events: Changes[]) => events.some(({ cards }) => cards.some(({ stage }) => stage === 'done'));
  await until('the merge in every stream', () => streams.every(sawEnd));

  // Every stream hears of a pause without a read of its own.
  const reads = vi.spyOn(s.client, 'hosts');
  await s.client.pause('soon');
  await until('the pause in every stream', () =>
    streams.every((events) => events.at(-1)?.projects[0].paused === 'soon'),
  );
  expect(reads.mock.calls.length).toBeLessThan(streams.length);
  const { cursor } = (await api.call('/api/changes')).body;
  expect((await api.call(`/api/changes?after=${cursor}`)).body).toMatchObject({ reset: false, cards: [] });
  expect((await api.call('/api/changes?after=other.1')).body).toMatchObject({ reset: true, cards: [{ key }] });
});

it('the API lets in only the token or a session, from its own address, and explains bad input', async () => {
  const s = await new Story({
    config: {
      api: { port: 0, publicUrl: 'https://jidoka.example.com' },
      temporal: { encryptionKeyEnv: 'KEY', uiUrl: 'http://127.0.0.1:8233' },
    },
    env: { KEY: randomBytes(32).toString('base64') },
  }).up([]);
  const api = await serve(s);
  const status = async (path: string, headers = {}) => (await fetch(`${api.url}${path}`, { headers })).status;
  const authorization = `Bearer ${api.token}`;

  const file = join(s.dir, 'state/api-token');
  expect([readFileSync(file, 'utf8').trim(), statSync(file).mode & 0o777]).toEqual([api.token, 0o600]);
  expect([await status('/healthz'), await status('/readyz')]).toEqual([200, 200]);
  expect([await status('/api/cards'), await status('/api/cards', { authorization: 'Bearer no' })]).toEqual([401, 401]);
  expect(await status('/api/cards', { authorization, origin: 'https://other.example' })).toBe(403);
  expect(await status('/api/cards', { authorization, origin: 'https://jidoka.example.com' })).toBe(200);
  const under = (host: string) =>
    new Promise((resolve) =>
      get(`${api.url}/api/cards`, { headers: { host, authorization } }, (r) => resolve(r.resume().statusCode)),
    );
  expect([await under('other.example'), await under('jidoka.example.com')]).toEqual([403, 200]);

  const signIn = (pass: string) => post(`${api.url}/api/sign-in`, JSON.stringify({ pass }));
  const pass = (await api.signInLink('ana')).split('#sign-in=')[1];
  const signedIn = await signIn(pass);
  expect(signedIn.headers.get('set-cookie')).toMatch(/HttpOnly; SameSite=Strict/);
  expect((await signIn(pass)).status).toBe(401);
  expect((await signIn(api.token)).status).toBe(401);
  const cookie = signedIn.headers.get('set-cookie')?.split(';')[0] ?? '';
  const { proof } = await signedIn.json();
  const add = async (headers: object) =>
    (await post(`${api.url}/api/cards`, '{"title":"A card"}', { cookie, ...headers })).status;
  expect(await status('/api/cards', { cookie })).toBe(200);
  expect(await add({})).toBe(403);
  expect(await add({ 'x-jidoka-proof': proof, origin: 'http://127.0.0.1:1' })).toBe(403);
  expect(await add({ 'x-jidoka-proof': proof, origin: api.url })).toBe(201);

  const refusal = async (path: string, json?: unknown) => {
    const { status, body } = await api.call(path, json);
    return `${status} ${body.error}`;
  };
  expect(await refusal('/api/cards', { title: ' ' })).toMatch(/^400 A card needs a title/);
  expect(await refusal('/api/cards', { title: 'A', titel: 'B' })).toMatch(/^400 titel: unknown key/);
  expect(await refusal('/api/cards', { title: 'A', body: 'x'.repeat(300_000) })).toMatch(/^413 .* 256 KB/);
  expect(await refusal('/api/cards/A/replies', { kind: 'feedback', text: 'x'.repeat(40_000) })).toMatch(
    /^413 .* 32 KB/,
  );
  vi.spyOn(s.client.gateway, 'start').mockRejectedValueOnce(new Error('No connection.'));
  expect(await refusal('/api/cards', { title: 'Late' })).toMatch(/^409 late-\w+ is filed/);
  expect(await refusal('/api/cards/nothing')).toMatch(/^404 There is no card nothing/);
  expect(await refusal('/api/cards?project=other')).toMatch(/^400 There is no project other/);
  expect((await post(`${api.url}/api/cards`, '{"title":', { authorization })).status).toBe(400);
  const inChunks = async (text: string) => {
    const headers = { authorization, 'content-type': 'application/json' };
    const body = new Blob([text]).stream();
    return (await fetch(`${api.url}/api/cards`, { method: 'POST', headers, body, duplex: 'half' })).status;
  };
  expect([await inChunks('{"title":"In chunks"}'), await inChunks('')]).toEqual([201, 400]);
  expect((await fetch(`${api.url}/api/cards/A`, { method: 'DELETE', headers: { authorization } })).status).toBe(404);

  const { body: document } = await api.call('/api/openapi.json');
  expect(Object.keys(document.paths)).toEqual(expect.arrayContaining(['/api/cards/{key}/replies', '/api/events']));
  expect(document.components.schemas.Card.properties.stage.enum).toContain('in_review');

  const payloads = [{ metadata: { encoding: btoa('json/plain') }, data: btoa('"hello"') }];
  const sealed = JSON.stringify((await api.call('/codec/encode', { payloads })).body);
  const decode = (headers: Record<string, string>) => post(`${api.url}/codec/decode`, sealed, headers);
  const origin = 'http://127.0.0.1:8233';
  const opened = await decode({ origin, cookie });
  expect([await opened.json(), opened.headers.get('access-control-allow-origin')]).toEqual([{ payloads }, origin]);
  expect([(await decode({ origin })).status, (await decode({ origin: 'null', cookie })).status]).toEqual([401, 403]);

  // A second server takes the same token from a variable, and with it the first one's sessions.
  const config = { ...s.wiring.config, stateDir: join(s.dir, 'other'), env: { ...s.wiring.config.env } };
  config.env.JIDOKA_API_TOKEN = api.token;
  const second = await serve({ wiring: { ...s.wiring, config }, client: s.client });
  expect((await fetch(`${second.url}/api/cards`, { headers: { cookie } })).status).toBe(200);
  await post(`${api.url}/api/sign-out`, '{}', { cookie });
  expect((await fetch(`${second.url}/api/cards`, { headers: { cookie } })).status).toBe(401);
  config.api = { ...config.api, port: Number(new URL(api.url).port) };
  await expect(serve({ wiring: { ...s.wiring, config }, client: s.client })).rejects.toThrow(/in use.*api\.port/);
  config.env.JIDOKA_API_TOKEN = 'short';
  await expect(serve({ wiring: { ...s.wiring, config }, client: s.client })).rejects.toThrow(/at least 16/);

  await s.factory.stop();
  expect([await status('/healthz'), await status('/readyz')]).toEqual([200, 503]);
});

it('a genuine webhook starts a card at once, and a forged or oversized one starts nothing', async () => {
  const signature = (body: string | Uint8Array) => createHmac('sha256', 'secret').update(body).digest('hex');
  const s = await story({ project: { poll: '1h' } });
  const tracker = await s.wiring.projects[0].tracker();
  tracker.receive = async ({ headers, body }: Webhook) =>
    headers.signature === signature(body) ? 'genuine' : 'forged';
  const api = await serve(s);
  const poll = vi.spyOn(s.client, 'poll');
  const deliver = (body: string, url = api.webhookUrl('tracker')) => post(url, body, { signature: signature(body) });
  writeFileSync(join(s.dir, 'cards/HOOK.md'), '# Sent by a webhook\n');

  const warn = vi.spyOn(logger, 'warn');
  onTestFinished(() => warn.mockRestore());
  for (const _ of [1, 2])
    expect((await post(api.webhookUrl('tracker'), '{}', { signature: 'wrong' })).status).toBe(401);
  expect(warn.mock.calls.filter(([text]) => String(text).includes('tracker of shop was refused'))).toHaveLength(1);
  expect((await deliver('x'.repeat(5 * 1024 * 1024 + 1))).status).toBe(413);
  expect((await deliver('{}', api.webhookUrl('code-host'))).status).toBe(404);
  expect((await deliver('{}', api.webhookUrl('tracker', 'other'))).status).toBe(404);
  expect(poll).not.toHaveBeenCalled();

  expect((await deliver('{ "raw":  "bytes é" }')).status).toBe(200);
  expect(poll).toHaveBeenCalledWith('shop', null);
  await s.merges('HOOK');
});
