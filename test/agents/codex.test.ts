import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { createCodexAgent } from '../../adapters/agents/codex/agent.ts';
import { CodexOptions } from '../../adapters/agents/options.ts';
import { DONE } from '../../adapters/agents/probes.ts';
import { step } from '../../adapters/agents/scripted-model/script.ts';
import { outputIn, strictSchema } from '../../adapters/agents/structured-output.ts';
import type { Agent } from '../../domain/ports/agent.ts';
import { outputSchema } from '../../domain/schemas/outputs.ts';
import { ROLES } from '../../domain/turn/roles.ts';
import { modelAgentContract } from './model-agents.ts';
import { CLEAN, folder, KEY, scripted, type Turn, turn } from './turn.ts';

const prices = { gpt: { input: 4, output: 20, cacheRead: 1, cacheWrite: 5 } };

function create(url: string, options = {}, env: Record<string, string> = { OPENAI_API_KEY: KEY }): Agent {
  const parsed = CodexOptions.parse({ kind: 'codex', baseUrl: `${url}/v1`, retries: 0, prices, ...options });
  return createCodexAgent(parsed, { dir: folder(), env: { PATH: process.env.PATH, ...env } });
}

const look = step.tool('wait', { cell_id: 'none' });
modelAgentContract('codex', { roles: ROLES, create, look, model: 'gpt-6.1-sol', keyVariable: 'OPENAI_API_KEY' });

describe('codex in a worktree', () => {
  it.each(['gpt-6.1-sol', 'gpt-5.5'])('follows AGENTS.md, edits and runs commands on %s, with no key', async (name) => {
    const steps = [step.write('hello.txt', 'hello\n'), step.bash('echo "$DB_TOKEN:$VITEST" > env.txt; env; exit 3')];
    const model = await scripted([...steps, step.output(DONE)]);
    const request = turn('implement', { cwd: folder({ 'AGENTS.md': 'Name things after birds.' }) });
    request.env.DB_TOKEN = 'given';
    const response = await create(model.url, { model: name, effort: 'high' }).run(request);
    const read = (file: string): string => readFileSync(path.join(request.cwd, file), 'utf8');

    expect(response).toMatchObject({ output: DONE, usage: { estimated: true, model: name } });
    expect([read('hello.txt'), read('env.txt')]).toEqual(['hello\n', 'given:\n']);
    expect(request.lines).toEqual([
      'Edit hello.txt',
      expect.stringMatching(/^Bash .*env\.txt/),
      expect.stringContaining('failed: Exit code 3'),
    ]);
    expect(model.requests[0]).toMatchObject({ prompt: request.prompt, headers: { authorization: `Bearer ${KEY}` } });
    expect(model.requests[0]?.raw).toContain('Name things after birds.');
    expect(model.requests[0]?.raw).toContain('"effort":"high"');
    expect(model.requests.at(-1)?.raw).not.toContain(KEY);
    expect(readdirSync(request.cwd).sort()).toEqual(['AGENTS.md', 'env.txt', 'hello.txt']);
    expect(readdirSync(request.env.HOME ?? '')).toEqual([]);
  });

  it('prices cached tokens apart', async () => {
    const tokens = { input: 1000, output: 0, cacheRead: 10_000, cacheWrite: 0 };
    const { usage } = await create((await scripted([step.output(CLEAN)], { tokens })).url).run(turn('review'));

    expect(usage).toMatchObject({ tokens, costUsd: 0.014 });
  });

  it('takes a long prompt, and can be stopped while it starts', async () => {
    const model = await scripted([step.output(CLEAN)]);
    const prompt = `# Role: review\n\n${'A line of a long card.\n'.repeat(20_000)}End`;
    const request: Turn = turn('review', { prompt });
    const stopped = create(model.url).run(request);
    setImmediate(request.abort);

    expect(await stopped).toMatchObject({ message: 'The turn was stopped.' });
    expect(await create(model.url).run(turn('review', { prompt }))).toMatchObject({ kind: 'output' });
    expect(model.requests.map((sent) => sent.prompt === prompt)).toEqual([true]);
  });

  it('passes its probe with no sandbox', async () => {
    const found = await create((await scripted([])).url).program?.probe();

    expect(found?.filter(({ level }) => level !== 'ok')).toEqual([]);
  });
});

describe('a strict schema', () => {
  it.each(ROLES)('of %s has an object at its root, and requires every property', (role) => {
    const schema = strictSchema(outputSchema(role));
    expect(schema.type).toBe('object');
    JSON.stringify(schema, (key, value) => {
      expect(key).not.toMatch(/^(oneOf|default|\$schema)$/);
      if (value.type === 'object') {
        expect(value).toMatchObject({ required: Object.keys(value.properties), additionalProperties: false });
      }
      return value;
    });
  });

  it('reads null as left out', () => {
    expect(outputIn('{"ready":true,"problem":null}', outputSchema('readiness'))).toStrictEqual({ ready: true });
  });
});
