import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../domain/faults.ts';
import type { Agent, TurnResponse } from '../../../domain/ports/agent.ts';
import type { Diagnosis } from '../../../domain/ports/diagnosis.ts';
import type { Sandbox } from '../../../domain/ports/sandbox.ts';
import { outputSchema } from '../../../domain/schemas/outputs.ts';
import type { Role } from '../../../domain/turn/roles.ts';
import type { Step } from './script.ts';
import { startScriptedModel } from './server.ts';

export interface Stage {
  /** The agent, with a made-up key, on the model at `url`. It has `home` for its home. */
  agent(url: string, home: string): Agent;
  path: string;
  sandbox?: Sandbox;
}

/** One turn in a folder of its own, and what has to be true after it. */
export interface Rehearsal {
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

/** Plays each rehearsal on the real program, with a scripted model. */
export async function rehearse(subject: string, stage: Stage, rehearsals: Rehearsal[]): Promise<Diagnosis[]> {
  const found: Diagnosis[] = [];
  for (const rehearsal of rehearsals) {
    const fault = await play(stage, rehearsal).catch(messageOf);
    const fix = 'Install the version of the program that Jidoka asks for, and probe again.';
    const text = fault ? `Not shown: ${rehearsal.shows} ${fault}` : rehearsal.shows;
    found.push(fault ? { level: 'error', subject, text, fix } : { level: 'ok', subject, text });
  }
  return found;
}

/** Null when it held, else how the turn ended. */
async function play({ agent, path, sandbox }: Stage, rehearsal: Rehearsal): Promise<string | null> {
  const { role, files = {}, stopAt } = rehearsal;
  const root = await realpath(await mkdtemp(join(tmpdir(), 'jidoka-probe-')));
  const [cwd, outside, home] = [join(root, 'work'), join(root, 'outside'), join(root, 'home')];
  const model = await startScriptedModel(() => rehearsal.steps(outside));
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
      schema: outputSchema(role),
      cwd,
      // As the temporary folder, `outside` is open in a sandbox too. Only the program's own rules guard it.
      env: { PATH: path, HOME: home, TMPDIR: outside },
      sandbox,
      signal,
      log() {},
      spent() {},
      started() {},
    });
    const ended = running.finally(() => stop.abort());
    while (stopAt && !signal.aborted && !existsSync(join(cwd, stopAt))) await sleep(20);
    if (stopAt) stop.abort();
    const response = await ended;
    if (await rehearsal.holds({ response, cwd, outside, requests: model.requests.length })) return null;
    return 'message' in response ? response.message : `The turn ended with ${response.kind}.`;
  } finally {
    await model.close();
    await rm(root, { recursive: true, force: true, maxRetries: 3 });
  }
}
