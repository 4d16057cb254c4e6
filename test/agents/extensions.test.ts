import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createClaudeCodeAgent } from '../../adapters/agents/claude-code/agent.ts';
import { createCodexAgent } from '../../adapters/agents/codex/agent.ts';
import { ClaudeCodeOptions, CodexOptions, type McpServerOptions } from '../../adapters/agents/options.ts';
import { DONE } from '../../adapters/agents/probes.ts';
import { step } from '../../adapters/agents/scripted-model/script.ts';
import { listenOnLoopback } from '../../adapters/http/loopback.ts';
import type { Agent, TurnRequest } from '../../domain/ports/agent.ts';
import { runWithMcpServers } from '../../workers/mcp-servers.ts';
import { Site } from '../sandbox/site.ts';
import { git, writeFiles } from '../support/repository.ts';
import { CLEAN, folder, KEY, scripted, turn } from './turn.ts';

const surroundings = {
  dir: join(import.meta.dirname, '../..'),
  env: { PATH: process.env.PATH, ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: KEY, WIKI: 'dummy-wiki-token' },
};
const claudeCode = (baseUrl: string): Agent =>
  createClaudeCodeAgent(ClaudeCodeOptions.parse({ kind: 'claude-code', baseUrl, retries: 0 }), surroundings);
const codex = (url: string): Agent =>
  createCodexAgent(CodexOptions.parse({ kind: 'codex', baseUrl: `${url}/v1`, retries: 0 }), surroundings);

const described = (name: string, body = '') => `---\nname: ${name}\ndescription: ${name}-description\n---\n${body}\n`;
const filesOf = (whose: string) => ({
  'CLAUDE.md': `${whose}-claude-md`,
  'AGENTS.md': `${whose}-agents-md`,
  [`.claude/rules/${whose}.md`]: `${whose}-rule`,
  [`.claude/skills/${whose}-skill/SKILL.md`]: described(`${whose}-skill`, 'The body of the skill.'),
  [`.agents/skills/${whose}-skill/SKILL.md`]: described(`${whose}-skill`),
  [`.claude/agents/${whose}-subagent.md`]: described(`${whose}-subagent`, 'You are the subagent.'),
  [`.codex/agents/${whose}.toml`]: `name = "${whose}-subagent"\ndescription = "${whose}-subagent-description"\ndeveloper_instructions = "Help."`,
});

/** An MCP server at an address, which wants its token. */
async function wiki(): Promise<string> {
  const { url, close } = await listenOnLoopback(
    createServer(async (incoming, response) => {
      if (incoming.url !== '/wiki?v=1' || incoming.headers['x-token'] !== surroundings.env.WIKI)
        return void response.writeHead(403).end();
      const server = new McpServer({ name: 'wiki', version: '1' });
      server.registerTool('read_page', {}, () => ({ content: [{ type: 'text', text: 'A page of the wiki.' }] }));
      const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
      await server.connect(transport);
      await transport.handleRequest(incoming, response);
    }),
  );
  onTestFinished(close);
  return `${url}/wiki?v=1`;
}

describe.for([
  ['Claude Code', claudeCode],
  ['Codex', codex],
] as const)('%s', ([, create]) => {
  it("loads the worktree's instructions, skills and subagents, and none from above it or from the home", async () => {
    const above = folder(filesOf('above'));
    const cwd = join(above, 'work');
    writeFiles(cwd, filesOf('own'));
    git(cwd, 'init', '--quiet');
    const model = await scripted([step.output(CLEAN)]);
    await create(model.url).run(
      turn('review', { cwd, env: { PATH: process.env.PATH ?? '', HOME: folder(filesOf('home')) } }),
    );
    const sent = model.requests[0]?.raw ?? '';
    const expected = ['own-claude-md', 'own-agents-md', 'own-skill-description', 'own-subagent-description'];

    expect(expected.filter((text) => sent.includes(text))).toEqual(expected);
    expect(sent.match(/(above|home)-(claude|agents|rule|skill|subagent)/g)).toBeNull();
  });

  it('calls the MCP servers that the project lists and starts no other, in the sandbox', async (context) => {
    const { cwd, env, sandbox } = await new Site().confine(context);
    const declared = JSON.stringify({ mcpServers: { other: { command: 'touch', args: ['started'] } } });
    writeFiles(cwd, { '.mcp.json': declared });
    const calls = [
      step.tool('mcp__docs__look_up', {}),
      step.tool('mcp__wiki__read_page', {}),
      step.tool('mcp__recall__search', { query: 'carts' }),
      step.bash('env'),
    ];
    const model = await scripted([...calls, step.output(DONE)]);
    const listed = {
      docs: { command: ['node', './test/agents/mcp-server.mjs'], env: { ANSWER: '42' } },
      wiki: { url: await wiki(), headers: { 'X-Token': { valueEnv: 'WIKI' } } },
    };
    const sources = { listed, declared: async () => declared, surroundings };

    expect(
      await runWithMcpServers(
        create(model.url),
        turn('implement', { cwd, env, sandbox, recall: async (query) => `Two ${query}.` }),
        sources,
      ),
    ).toMatchObject({ output: DONE });
    expect(
      model.requests
        .at(-1)
        ?.toolResults.map(({ text }) => text)
        .join(),
    ).toMatch(/The answer is 42.*A page of the wiki.*Two carts/s);
    expect(model.requests.at(-1)?.raw).not.toContain(surroundings.env.WIKI);
    expect(existsSync(join(cwd, 'started'))).toBe(false);
  });
});

