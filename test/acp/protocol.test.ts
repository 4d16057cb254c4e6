import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { createAcpAgent } from '../../adapters/agents/acp/agent.ts';
import { splitOutput } from '../../adapters/agents/acp/output.ts';
import { AcpOptions } from '../../adapters/agents/options.ts';
import { DONE } from '../../adapters/agents/probes.ts';
import { step } from '../../adapters/agents/scripted-model/script.ts';
import { askingForUsage, toldIn } from '../../adapters/agents/wires.ts';
import { agentContract, alive, CLEAN, folder, KEY, PATIENTLY, REPLY_USD, scripted, turn } from '../agents/turn.ts';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==';
const gives = (output: unknown) => ({ say: JSON.stringify(output) });

function tiny(play: object, options: object = {}, factoryEnv: object = { ANTHROPIC_API_KEY: KEY }) {
  const HEARD = join(folder({ heard: '' }), 'heard');
  const env = { PLAY: JSON.stringify(play), HEARD, STATE: '{state}' };
  const parsed = AcpOptions.parse({ kind: 'acp', command: ['node', './tiny-agent.mjs'], env, ...options });
  const agent = createAcpAgent(parsed, { dir: import.meta.dirname, env: { PATH: process.env.PATH, ...factoryEnv } });
  const heard = (method: string) =>
    readFileSync(HEARD, 'utf8')
      .split('\n')
      .flatMap((line) => (line ? JSON.parse(line) : []))
      .filter((message) => message.method === method);
  return { ...agent, heard };
}

agentContract('acp', {
  roles: ['fix'],
  async agent({ says, ends }) {
    const last =
      typeof ends === 'object'
        ? gives(ends.output)
        : { silent: {}, broken: { fail: -32603 }, never: { wait: 1 } }[ends];
    const look = { sessionUpdate: 'tool_call', toolCallId: 'a', title: 'Look' };
    return tiny({ prompts: [[{ cost: 0.1 }, { say: says }, { update: look }, last]] });
  },
  unready: async () => tiny({}, { command: ['no-such-agent'] }),
});

