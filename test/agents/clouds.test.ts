import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { createAnthropicAgent } from '../../adapters/agents/anthropic/agent.ts';
import { createClaudeCodeAgent } from '../../adapters/agents/claude-code/agent.ts';
import { createCodexAgent } from '../../adapters/agents/codex/agent.ts';
import { apiFailureEnding } from '../../adapters/agents/endings.ts';
import { AnthropicOptions, ClaudeCodeOptions, CodexOptions } from '../../adapters/agents/options.ts';
import { DONE } from '../../adapters/agents/probes.ts';
import { step } from '../../adapters/agents/scripted-model/script.ts';
import { Site } from '../sandbox/site.ts';
import { writeFiles } from '../support/repository.ts';
import { AWS, BEARER, cloud, SERVICE_ACCOUNT, TEAM_PROFILE } from './cloud.ts';
import { CLEAN, folder, KEY, REPLY_USD, scripted, turn } from './turn.ts';

const BEDROCK = { kind: 'bedrock', region: 'eu-west-1' };
const VERTEX = { kind: 'vertex', region: 'europe-west1', project: 'shop' };
const EVERY_VARIABLE = 'cat /proc/[0-9]*/environ | tr "\\0" "\\n" | grep -ai "aws\\|google\\|anthropic\\|gateway"';

const at = (env: Record<string, string>) => ({
  dir: folder(),
  env: { PATH: process.env.PATH, HOME: folder(), ...env },
});
const messages = (options: object, env: Record<string, string>) =>
  createAnthropicAgent(AnthropicOptions.parse({ kind: 'anthropic', retries: 0, ...options }), at(env));

describe('Claude Code on a cloud, in the sandbox', () => {
  it.for([
    ['Bedrock', 'eu.anthropic.claude-opus-5-6'],
    ['Vertex AI', 'claude-opus-5-6'],
  ])("is on %s by the machine's variables, is metered, and holds no credential", async ([name, id], context) => {
    const site = new Site();
    const file = site.at('elsewhere/google.json');
    const { url, asked, requests } = await cloud([step.bash(`${EVERY_VARIABLE}; cat ${file}`), step.output(DONE)]);
    writeFiles(site.root, { 'elsewhere/google.json': SERVICE_ACCOUNT });
    const bedrock = {
      ...AWS,
      CLAUDE_CODE_USE_BEDROCK: '1',
      AWS_REGION: BEDROCK.region,
      ANTHROPIC_BEDROCK_BASE_URL: url,
    };
    const vertex = {
      ...{ CLAUDE_CODE_USE_VERTEX: '1', CLOUD_ML_REGION: VERTEX.region, ANTHROPIC_VERTEX_PROJECT_ID: 'shop' },
      ...{ GOOGLE_APPLICATION_CREDENTIALS: file, ANTHROPIC_VERTEX_BASE_URL: `${url}/v1` },
    };
    Object.assign(site.factoryEnv, name === 'Bedrock' ? bedrock : vertex, {
      ANTHROPIC_CUSTOM_HEADERS: 'X-Team: dummy-team',
    });
    const { cwd, env, sandbox } = await site.confine(context);
    const agent = createClaudeCodeAgent(ClaudeCodeOptions.parse({ kind: 'claude-code', retries: 0 }), {
      dir: site.at('config'),
      env: site.factoryEnv,
    });
    const request = turn('implement', { cwd, env, sandbox });

    expect(await agent.run(request)).toMatchObject({ output: DONE, usage: { costUsd: 2 * REPLY_USD } });
    expect(request.spends.map(({ costUsd }) => costUsd)).toContain(REPLY_USD);
    expect(asked).toMatchObject([{ id, headers: { 'x-team': 'dummy-team' } }, { id }]);
    expect(requests[1]?.toolResults[0]?.text).toContain('jidoka-pass-');
    expect(requests[1]?.toolResults[0]?.text).not.toMatch(/dummy|PRIVATE KEY/i);
    expect(request.lines.join()).not.toContain('The sandbox refused');
  });
});

