import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { onTestFinished } from 'vitest';
import type { Usage } from '../domain/budget/usage.ts';
import type { TurnRequest } from '../domain/ports/agent.ts';
import { outputSchema } from '../domain/schemas/outputs.ts';
import type { Role } from '../domain/turn/roles.ts';

/** A new folder with these files, removed after the test. */
export function folder(files: Record<string, string> = {}): string {
  const root = realpathSync(mkdtempSync(path.join(tmpdir(), 'jidoka-agent-')));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  for (const [file, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(root, file)), { recursive: true });
    writeFileSync(path.join(root, file), content);
  }
  return root;
}

/** A request that remembers what the agent reports. */
export interface Turn extends TurnRequest {
  lines: string[];
  spends: Usage[];
  pids: number[];
  abort(): void;
}

export function turn(role: Role, more: Partial<TurnRequest> = {}): Turn {
  const controller = new AbortController();
  onTestFinished(() => controller.abort());
  const made: Turn = {
    role,
    card: { key: 'A-1', title: 'Greet', body: 'Say hello.' },
    prompt: `# Role: ${role}\n\nSay hello.`,
    schema: outputSchema(role),
    cwd: folder(),
    env: { PATH: process.env.PATH ?? '', HOME: folder() },
    signal: controller.signal,
    lines: [],
    spends: [],
    pids: [],
    log: (line) => made.lines.push(line),
    spent: (usage) => made.spends.push(usage),
    started: (pid) => made.pids.push(pid),
    abort: () => controller.abort(),
    ...more,
  };
  return made;
}

/** An orphan that has ended still takes signals until it is reaped, which in a container may be never. */
export function alive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

export const PATIENTLY = { timeout: 60_000, interval: 20 };