describe('an ACP agent', () => {
  it('is given the schema, and is told what is wrong with its output', async () => {
    const agent = tiny({
      prompts: [[{ say: 'Done!' }], [gives({ status: 'done' })], [{ say: '```json\n' }, gives(DONE), { say: '\n```' }]],
    });
    const request = turn('implement');

    expect(await agent.run(request)).toMatchObject({ output: DONE });
    expect(agent.heard('prompt').map(({ prompt }) => prompt[0].text)).toEqual([
      expect.stringContaining(JSON.stringify(request.schema)),
      expect.stringContaining('did not end with valid JSON'),
      expect.stringContaining('does not fit its schema'),
    ]);
  });

  it.each([
    [{ end: { stopReason: 'refusal' } }, { kind: 'failed', message: expect.stringContaining('refusal') }],
    [{ exit: 3 }, { kind: 'failed', message: expect.stringMatching(/exited with code 3.*Out of luck/s) }],
    [{ fail: -32000 }, { kind: 'unauthorized' }],
  ])('is not believed when its output is followed by %j', async (act, ending) => {
    expect(await tiny({ prompts: [[gives(CLEAN), act]] }).run(turn('review'))).toMatchObject(ending);
  });

  it('is refused for good on another version of the protocol, and doctor says so', async () => {
    const message = expect.stringContaining('speaks version 7');

    expect(await tiny({ version: 7 }).run(turn('review'))).toMatchObject({ permanent: true, message });
    expect(await tiny({}, { command: ['node', '-e', 'console.log("Usage: …")'] }).diagnose?.()).toMatchObject([
      { level: 'error', text: expect.stringContaining('does not speak the Agent Client Protocol') },
    ]);
  });

  it('is allowed what its role may do, once, and each call reads as a step', async () => {
    const calls = [
      { kind: 'execute', title: 'Run it', rawInput: { command: 'npm test' } },
      { kind: 'edit', locations: [{ path: '.npmrc' }] },
      { kind: 'edit', locations: [{ path: '../outside' }] },
      { kind: 'read', locations: [{ path: 'a.ts' }] },
      { kind: 'fetch', title: 'example.com' },
    ].map((call, n) => ({ ask: { toolCallId: `${n}`, ...call } }));
    const [writer, reader] = [tiny({ prompts: [[...calls, gives(DONE)]] }), tiny({ prompts: [calls] })];
    const request = turn('implement');
    await Promise.all([writer.run(request), reader.run(turn('judge'))]);
    const answers = (agent: typeof writer) => agent.heard('answer').map(({ optionId }) => optionId);
    const [yes, no] = ['allow_once-id', 'reject_once-id'];

    expect(answers(writer)).toEqual([yes, yes, no, yes, no]);
    expect(answers(reader)).toEqual([no, no, no, yes, no]);
    expect(request.lines).toEqual([
      ...[
        'Bash npm test',
        'Edit .npmrc',
        'Edit ../outside',
        `  failed: Only files inside ${request.cwd} may be changed.`,
      ],
      ...['Read a.ts', 'Fetch example.com', '  failed: Jidoka allows no such tool.'],
    ]);
  });

  it('gets images and MCP servers only in the forms that it takes', async () => {
    const path = join(folder(), 'shot.png');
    writeFileSync(path, Buffer.from(PNG, 'base64'));
    const attachments = [{ path, name: 'shot.png', mediaType: 'image/png' }];
    const mcpServers = {
      db: { command: 'db', args: [], env: { A: 'b' } },
      wiki: { url: 'http://127.0.0.1:1/', headers: {} },
    };
    const [seeing, blind] = [tiny({ prompts: [[gives(CLEAN)]] }), tiny({ can: {}, prompts: [[gives(CLEAN)]] })];
    const request = turn('review', { attachments, mcpServers });
    await Promise.all([seeing.run(turn('review', { attachments })), blind.run(request)]);

    expect(seeing.heard('prompt')[0].prompt[1]).toEqual({ type: 'image', mimeType: 'image/png', data: PNG });
    expect(blind.heard('prompt')[0].prompt).toHaveLength(1);
    expect(blind.heard('new')[0].mcpServers).toEqual([
      { name: 'db', command: 'db', args: [], env: [{ name: 'A', value: 'b' }] },
    ]);
    expect(request.lines).toEqual([
      expect.stringContaining('wiki is left out'),
      expect.stringContaining('takes no images'),
    ]);
  });

  it('continues its session, without its replayed past and without its earlier cost', async () => {
    const opened: string[] = [];
    const conversation = { id: null, dir: folder(), opened: (id: string) => void opened.push(id) };
    await tiny({ prompts: [[{ cost: 0.5 }, gives(DONE)]] }).run(turn('implement', { conversation }));
    const again = tiny({ prompts: [[{ cost: 0.7 }, gives(DONE)]] });
    const request = turn('fix', { conversation: { ...conversation, id: opened[0] ?? '' } });

    expect(await again.run(request)).toMatchObject({ output: DONE, usage: { costUsd: 0.2 } });
    expect([again.heard('new'), request.lines]).toEqual([[], []]);
    const lost = turn('fix', { conversation: { ...conversation, id: 'tiny-1', dir: folder() } });
    expect(await again.run(lost)).toMatchObject({ kind: 'conversation_lost' });
  });

  it('is cancelled when it reports that it has reached its cap', async () => {
    const agent = tiny({ prompts: [[{ cost: 0.4 }, { cost: 1.1 }, { wait: 1 }]] });

    expect(await agent.run(turn('review', { capUsd: 1 }))).toMatchObject({ kind: 'capped', usage: { costUsd: 1.1 } });
    expect(agent.heard('cancel')).toHaveLength(1);
  });

  it('is charged for the tokens that it reports without dollars', async () => {
    const end = { stopReason: 'end_turn', usage: { inputTokens: 1000, outputTokens: 100 } };
    const { usage } = await tiny({ prompts: [[gives(CLEAN), { end }]] }).run(turn('review'));

    expect(usage).toMatchObject({ costUsd: 0.015, estimated: true });
  });

  it('is killed when it does not heed a cancel', async () => {
    const agent = tiny({ prompts: [[{ freeze: 1 }]] }, { stopGrace: '50ms' });
    const opened: string[] = [];
    const request = turn('implement', { conversation: { id: null, dir: folder(), opened: (id) => opened.push(id) } });
    const running = agent.run(request);
    await expect.poll(() => agent.heard('prompt'), PATIENTLY).toHaveLength(1);
    request.abort();

    expect(await running).toMatchObject({ message: 'The turn was stopped.' });
    expect(request.pids.filter(alive)).toEqual([]);
    expect(opened, 'a session that never took its prompt').toEqual([]);
  });
});