describe('the Messages API on a cloud', () => {
  const workload = (url: string, subject: string) => ({
    type: 'external_account',
    audience: 'shop',
    subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
    token_url: `${url}/token`,
    credential_source: { file: join(folder({ subject }), 'subject') },
  });
  const gcloud = (json: string) => ({ HOME: folder({ '.config/gcloud/application_default_credentials.json': json }) });

  it.each<[string, { kind: string }, (url: string) => Record<string, string>]>([
    ['keys', BEDROCK, () => AWS],
    ['a profile', BEDROCK, () => ({ AWS_PROFILE: 'team', HOME: folder({ '.aws/credentials': TEAM_PROFILE }) })],
    ['a Bedrock API key', BEDROCK, () => ({ AWS_BEARER_TOKEN_BEDROCK: BEARER })],
    ['a service account', VERTEX, () => gcloud(SERVICE_ACCOUNT)],
    ['a workload identity', VERTEX, (url) => gcloud(JSON.stringify(workload(url, 'dummy-subject')))],
  ])('works with %s, which doctor proves for free', async (_, provider, env) => {
    const { url, asked } = await cloud([step.tool('glob', { pattern: '*' }), step.output(CLEAN)]);
    const amazon = provider === BEDROCK;
    const agent = messages(
      { provider, baseUrl: amazon ? url : `${url}/v1`, model: 'claude-haiku-4-5-20251001' },
      env(url),
    );

    expect([await agent.diagnose?.(), asked]).toMatchObject([[{ level: 'ok' }], []]);
    expect(await agent.run(turn('review'))).toMatchObject({ output: CLEAN, usage: { costUsd: 0.004 } });
    expect(asked[0]?.id).toBe(amazon ? 'eu.anthropic.claude-haiku-4-5-20251001-v1:0' : 'claude-haiku-4-5@20251001');
  });

  it.each<[string, object, Record<string, string>, string]>([
    ['a wrong secret', BEDROCK, { ...AWS, AWS_SECRET_ACCESS_KEY: 'another' }, 'AWS_SECRET_ACCESS_KEY'],
    ['half a key', BEDROCK, { AWS_ACCESS_KEY_ID: 'AKIDDUMMY' }, 'AWS_SECRET_ACCESS_KEY is not set'],
    ['a file that is not there', VERTEX, { GOOGLE_APPLICATION_CREDENTIALS: 'gone.json' }, 'no Google credentials in'],
    ['no project', { kind: 'vertex' }, { GOOGLE_APPLICATION_CREDENTIALS: 'gone.json' }, 'needs a project'],
  ])('is unauthorized with %s, and never falls back to the key', async (_, provider, env, cause) => {
    const { url, requests } = await cloud([step.output(CLEAN)]);
    const agent = messages({ provider, baseUrl: url }, { ...env, ANTHROPIC_API_KEY: KEY });

    expect(await agent.run(turn('review'))).toMatchObject({
      kind: 'unauthorized',
      message: expect.stringContaining(cause),
    });
    expect([await agent.diagnose?.(), requests]).toMatchObject([[{ level: 'error' }], []]);
  });

  it('leaves the signing to a gateway', async () => {
    const { url } = await cloud([step.output(CLEAN)]);
    const headers = { Authorization: { valueEnv: 'GATEWAY', prefix: 'Bearer ' } };
    const agent = messages(
      { provider: { ...BEDROCK, credentials: 'none' }, baseUrl: url, headers },
      { GATEWAY: BEARER },
    );

    expect(await agent.run(turn('review'))).toMatchObject({ output: CLEAN });
  });
});

describe('a gateway', () => {
  const headers = { 'X-Team': 'shop', Authorization: { valueEnv: 'GATEWAY', prefix: 'Bearer ' } };
  const env = { GATEWAY: BEARER };

  it.each([
    [
      'claude-code',
      (baseUrl: string) =>
        createClaudeCodeAgent(ClaudeCodeOptions.parse({ kind: 'claude-code', baseUrl, headers }), at(env)),
    ],
    [
      'codex',
      (url: string) => createCodexAgent(CodexOptions.parse({ kind: 'codex', baseUrl: `${url}/v1`, headers }), at(env)),
    ],
  ])('gets its headers from %s, which needs no key and never sees them', async (_, create) => {
    const model = await scripted([step.bash('env'), step.output(DONE)], { apiKey: BEARER });

    expect(await create(model.url).run(turn('implement'))).toMatchObject({ output: DONE });
    expect(model.requests[1]?.headers['x-team']).toBe('shop');
    expect(model.requests[1]?.raw).not.toContain(BEARER);
  });

  it("names a header's variable that is not set", async () => {
    const response = await messages({ baseUrl: (await scripted([])).url, headers }, {}).run(turn('review'));

    expect(response).toMatchObject({ kind: 'unauthorized', message: expect.stringContaining('GATEWAY is not set') });
  });

  it("is not sent the headers of the machine's own gateway", async () => {
    const model = await scripted([step.output(CLEAN)]);
    await messages({ baseUrl: model.url }, { ANTHROPIC_API_KEY: KEY, ANTHROPIC_CUSTOM_HEADERS: 'X-Secret: a' }).run(
      turn('review'),
    );

    expect(model.requests[0]?.headers).not.toHaveProperty('x-secret');
  });
});

it.each([
  [403, 'The request signature we calculated does not match the signature you provided.', 'unauthorized'],
  [400, 'API key not valid. Please pass a valid API key.', 'unauthorized'],
  [429, 'You exceeded your current quota. "quotaId": "GenerateRequestsPerMinutePerProjectPerModel"', 'overloaded'],
  [429, 'You exceeded your current quota. "quotaId": "GenerateRequestsPerDayPerProjectPerModel"', 'usage_limit'],
])("reads Amazon's or Google's %i %s", (status, text, kind) => {
  expect(apiFailureEnding({ status, text }, '')).toMatchObject({ kind });
});
