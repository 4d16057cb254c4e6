import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import type { Usage } from '../domain/budget/usage.ts';
import type { Agent, TurnRequest } from '../domain/ports/agent.ts';
import { OUTPUTS, outputSchema } from '../domain/schemas/outputs.ts';
import { stepLines } from '../domain/turn/agent-steps.ts';
import type { Role } from '../domain/turn/roles.ts';

/** The agent says a line, which costs something, and then ends as told. */
export interface Behaviour {
  says: string;
  ends: { output: unknown } | 'silent' | 'broken' | 'never';
}

export interface AgentDriver {
  roles: readonly Role[];
  agent(behaviour: Behaviour): Promise<Agent>;
  /** An agent that lacks what it needs, such as its credential or its program. */
  unready(): Promise<Agent>;
}

const says = 'Looking at the 買い物 cart.';

const SAMPLES: [Role, unknown][] = [
  [
    'draft',
    {
      outcome: 'It greets in 日本語 🎉',
      acceptance: [{ text: 'It says "hello"', check: 'test -f `pwd`/$GREETING' }, { text: 'It is kind' }],
      scope: { in: ['src/**'], out: [] },
      questions: [],
    },
  ],
  ['readiness', { ready: false, problem: 'There is no src.' }],
  ['review', { findings: [{ severity: 'major', file: 'a.ts', line: 3, text: 'One\ntwo' }] }],
  ['implement', { status: 'done', summary: 'Greets.', files: ['a.ts'] }],
  ['fix', { status: 'needs_input', question: 'Which language?' }],
];

export function agentContract(name: string, driver: AgentDriver): void {
  describe(`${name} as an agent`, () => {
    it.each(SAMPLES.filter(([role]) => driver.roles.includes(role)))(
      'gives the output of %s unchanged, with its log and its cost',
      async (role, output) => {
        const request = turn(role);
        const response = await (await driver.agent({ says, ends: { output } })).run(request);

        expect(response).toEqual({ kind: 'output', output: OUTPUTS[role].parse(output), usage: expect.anything() });
        expect(request.lines).toContain(says);
        expect(response.usage.costUsd).toBeGreaterThan(0);
        expect(request.spends.at(-1)).toEqual(response.usage);
        expect(request.pids.filter(alive)).toEqual([]);
      },
    );

    it.each(['silent', 'broken'] as const)('fails a review that ends %s, and keeps its cost', async (ends) => {
      const response = await (await driver.agent({ says, ends })).run(turn('review'));

      expect(response).toMatchObject({ kind: 'failed', message: expect.stringMatching(/\w/) });
      expect(response).not.toMatchObject({ permanent: true });
      expect(response.usage.costUsd).toBeGreaterThan(0);
    });

    it('logs while it runs, and stops on abort with what it had spent', async () => {
      const request = turn('review');
      const running = (await driver.agent({ says, ends: 'never' })).run(request);
      await expect.poll(() => request.lines, PATIENTLY).toContain(says);
      request.abort();
      const response = await running;

      expect(response).toMatchObject({ kind: 'failed', message: 'The turn was stopped.' });
      expect(response.usage.costUsd).toBe(request.spends.at(-1)?.costUsd ?? 0);
      expect(request.pids.filter(alive)).toEqual([]);
    });

    it('starts nothing when it is stopped already', async () => {
      const request = turn('review', { signal: AbortSignal.abort() });
      const response = await (await driver.agent({ says, ends: 'never' })).run(request);

      expect(response).toMatchObject({ kind: 'failed', usage: { costUsd: 0 } });
      expect([...request.pids, ...request.lines]).toEqual([]);
    });

    it('passes its diagnosis when it is ready', async () => {
      const agent = await driver.agent({ says, ends: 'never' });

      expect(await agent.diagnose?.()).toMatchObject([{ level: 'ok' }]);
    });

    it('says so when it is not ready, in a way that is not tried again', async () => {
      const agent = await driver.unready();
      const response = await agent.run(turn('review'));

      expect(response.kind === 'unauthorized' || (response.kind === 'failed' && response.permanent)).toBe(true);
      expect(response.usage.costUsd).toBe(0);
      expect(await agent.diagnose?.()).toMatchObject([{ level: 'error' }]);
    });
  });
}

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
    attachments: [],
    schema: outputSchema(role),
    cwd: folder(),
    env: { PATH: process.env.PATH ?? '', HOME: folder() },
    signal: controller.signal,
    lines: [],
    spends: [],
    pids: [],
    log: (line) => made.lines.push(line),
    step: (step) => made.lines.push(...stepLines(step)),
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