describe("an ACP agent on Jidoka's key", () => {
  const on = (baseUrl: string) => ({ model: 'claude-opus-5-6', baseUrl, retries: 1 });
  const look = step.bash('true');

  it('never holds the key, and is charged what the API says and not what it claims', async () => {
    const model = await scripted([look, step.httpError(529, { times: 1 }), look], { apiKey: KEY });
    const agent = tiny({ prompts: [[{ model: 2 }, { cost: 99 }, gives(CLEAN)]] }, on(model.url));

    expect(await agent.run(turn('review'))).toMatchObject({
      output: CLEAN,
      usage: { costUsd: 2 * REPLY_USD, tokens: { input: 2000, output: 400 } },
    });
    expect(JSON.stringify(agent.heard('initialize'))).not.toContain(KEY);
    expect(await agent.diagnose?.()).toMatchObject([
      { level: 'ok', text: expect.stringMatching(/Tiny 1\.2.*accepts ANTHROPIC_API_KEY/) },
    ]);
  });

  it.each([
    ['its cap', [look, look, look], { kind: 'capped' }, 2],
    ['a refused key', [step.httpError(401)], { kind: 'unauthorized' }, 1],
    ['its last retry', [step.httpError(500)], { kind: 'failed', permanent: false }, 2],
  ])('is stopped at %s, however often it would try', async (_, steps, ending, requests) => {
    const model = await scripted(steps);
    const agent = tiny({ prompts: [[{ model: 9 }, { wait: 1 }]] }, on(model.url));

    expect(await agent.run(turn('review', { capUsd: 1.5 * REPLY_USD }))).toMatchObject(ending);
    expect(model.requests).toHaveLength(requests);
  });

  it('gives up on an overload that breaks off every reply', async () => {
    const model = await scripted([step.httpError(529, { inStream: true })]);
    const agent = tiny({ prompts: Array(9).fill([{ model: 1 }]) }, { ...on(model.url), overloadWait: '1s' });

    expect(await agent.run(turn('review'))).toMatchObject({ kind: 'overloaded' });
    expect(model.requests.length).toBeLessThan(5);
  });

  it("does not pass a model's refusal off as a clean review", async () => {
    const agent = tiny({ prompts: [[{ model: 1 }, gives(CLEAN)]] }, on((await scripted([step.stop('refusal')])).url));

    expect(await agent.run(turn('review'))).toMatchObject({
      kind: 'failed',
      message: expect.stringContaining('refusal'),
    });
  });

  it('starts nothing without the key', async () => {
    const request = turn('review');

    expect(await tiny({}, on('http://127.0.0.1:1'), {}).run(request)).toMatchObject({ kind: 'unauthorized' });
    expect(request.pids).toEqual([]);
  });

  it.each([
    [{ baseUrl: 'https://example.com' }, 'model'],
    [{ model: 'house-1' }, 'api'],
    [{ model: 'gpt-5', provider: { kind: 'bedrock' } }, 'provider'],
  ])('refuses the options %j', (options, key) => {
    expect(AcpOptions.safeParse({ kind: 'acp', command: ['a'], ...options }).error?.issues).toMatchObject([
      { path: [key] },
    ]);
  });
});

describe('what is read in replies', () => {
  it.each([
    ['Fine.\n{"a":{"b":"}"}}', { words: 'Fine.\n', json: { a: { b: '}' } } }],
    ['Not {"a":1} but\n```json\n{ "a": 2, "b": null }\n```\n', { words: 'Not {"a":1} but\n', json: { a: 2 } }],
    ['The card says {"findings":[]}, which is wrong.', { words: 'The card says {"findings":[]}, which is wrong.' }],
  ])('splits %j', (message, parts) => {
    expect(splitOutput(message)).toEqual(parts);
  });

  it.each([
    [
      'openai',
      { response: { usage: { input_tokens: 10, output_tokens: 3, input_tokens_details: { cached_tokens: 4 } } } },
    ],
    [
      'openai',
      { choices: [], usage: { prompt_tokens: 10, completion_tokens: 3, prompt_tokens_details: { cached_tokens: 4 } } },
    ],
    [
      'google',
      {
        usageMetadata: {
          promptTokenCount: 10,
          candidatesTokenCount: 1,
          thoughtsTokenCount: 2,
          cachedContentTokenCount: 4,
        },
      },
    ],
  ] as const)('counts the tokens of %s', (api, event) => {
    expect(toldIn(api, event).tokens).toEqual({ input: 6, output: 3, cacheRead: 4, cacheWrite: 0 });
  });

  it('makes a streamed chat completion tell its tokens', () => {
    const { body } = askingForUsage({ path: '/chat/completions', headers: {}, body: Buffer.from('{"stream":true}') });

    expect(JSON.parse(body.toString())).toEqual({ stream: true, stream_options: { include_usage: true } });
  });
});