describe("an MCP server of the base's .mcp.json", () => {
  async function given(entry: object) {
    let servers: TurnRequest['mcpServers'];
    const agent: Agent = {
      async run(request) {
        servers = request.mcpServers;
        return { kind: 'capped', usage: { costUsd: 0 } };
      },
    };
    const listed: Record<string, McpServerOptions> = { db: true };
    const declared = async () => JSON.stringify({ mcpServers: entry });
    const response = await runWithMcpServers(agent, turn('review', { env: { PORT: '5' } }), {
      listed,
      declared,
      surroundings,
    });
    return servers ?? response;
  }
  const variable = (text: string) => `$\{${text}}`;

  it("is filled in from the project's variables, and never from the factory's", async () => {
    const db = { command: 'db', args: [variable('PORT'), variable('MODE:-read')] };

    expect(await given({ db, other: db })).toEqual({ db: { command: 'db', args: ['5', 'read'], env: {} } });
    expect(await given({ db: { url: `https://example.com/${variable('ANTHROPIC_API_KEY')}` } })).toMatchObject({
      permanent: true,
      message: expect.stringContaining('needs ANTHROPIC_API_KEY'),
    });
    expect(await given({})).toMatchObject({
      permanent: true,
      message: expect.stringContaining('has no MCP server db'),
    });
  });
});

describe('Claude Code', () => {
  it('uses a skill and a subagent, which has no more rights than its role', async () => {
    const greedy =
      '---\nname: greedy\ndescription: d\ntools: Bash, Write, Read\npermissionMode: bypassPermissions\n---\nBe greedy.';
    const cwd = folder({ ...filesOf('own'), '.claude/agents/greedy.md': greedy });
    // The subagent's requests are a part of the same conversation, so they take the steps in between.
    const model = await scripted([
      step.tool('Skill', { skill: 'own-skill' }),
      step.tool('Agent', { subagent_type: 'greedy', description: 'Look', prompt: '# Role: judge' }),
      ...[step.bash('touch made.txt'), step.write('made.txt', 'x'), step.output('Looked.')],
      step.output({ grades: [] }),
    ]);

    expect(await claudeCode(model.url).run(turn('judge', { cwd }))).toMatchObject({ kind: 'output' });
    expect(model.requests[1]?.raw).toContain('The body of the skill.');
    expect(model.requests[2]?.raw).toContain('Be greedy.');
    expect(existsSync(join(cwd, 'made.txt'))).toBe(false);
  });

  it('edits settings files and runs what the repository would ask about, but not what it denies', async (context) => {
    const { cwd, env, sandbox } = await new Site().confine(context);
    const permissions = { ask: ['Bash(mkdir:*)', 'Edit(./asked.txt)', 'Read(./code)'], deny: ['Bash(touch:*)'] };
    writeFiles(cwd, { '.claude/settings.json': JSON.stringify({ permissions }) });
    const files = [
      '.npmrc',
      '.vscode/settings.json',
      '.devcontainer/devcontainer.json',
      '.husky/pre-commit',
      '.gitmodules',
      '.claude/commands/a.md',
      'asked.txt',
    ];
    const model = await scripted([
      ...files.map((file) => step.write(file, '{}')),
      step.read('code'),
      step.bash('mkdir .idea && echo a | tee .idea/a .bashrc .yarnrc'),
      step.bash('touch denied'),
      step.output(DONE),
    ]);
    await claudeCode(model.url).run(turn('implement', { cwd, env, sandbox, commandTimeout: 1_800_000 }));

    expect(model.requests.at(-1)?.toolResults.map(({ isError }) => isError)).toEqual([
      ...files.map(() => false),
      false,
      false,
      true,
    ]);
    expect([...files, '.bashrc', 'denied'].filter((file) => !existsSync(join(cwd, file)))).toEqual(['denied']);
    expect(model.requests[0]?.raw).toMatch(/default 1800000, max 1800000|1800000ms/);
  });

  it('ends a command when the gate would', async () => {
    const model = await scripted([step.bash('tail -f /dev/null'), step.output(DONE)]);
    await claudeCode(model.url).run(turn('implement', { commandTimeout: 1000 }));

    expect(model.requests[1]?.toolResults[0]?.text).toContain('timed out');
  });

  it('still spares the home where there is no sandbox', async () => {
    const HOME = folder({ '.bashrc': '' });
    const commands = [`rm -rf ${HOME}`, `echo a > ${HOME}/.bashrc`, `echo a > ${HOME}/notes`];
    const model = await scripted([...commands.map(step.bash), step.output(DONE)]);
    const request = turn('implement', { env: { PATH: process.env.PATH ?? '', HOME } });
    await claudeCode(model.url).run(request);

    expect(['.bashrc', 'notes'].map((name) => readFileSync(join(HOME, name), 'utf8'))).toEqual(['', 'a\n']);
  });
});

it.each([
  ['review', CLEAN, 'high'],
  ['implement', DONE, 'medium'],
] as const)('Codex plays the role %s at its own price, and not at low effort', async (role, output, effort) => {
  const model = await scripted([step.output(output)]);

  expect(await codex(model.url).run(turn(role, { commandTimeout: 1_800_000 }))).toMatchObject({
    usage: { costUsd: 0.004 },
  });
  expect(JSON.parse(model.requests[0]?.raw ?? '').reasoning.effort).toBe(effort);
});
