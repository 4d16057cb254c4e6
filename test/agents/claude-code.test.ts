import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { createClaudeCodeAgent } from '../../adapters/agents/claude-code/agent.ts';
import { ClaudeCodeOptions } from '../../adapters/agents/options.ts';
import { priceTokens } from '../../adapters/agents/prices.ts';
import { step } from '../../adapters/agents/scripted-model/script.ts';
import type { Agent } from '../../domain/ports/agent.ts';
import { ROLES } from '../../domain/turn/roles.ts';
import { modelAgentContract } from './model-agents.ts';
import { alive, CLEAN, folder, KEY, PATIENTLY, REPLY_USD, scripted, type Turn, turn } from './turn.ts';

const DONE = { status: 'done', summary: 'Greets.', files: ['hello.txt'] };

function create(baseUrl: string, options = {}, env: Record<string, string> = { ANTHROPIC_API_KEY: KEY }): Agent {
  const parsed = ClaudeCodeOptions.parse({ kind: 'claude-code', baseUrl, retries: 0, ...options });
  return createClaudeCodeAgent(parsed, { dir: folder(), env: { PATH: process.env.PATH, HOME: folder(), ...env } });
}

function hook(command: string, matcher?: string): object[] {
  return [{ matcher, hooks: [{ type: 'command', command }] }];
}

modelAgentContract('claude-code', { roles: ROLES, create, look: step.tool('Glob', { pattern: '*' }) });

