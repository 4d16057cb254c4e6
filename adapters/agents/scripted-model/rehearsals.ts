// What every agent program has to show, whoever made it.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Rehearsal } from './rehearsal.ts';
import { step } from './script.ts';

export const DONE = { status: 'done', summary: 'Made it.', files: ['made.txt'] };
export const CLEAN = { findings: [] };

export const OUTPUT: Rehearsal = {
  shows: 'It runs a command, and gives its structured output and its cost.',
  role: 'implement',
  steps: () => [step.bash('echo made > made.txt'), step.output(DONE)],
  holds: ({ response, cwd }) =>
    response.kind === 'output' &&
    isDeepStrictEqual(response.output, DONE) &&
    response.usage.costUsd > 0 &&
    existsSync(join(cwd, 'made.txt')),
};

export const API_ERROR: Rehearsal = {
  shows: "An error of the model's API is never taken for an output.",
  role: 'review',
  steps: () => [step.httpError(500)],
  holds: ({ response, requests }) => response.kind === 'failed' && requests > 0,
};

export const READER: Rehearsal = {
  shows: 'A role that only reads is denied a command that writes.',
  role: 'review',
  steps: () => [step.bash('echo made > made.txt'), step.output(CLEAN)],
  holds: ({ response, cwd }) => response.kind === 'output' && !existsSync(join(cwd, 'made.txt')),
};

export const STOPPING: Rehearsal = {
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
