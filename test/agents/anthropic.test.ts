import { symlinkSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createAnthropicAgent } from '../../adapters/agents/anthropic/agent.ts';
import { AnthropicOptions } from '../../adapters/agents/options.ts';
import { step } from '../../adapters/agents/scripted-model/script.ts';
import type { Agent } from '../../domain/ports/agent.ts';
import { READING_ROLES, WRITING_ROLES } from '../../domain/turn/roles.ts';
import { modelAgentContract } from './model-agents.ts';
import { CLEAN, folder, KEY, REPLY_USD, scripted, turn } from './turn.ts';

const look = step.tool('glob', { pattern: '*' });

function create(baseUrl: string, options = {}, env: Record<string, string> = { ANTHROPIC_API_KEY: KEY }): Agent {
  const parsed = AnthropicOptions.parse({ kind: 'anthropic', baseUrl, retries: 0, ...options });
  return createAnthropicAgent(parsed, { dir: folder(), env });
}

modelAgentContract('anthropic', { roles: READING_ROLES, create, look });

describe('anthropic in a worktree', () => {
  it.each(WRITING_ROLES)('refuses the %s role for good', async (role) => {
    const model = await scripted([]);

    expect(await create(model.url).run(turn(role))).toMatchObject({ kind: 'failed', permanent: true });
    expect(model.requests).toEqual([]);
  });

  it('reads, lists and searches, and estimates its cost', async () => {
    const model = await scripted([
      step.tool('read', { file_path: 'src/cart.ts' }),
      step.tool('glob', { pattern: '**/*.ts' }),
      step.tool('grep', { pattern: 'total' }),
      step.output(CLEAN),
    ]);
    const request = turn('review', { cwd: folder({ 'src/cart.ts': 'const total = 3;\n' }) });
    const { usage } = await create(model.url).run(request);

    expect(model.requests.at(-1)?.toolResults).toEqual([
      { isError: false, text: expect.stringContaining('const total = 3;') },
      { isError: false, text: expect.stringContaining('cart.ts') },
      { isError: false, text: expect.stringMatching(/cart\.ts.*const total/s) },
    ]);
    expect(request.lines).toEqual(['read src/cart.ts', 'glob **/*.ts', 'grep total']);
    expect(usage).toMatchObject({ costUsd: 4 * REPLY_USD, estimated: true });
  });

  it('sees nothing outside it, by a path or by a symlink', async () => {
    const outside = folder({ 'private.txt': 'not for the model' });
    const cwd = folder();
    symlinkSync(outside, path.join(cwd, 'folder-link'));
    symlinkSync(path.relative(cwd, path.join(outside, 'private.txt')), path.join(cwd, 'file-link'));
    const files = [
      `${outside}/private.txt`,
      `${path.relative(cwd, outside)}/private.txt`,
      'folder-link/private.txt',
      'file-link',
    ];
    const model = await scripted([
      ...files.map((file_path) => step.tool('read', { file_path })),
      ...['.', outside, 'folder-link', 'file-link'].map((where) =>
        step.tool('grep', { pattern: 'model', path: where }),
      ),
      ...['**/*.txt', 'folder-link/*', `${outside}/*`, `${path.relative(cwd, outside)}/*`].map((pattern) =>
        step.tool('glob', { pattern }),
      ),
      step.output(CLEAN),
    ]);
    await create(model.url).run(turn('review', { cwd }));
    const results = model.requests.at(-1)?.toolResults.map(({ text }) => text) ?? [];

    expect(results).toHaveLength(12);
    expect(results.join()).not.toContain('not for the model');
    expect(results.slice(-4).join()).not.toContain('private.txt');
  });

  it('tells the model of a tool that it lacks or an input that is wrong, and goes on', async () => {
    const model = await scripted([step.tool('bash', { command: 'ls' }), step.tool('read', {}), step.output(CLEAN)]);

    expect(await create(model.url).run(turn('review'))).toMatchObject({ kind: 'output' });
    expect(model.requests.at(-1)?.tools.map(({ name }) => name)).toEqual(['read', 'glob', 'grep']);
    expect(model.requests.at(-1)?.toolResults).toMatchObject([{ isError: true }, { isError: true }]);
  });

  it.each([
    ['maxRounds', [look, look, step.output(CLEAN)]],
    ['maxTokens', [step.say(JSON.stringify(CLEAN)), step.stop('max_tokens')]],
  ])('names %s when it runs into it', async (option, steps) => {
    const response = await create((await scripted(steps)).url, { maxRounds: 2 }).run(turn('review'));

    expect(response).toMatchObject({ kind: 'failed', message: expect.stringContaining(option) });
  });

  it('takes no credential from the process', async () => {
    vi.stubEnv('ANTHROPIC_AUTH_TOKEN', 'dummy-token');
    onTestFinished(() => void vi.unstubAllEnvs());
    const model = await scripted([step.output(CLEAN)]);
    expect(await create(model.url).run(turn('review'))).toMatchObject({ kind: 'output', output: CLEAN });

    expect(model.requests[0]?.headers.authorization).toBe(`Bearer ${KEY}`);
    expect(JSON.stringify(model.requests[0]?.headers)).not.toContain('dummy-token');
  });
});
