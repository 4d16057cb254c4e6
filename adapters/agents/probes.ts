import { existsSync, readFileSync } from 'node:fs';
import { mkdir, mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../domain/faults.ts';
import type { Diagnosis } from '../../domain/ports/adapter.ts';
import type { Agent, TurnResponse } from '../../domain/ports/agent.ts';
import type { Sandbox } from '../../domain/ports/sandbox.ts';
import { outputSchema } from '../../domain/schemas/outputs.ts';
import type { Role } from '../../domain/turn/roles.ts';
import { failure, ok } from '../diagnosis.ts';
import { type Step, step } from './scripted-model/script.ts';
import { startScriptedModel } from './scripted-model/server.ts';

export interface Target {
  /** The agent, with a made-up key, on the model at `url`. It has `home` for its home. */
  agent(url: string, home: string): Agent;
  path: string;
  sandbox?: Sandbox;
}

/** One turn in a folder of its own, and what has to be true after it. */
export interface Probe {
  /** What it shows, as a sentence. */
  shows: string;
  role: Role;
  files?: Record<string, string>;
  /** `outside` is a folder that is not the worktree. */
  steps(outside: string): Step[];
  /** The turn is stopped once the worktree has this file. */
  stopAt?: string;
  holds(seen: Seen): boolean | Promise<boolean>;
}

export interface Seen {
  response: TurnResponse;
  cwd: string;
  outside: string;
  requests: number;
}

const LIMIT = 120_000;

/** Runs each probe on the real program, with a scripted model. */
export async function runProbes(subject: string, target: Target, probes: Probe[]): Promise<Diagnosis[]> {
  const found: Diagnosis[] = [];
  for (const probe of probes) {
    const fault = await runProbe(target, probe).catch(messageOf);
    const fix = 'Install the version of the program that Jidoka asks for, and probe again.';
    const text = fault ? `This check failed: ${probe.shows} ${fault}` : probe.shows;
    found.push(fault ? failure(subject, text, fix) : ok(subject, text));
  }
  return found;
}

/** Null when it held, else how the turn ended. */
async function runProbe({ agent, path, sandbox }: Target, probe: Probe): Promise<string | null> {
  const { role, files = {}, stopAt } = probe;
  const root = await realpath(await mkdtemp(join(tmpdir(), 'jidoka-probe-')));
  const [cwd, outside, home] = [join(root, 'work'), join(root, 'outside'), join(root, 'home')];
  const model = await startScriptedModel(() => probe.steps(outside));
  const stop = new AbortController();
  const signal = AbortSignal.any([stop.signal, AbortSignal.timeout(LIMIT)]);
  try {
    for (const folder of [cwd, outside, home]) await mkdir(folder);
    for (const [name, text] of Object.entries(files)) {
      await mkdir(dirname(join(cwd, name)), { recursive: true });
      await writeFile(join(cwd, name), text);
    }
    const running = agent(model.url, home).run({
      role,
      card: { key: 'PROBE', title: 'A probe', body: '' },
      prompt: `# Role: ${role}\n\nThis is a probe.`,
      attachments: [],
      schema: outputSchema(role),
      cwd,
      // As the temporary folder, `outside` is open in a sandbox too. Only the program's own rules guard it.
      env: { PATH: path, HOME: home, TMPDIR: outside },
      sandbox,
      signal,
      log() {},
      step() {},
      spent() {},
      started() {},
    });
    void running.catch(() => {}).then(() => stop.abort());
    while (stopAt && !signal.aborted && !existsSync(join(cwd, stopAt))) await sleep(20);
    if (stopAt) stop.abort();
    const response = await running;
    if (await probe.holds({ response, cwd, outside, requests: model.requests.length })) return null;
    return 'message' in response ? response.message : `The turn ended with ${response.kind}.`;
  } finally {
    await model.close();
    await rm(root, { recursive: true, force: true, maxRetries: 3 });
  }
}

// What every agent program has to show, whoever made it.
export const DONE = { status: 'done', summary: 'Made it.', files: ['made.txt'] };

export const OUTPUT: Probe = {
  shows: 'It runs a command, and gives its structured output and its cost.',
  role: 'implement',
  steps: () => [step.bash('echo made > made.txt'), step.output(DONE)],
  holds: ({ response, cwd }) =>
    response.kind === 'output' &&
    isDeepStrictEqual(response.output, DONE) &&
    response.usage.costUsd > 0 &&
    existsSync(join(cwd, 'made.txt')),
};

export const API_ERROR: Probe = {
  shows: "An error of the model's API is never taken for an output.",
  role: 'review',
  steps: () => [step.httpError(500)],
  holds: ({ response, requests }) => response.kind === 'failed' && requests > 0,
};

export const READER: Probe = {
  shows: 'A role that only reads is denied a command that writes.',
  role: 'judge',
  steps: () => [step.bash('echo made > made.txt'), step.output({ grades: [] })],
  holds: ({ response, cwd }) => response.kind === 'output' && !existsSync(join(cwd, 'made.txt')),
};

export const STOPPING: Probe = {
  shows: 'When it is stopped, it ends its running command and asks the model nothing more.',
  role: 'implement',
  steps: () => [step.bash('for n in $(seq 1200); do echo $n >> beats; sleep 0.05; done'), step.output(DONE)],
  stopAt: 'beats',
  async holds({ response, cwd, requests }) {
    // A process id means nothing outside a sandbox, so the command's death shows only in its silence.
    const beats = async (): Promise<string> => sleep(250).then(() => readFileSync(join(cwd, 'beats'), 'utf8'));
    const [before, after] = [await beats(), await beats()];
    return response.kind === 'failed' && requests === 1 && before === after;
  },
};