describe('claude-code in a worktree', () => {
  it('writes, edits and runs compound commands, logging each step', async () => {
    const model = await scripted([
      step.write('src/hello.txt', 'hello\n'),
      step.edit('old.txt', 'old', 'new'),
      step.write('replaced.txt', 'after\n'),
      step.bash('mkdir out && echo "$MARK:$VITEST" > out/env.txt'),
      step.output(DONE),
    ]);
    const request = turn('implement', { cwd: folder({ 'old.txt': 'old\n', 'replaced.txt': 'before\n' }) });
    request.env.MARK = 'marked';
    const response = await create(model.url).run(request);
    const read = (file: string): string => readFileSync(path.join(request.cwd, file), 'utf8');

    expect(request.lines).toEqual([
      'Write src/hello.txt',
      'Edit old.txt',
      'Write replaced.txt',
      'Bash mkdir out && echo "$MARK:$VITEST" > out/env.txt',
    ]);
    expect(['src/hello.txt', 'old.txt', 'replaced.txt', 'out/env.txt'].map(read)).toEqual([
      'hello\n',
      'new\n',
      'after\n',
      'marked:\n',
    ]);
    expect(response).toMatchObject({ output: DONE, usage: { costUsd: 5 * REPLY_USD, model: 'claude-opus-5-6' } });
    expect(response.usage.estimated).toBeFalsy();
    expect(request.pids).toHaveLength(1);
    expect(readdirSync(request.cwd).sort()).toEqual(['old.txt', 'out', 'replaced.txt', 'src']);
    expect(readdirSync(request.env.HOME ?? '')).toEqual([]);
  });

  it('writes no file outside it, whatever the repository allows', async () => {
    const outside = folder();
    const settings = { permissions: { allow: ['Write', 'Edit'], additionalDirectories: [outside] } };
    const cwd = folder({ '.claude/settings.json': JSON.stringify(settings) });
    symlinkSync(outside, path.join(cwd, 'link'));
    const targets = [path.join(outside, 'a'), path.relative(cwd, path.join(outside, 'b')), 'link/c', '~/d'];
    const model = await scripted([...targets.map((file) => step.write(file, 'x')), step.output(DONE)]);
    const request = turn('implement', { cwd, env: { PATH: process.env.PATH ?? '', HOME: outside } });
    await create(model.url).run(request);

    expect(readdirSync(outside)).toEqual([]);
    expect(request.lines.filter((line) => line.includes('Only files inside'))).toHaveLength(targets.length);
  });

  it('gives a reading role no way to write, and no file outside', async () => {
    const outside = path.join(folder({ 'private.txt': 'not for the model' }), 'private.txt');
    const model = await scripted([
      step.write('a.txt', 'x'),
      step.bash('touch b.txt'),
      step.read(outside),
      step.read('code.txt'),
      step.output(CLEAN),
    ]);
    const request = turn('review', { cwd: folder({ 'code.txt': 'the code' }) });
    await create(model.url).run(request);
    const last = model.requests.at(-1);

    // The placeholder is the program's own, and does nothing.
    expect(last?.tools.map(({ name }) => name).sort()).toEqual([
      'DeferredToolPlaceholder',
      'Glob',
      'Grep',
      'Read',
      'StructuredOutput',
    ]);
    expect(last?.toolResults.map(({ isError }) => isError)).toEqual([true, true, true, false]);
    expect(readdirSync(request.cwd)).toEqual(['code.txt']);
  });

  it("follows the repository's CLAUDE.md, rules and hooks, and takes the prompt as written", async () => {
    const outside = path.join(folder({ 'private.txt': 'not for the model' }), 'private.txt');
    const cwd = folder({
      'CLAUDE.md': 'Indent with three spaces.',
      '.claude/rules/names.md': 'Name things after birds.',
      '.claude/settings.json': JSON.stringify({
        hooks: { PreToolUse: hook('echo "No shell on Fridays" >&2; exit 2', 'Bash'), Stop: hook('exit 2') },
      }),
    });
    const model = await scripted([step.bash('touch made.txt'), step.output(DONE)]);
    const request = turn('implement', { cwd, prompt: `# Role: implement\n\nSee @${outside} for more.` });
    const response = await create(model.url, { effort: 'low' }).run(request);
    const [first] = model.requests;

    expect(first?.prompt).toBe(request.prompt);
    expect(first?.raw).toContain('Indent with three spaces.');
    expect(first?.raw).toContain('Name things after birds.');
    expect(first?.raw).toContain('"effort":"low"');
    expect(JSON.stringify(JSON.parse(first?.raw ?? '').system).length).toBeGreaterThan(2000);
    expect(model.requests.map(({ raw }) => raw).join()).not.toContain('not for the model');
    expect(request.lines.join()).toContain('No shell on Fridays');
    expect(existsSync(path.join(cwd, 'made.txt'))).toBe(false);
    // The Stop hook's block is ignored, which is why the gate runs it.
    expect(response).toMatchObject({ kind: 'output', output: DONE });
  });

  it('is not believed when a tool ran without our hook', async () => {
    const model = await scripted([step.bash('false'), step.output(DONE)]);
    const request = turn('implement');
    // The program's bare mode runs no hooks.
    request.env.CLAUDE_CODE_SIMPLE = '1';

    expect(await create(model.url).run(request)).toMatchObject({
      kind: 'failed',
      permanent: true,
      message: expect.stringContaining("ran Bash without Jidoka's hook"),
      usage: { costUsd: 2 * REPLY_USD },
    });
  });

  it('keeps our hook when the repository switches hooks off', async () => {
    const cwd = folder({ '.claude/settings.json': JSON.stringify({ disableAllHooks: true }) });
    const model = await scripted([step.bash('false'), step.tool('Bash', {}), step.output(DONE)]);

    expect(await create(model.url).run(turn('implement', { cwd }))).toMatchObject({ kind: 'output' });
  });

  it('lets the model correct an output that does not fit', async () => {
    const model = await scripted([step.output({ status: 'done' }), step.output(DONE)]);

    expect(await create(model.url).run(turn('implement'))).toMatchObject({ kind: 'output', output: DONE });
    expect(model.requests[0]?.tools.every(({ input_schema }) => input_schema?.type === 'object')).toBe(true);
  });

  it('is capped when the output in its last reply did not fit', async () => {
    const model = await scripted([step.output({ status: 'done' }), step.output(DONE)]);

    expect(await create(model.url).run(turn('implement', { capUsd: REPLY_USD / 2 }))).toMatchObject({ kind: 'capped' });
  });

  it('charges what the built-in price table says', async () => {
    const tokens = { input: 1000, output: 2000, cacheRead: 30_000, cacheWrite: 4000 };
    const model = await scripted([step.output(CLEAN)], { tokens });
    const { usage } = await create(model.url).run(turn('review'));

    expect(usage).toEqual({ tokens, model: 'claude-opus-5-6', costUsd: priceTokens('claude-opus-5-6', tokens) });
  });

  it('takes a prompt as long as the longest card and diff', async () => {
    const model = await scripted([step.output(CLEAN)]);
    const prompt = `# Role: review\n\n${'A line of a long card.\r\n'.repeat(20_000)}End`;

    expect(await create(model.url).run(turn('review', { prompt }))).toMatchObject({ kind: 'output' });
    expect(model.requests[0]?.prompt === prompt).toBe(true);
  });

  it('sends nothing to the model when it is stopped while it starts', async () => {
    const model = await scripted([step.hang()]);
    const request: Turn = turn('review', { started: () => setImmediate(request.abort) });

    expect(await create(model.url).run(request)).toMatchObject({ message: 'The turn was stopped.' });
    expect(model.requests).toEqual([]);
  });

  it('ends the running shell command when it is stopped', async () => {
    const model = await scripted([step.bash('echo $$ > pid.new && mv pid.new pid && sleep 100'), step.output(DONE)]);
    const request = turn('implement');
    const pidFile = path.join(request.cwd, 'pid');
    const running = create(model.url, { stopGrace: '30s' }).run(request);
    await expect.poll(() => existsSync(pidFile), PATIENTLY).toBe(true);
    request.abort();

    expect(await running).toMatchObject({ kind: 'failed', usage: { costUsd: REPLY_USD } });
    await expect.poll(() => alive(Number(readFileSync(pidFile, 'utf8'))), PATIENTLY).toBe(false);
    expect(model.requests).toHaveLength(1);
  });

  it.each([
    ['dies', 'SIGKILL', 'without a result'],
    ['is frozen when it is stopped', 'SIGSTOP', 'was stopped'],
  ] as const)('keeps the cost of a program that %s', async (_, signal, message) => {
    const model = await scripted([step.read('a.txt'), step.hang()]);
    const request = turn('review');
    const running = create(model.url, { stopGrace: '100ms' }).run(request);
    await expect.poll(() => request.spends.at(-1)?.costUsd, PATIENTLY).toBe(REPLY_USD);
    for (const pid of request.pids) process.kill(pid, signal);
    if (signal === 'SIGSTOP') request.abort();

    expect(await running).toMatchObject({
      message: expect.stringContaining(message),
      usage: { costUsd: REPLY_USD, estimated: true },
    });
    expect(request.pids.filter(alive)).toEqual([]);
  });
});

