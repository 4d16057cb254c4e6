import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import {
  type Options,
  type Query,
  query,
  type SDKUserMessage,
  type SpawnOptions,
} from '@anthropic-ai/claude-agent-sdk';
import { tail } from '../../../domain/limits.ts';
import { type Cell, cellIn, launch as inCell, type Sandbox } from '../../../domain/ports/sandbox.ts';
import { killGroup } from '../command/process-group.ts';
import type { Credential } from './credential.ts';
import { programFolders } from './package.ts';

export interface Launch {
  /** Without one, the program only answers questions about itself. */
  prompt?: string;
  credential: Credential;
  options: Options;
  started?(pid: number): void;
  /** The whole program goes inside, and so do its tools and the repository's hooks. `port` is its model's. */
  walls?: { sandbox: Sandbox; writes: boolean; port: number; log(line: string): void };
}

export interface Program {
  session: Query;
  /** The end of what it wrote to standard error. */
  stderr(): string;
  kill(): void;
}

const SWITCHES = {
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  DISABLE_TELEMETRY: '1',
  DISABLE_ERROR_REPORTING: '1',
  DISABLE_AUTOUPDATER: '1',
  // Notes kept between turns would carry the implementer's words to the reviewer.
  CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
  CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
};

/** Runs Claude Code for as long as `use` takes. When this returns, the program has exited. */
export async function withProgram<T>(launch: Launch, use: (program: Program) => Promise<T>): Promise<T> {
  // With a key, nothing of the user's own Claude Code is needed, so none of it is read or changed.
  const temporary = launch.options.env?.TMPDIR ?? tmpdir();
  const home = launch.credential.kind === 'key' ? await mkdtemp(path.join(temporary, 'jidoka-claude-')) : undefined;
  const { walls } = launch;
  const given = Object.entries(launch.options.env ?? {}).flatMap(([name, value]) =>
    value === undefined ? [] : [[name, value]],
  );
  const env = {
    ...Object.fromEntries(given),
    ...(walls && { CLAUDE_CODE_TMPDIR: temporary }),
    ...SWITCHES,
    ...launch.credential.env,
    ...(home && { CLAUDE_CONFIG_DIR: home }),
  };
  let cell: Cell | undefined;
  let child: ChildProcess | undefined;
  let exited: Promise<unknown> | undefined;
  let session: Query | undefined;
  let stderr = '';
  const kill = (): void => child && killGroup(child);

  const spawnIn = (place: Cell, { command, args, cwd, env }: SpawnOptions): ChildProcessWithoutNullStreams => {
    const spawned = spawn(...inCell(place, [command, ...args]), { cwd, env, detached: true });
    child = spawned;
    exited = new Promise((resolve) => spawned.once('exit', resolve).once('error', resolve));
    spawned.stderr.setEncoding('utf8').on('data', (text: string) => {
      stderr = tail(stderr + text, 2000);
    });
    if (spawned.pid) launch.started?.(spawned.pid);
    return spawned;
  };

  try {
    const { cwd = temporary } = launch.options;
    const needs = { writes: walls?.writes ?? false, read: programFolders(), ports: walls && [walls.port] };
    cell = await cellIn(walls?.sandbox, { cwd, env, ...needs });
    const spawnClaudeCodeProcess = spawnIn.bind(null, cell);
    session = query({
      prompt: heldOpen(launch.prompt),
      options: { ...launch.options, env: cell.env, persistSession: false, spawnClaudeCodeProcess },
    });
    return await use({ session, stderr: () => stderr.trim(), kill });
  } finally {
    session?.close();
    kill();
    await exited;
    for (const refusal of (await cell?.close()) ?? []) walls?.log(refusal);
    if (home) await rm(home, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** The program takes an interrupt only while its input is open. */
async function* heldOpen(prompt: string | undefined): AsyncGenerator<SDKUserMessage> {
  if (prompt !== undefined)
    yield { type: 'user', message: { role: 'user', content: prompt }, parent_tool_use_id: null };
  await new Promise(() => {});
}
