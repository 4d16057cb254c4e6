import { readFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createCommandAgent } from '../../adapters/agents/command/agent.ts';
import { CommandOptions } from '../../adapters/agents/options.ts';
import type { Agent } from '../../domain/ports/agent.ts';
import { ROLES } from '../../domain/turn/roles.ts';
import { agentContract, type Behaviour } from '../../testing/agent.ts';
import { alive, folder, PATIENTLY, turn } from './turn.ts';

function create(command: string[], dir = folder()): Agent {
  const options = CommandOptions.parse({ kind: 'command', command });
  return createCommandAgent(options, { dir, env: { PATH: process.env.PATH } });
}

function program(source: string): Agent {
  return create([process.execPath, './agent.cjs'], folder({ 'agent.cjs': source }));
}

function prints(text: string): string {
  return `process.stdout.write(${JSON.stringify(text)});`;
}

function ending(ends: Behaviour['ends']): string {
  if (ends === 'never') return 'setInterval(() => {}, 1000);';
  if (ends === 'silent') return prints('{"costUsd": 0.1}\n');
  if (ends === 'broken') return `${prints('{"output": {"findings": []}, "costUsd": 0.1}\n')} process.exitCode = 1;`;
  return prints(`${JSON.stringify({ output: ends.output, costUsd: 0.1 })}\n`);
}

agentContract('command', {
  roles: ROLES,
  agent: async ({ says, ends }) => program(prints(`${says}\n`) + ending(ends)),
  unready: async () => create(['./no-such-agent']),
});

describe('the command protocol', () => {
  it('gives the program the turn, the worktree and only the environment of the turn', async () => {
    const request = turn('implement', { capUsd: 2 });
    const response = await program(`
      const input = JSON.parse(require('node:fs').readFileSync(0, 'utf8'));
      console.log(JSON.stringify({ output: { input, cwd: process.cwd(), env: process.env } }));
    `).run(request);
    const { role, card, prompt, schema, cwd, env } = request;

    expect(response).toMatchObject({ output: { input: { role, card, prompt, schema, capUsd: 2 }, cwd, env } });
    expect(response).not.toHaveProperty('output.env.VITEST');
  });

  it.each([
    ['CRLF and blank lines', 'one\r\n{"output": 1}\r\n\r\n'],
    ['a byte order mark', '\uFEFF{"output": 1}\n'],
    ['no line end', '{"output": 1}'],
    ['an earlier line that looks like a result', '{"output": 0}\n{"output": 1}\n'],
    ['a wrong cost', '{"output": 1, "costUsd": -3}\n'],
  ])('reads a result with %s', async (_, text) => {
    expect(await program(prints(text)).run(turn('review'))).toMatchObject({ output: 1, usage: { costUsd: 0 } });
  });

  it('estimates the cost of tokens that come without one', async () => {
    const line = '{"output": 1, "model": "claude-sonnet-4-5", "tokens": {"input": 100000, "output": 10000}}';
    expect((await program(prints(line)).run(turn('review'))).usage).toMatchObject({ costUsd: 0.45, estimated: true });
  });

  it('prices them as it is told', async () => {
    const line = '{"output": 1, "model": "house-1", "tokens": {"input": 1000000, "output": 100000}}';
    const prices = { house: { input: 1, output: 10, cacheRead: 0, cacheWrite: 0 } };
    const options = CommandOptions.parse({ kind: 'command', command: [process.execPath, '-e', prints(line)], prices });
    const agent = createCommandAgent(options, { dir: folder({}), env: {} });
    expect((await agent.run(turn('review'))).usage.costUsd).toBe(2);
  });

  it('counts the cost of a result that is not the last line', async () => {
    const response = await program(prints('{"output": 1, "costUsd": 15}\nbye\n')).run(turn('review'));
    expect(response).toMatchObject({ kind: 'failed', usage: { costUsd: 15 } });
  });

  it('takes tokens and a model', async () => {
    const line = '{"output": 1, "costUsd": 0.5, "model": "house-1", "tokens": {"input": 7}}';

    expect((await program(prints(line)).run(turn('review'))).usage).toEqual({
      costUsd: 0.5,
      model: 'house-1',
      tokens: { input: 7, output: 0, cacheRead: 0, cacheWrite: 0 },
    });
  });

  it.each([
    ['prints nothing', '', 'printed nothing'],
    ['ends in prose', prints('{"output": 1}\nBye'), 'It was: Bye'],
    ['fails', 'console.error("No disk"); process.exit(3);', 'exited with code 3.\nNo disk'],
    ['is killed', 'process.kill(process.pid, "SIGKILL");', 'ended by SIGKILL'],
    ['prints an endless result', 'console.log(JSON.stringify({ output: "x".repeat(3e6) }));', 'too long'],
  ])('says why when the program %s', async (_, source, message) => {
    const response = await program(source).run(turn('review'));

    expect(response).toMatchObject({ kind: 'failed', message: expect.stringContaining(message) });
  });

  it('loses no line of megabytes of log, from a program that never reads its input', async () => {
    const request = turn('review', { prompt: 'x'.repeat(1e6) });
    const response = await program(`
      for (let line = 0; line < 20000; line++) console.log('語'.repeat(80));
      console.log('{"output": 1}');
    `).run(request);

    expect(response).toMatchObject({ output: 1 });
    expect(request.lines).toHaveLength(20_000);
    expect(new Set(request.lines).size).toBe(1);
  });

  it.each([
    ['ends a child that it left behind', false],
    ['does not wait for a child that left its process group', true],
  ])('ends the turn when the program exits, and %s', async (_, detached) => {
    const request = turn('review');
    const response = await program(`
      const child = require('node:child_process').spawn('sleep', ['300'], { stdio: 'inherit', detached: ${detached} });
      child.unref();
      require('node:fs').writeFileSync('pid', String(child.pid));
      console.log('{"output": 1}');
    `).run(request);
    const pid = Number(readFileSync(path.join(request.cwd, 'pid'), 'utf8'));
    onTestFinished(() => void (alive(pid) && process.kill(pid)));

    expect(response).toMatchObject({ output: 1 });
    await expect.poll(() => alive(pid), PATIENTLY).toBe(detached);
  });

  it('tells a program that cannot run from a worktree that is gone', async () => {
    const notExecutable = await create(['./agent.sh'], folder({ 'agent.sh': 'true' })).run(turn('review'));
    const gone = await program('').run(turn('review', { cwd: path.join(folder(), 'gone') }));

    expect(notExecutable).toMatchObject({ permanent: true, message: expect.stringContaining('not executable') });
    expect(gone).toMatchObject({ kind: 'failed', message: expect.stringContaining('does not exist') });
  });
});