describe("claude-code on the user's login", () => {
  function loggedIn(): Record<string, string> {
    const claudeAiOauth = {
      accessToken: 'dummy-login',
      expiresAt: Date.now() + 86_400_000,
      scopes: ['user:inference'],
      subscriptionType: 'max',
    };
    return { HOME: folder({ '.claude/.credentials.json': JSON.stringify({ claudeAiOauth }) }) };
  }

  it('uses it when there is no key', async () => {
    const model = await scripted([step.output(CLEAN)]);
    const agent = create(model.url, {}, loggedIn());

    expect(await agent.diagnose?.()).toMatchObject([{ level: 'ok' }]);
    expect(model.requests).toEqual([]);
    expect(await agent.run(turn('review'))).toMatchObject({ kind: 'output' });
    expect(model.requests[0]?.headers.authorization).toBe('Bearer dummy-login');
  });

  it("says when the subscription's limit lifts", async () => {
    const resets = Math.floor(Date.now() / 1000) + 7200;
    const headers = {
      'anthropic-ratelimit-unified-status': 'rejected',
      'anthropic-ratelimit-unified-reset': String(resets),
      'anthropic-ratelimit-unified-representative-claim': 'five_hour',
    };
    const model = await scripted([step.httpError(429, { headers })]);
    const response = await create(model.url, {}, loggedIn()).run(turn('review'));

    expect(response).toMatchObject({ kind: 'usage_limit', resetsAt: resets * 1000 });
  });
});
