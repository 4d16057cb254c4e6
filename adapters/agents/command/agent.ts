import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { setImmediate as nextLoop } from 'node:timers/promises';
import type { Prices } from '../../../domain/budget/prices.ts';
import { NO_USAGE } from '../../../domain/budget/usage.ts';
import { messageOf } from '../../../domain/faults.ts';
import { clip, LIMITS, tail } from '../../../domain/limits.ts';
import type { Diagnosis, Surroundings } from '../../../domain/ports/adapter.ts';
import type { Agent, TurnEnding, TurnRequest, TurnResponse } from '../../../domain/ports/agent.ts';
import { type Cell, cellIn, launch } from '../../../domain/ports/sandbox.ts';
import { explores, writes } from '../../../domain/turn/roles.ts';
import { ok } from '../../diagnosis.ts';
import { killGroup } from '../../local/child-process.ts';
import { commandLine } from '../command-line.ts';
import { failed, obstacleTo, STOPPED, unpaid } from '../endings.ts';
import type { CommandOptions } from '../options.ts';
import { readLines } from '../read-lines.ts';
import { type LastLine, readLastLine } from './output.ts';

/** Well over the limit on an output, so that the cost beside an output that is too long is still read. */
const LONGEST_LINE = 8 * LIMITS.output;
const STDERR_TAIL = 2000;
const PROTOCOL = 'Its last line of standard output must be JSON such as {"output": {...}, "costUsd": 0.12}.';

interface Printed {
  /** The last line of standard output that is not blank. */
  last?: { text: string; whole: boolean };
  /** The last line that may have been meant as the result. */
  result?: string;
  stderr: string;
}

export function createCommandAgent(options: CommandOptions, surroundings: Surroundings): Agent {
  const command = commandLine(options.command, surroundings);

  return {
    async run(request: TurnRequest): Promise<TurnResponse> {
      // The cap is the program's to keep: it may cost nothing.
      const obstacle = obstacleTo({ ...request, capUsd: undefined }) ?? (await command.obstacle(request));
      if (obstacle) return unpaid(obstacle);
      const { cwd, env, sandbox } = request;
      const cell = await cellIn(sandbox, {
        cwd,
        env,
        writes: writes(request.role) || explores(request.role),
        read: command.files(),
      });
      try {
        return await runIn(cell, command.words, request, options.prices);
      } finally {
        for (const refusal of await cell.close()) request.log(refusal);
      }
    },

    async diagnose(): Promise<Diagnosis[]> {
      const subject = 'command agent';
      return [command.problem(subject) ?? ok(subject, `Runs ${command.find()}.`)];
    },
  };
}

async function runIn(cell: Cell, words: string[], request: TurnRequest, prices?: Prices): Promise<TurnResponse> {
  let child: ChildProcessWithoutNullStreams;
  try {
    child = spawn(...launch(cell, words), { cwd: request.cwd, env: cell.env, detached: true });
    await once(child, 'spawn');
  } catch (error) {
    return { ...failed(`The agent's program ${words[0]} did not start: ${messageOf(error)}`), usage: NO_USAGE };
  }
  const printed = await converse(child, request);
  const report = printed.last?.whole ? readLastLine(printed.last.text, request.log, prices) : null;
  // What it prints after its result fails the turn, which has been paid for all the same.
  const { result, last } = printed;
  const usage = (result && result !== last?.text ? readLastLine(result, request.log, prices) : report)?.usage;
  if (usage) request.spent(usage);
  // A program that had finished a moment before the stop is not paid for twice.
  const stopped = request.signal.aborted && child.exitCode !== 0;
  const ending = stopped ? STOPPED : endingOf(child, printed, report);
  return { ...ending, usage: usage ?? NO_USAGE };
}

/**
 * Gives the program its input and logs what it prints, until it exits. execa would wait for the pipes to close, which a
 * background child can put off for ever, and would hold a line of any length.
 */
async function converse(child: ChildProcessWithoutNullStreams, request: TurnRequest): Promise<Printed> {
  const { role, card, prompt, schema, capUsd, signal } = request;
  const printed: Printed = { stderr: '' };
  const exited = once(child, 'exit');
  const stop = (): void => killGroup(child);
  signal.addEventListener('abort', stop);
  if (signal.aborted) stop();
  if (child.pid) request.started(child.pid);

  // A line that may be the result is logged only once another line follows it.
  let held: string | undefined;
  const flushStdout = readLines(child.stdout, LONGEST_LINE, (text, whole) => {
    if (!text.trim()) return;
    if (held) request.log(held);
    held = whole && /^\s*\{.*"(output|costUsd|tokens)"/s.test(text) ? text : undefined;
    if (!held) request.log(text);
    printed.last = { text, whole };
    printed.result = held ?? printed.result;
  });
  const flushStderr = readLines(child.stderr, LONGEST_LINE, (text) => {
    if (!text.trim()) return;
    request.log(text);
    printed.stderr = tail(`${printed.stderr}\n${text}`, STDERR_TAIL);
  });

  // The program need not read its input.
  child.stdin.on('error', () => {});
  const attachments = request.attachments.map((file) => file.path);
  child.stdin.end(`${JSON.stringify({ role, card, prompt, schema, capUsd, attachments })}\n`);

  await exited;
  signal.removeEventListener('abort', stop);
  stop();
  // A background child may hold the pipes open for ever. All that the program wrote is in them by now, and one whole
  // pass of the event loop reads it.
  await nextLoop();
  await nextLoop();
  for (const pipe of child.stdio) pipe?.destroy();
  flushStdout();
  flushStderr();
  return printed;
}

function endingOf(child: ChildProcessWithoutNullStreams, printed: Printed, report: LastLine | null): TurnEnding {
  const { last } = printed;
  const fail = (cause: string): TurnEnding => failed(`The agent's program ${cause}`, printed.stderr);
  if (child.signalCode) return fail(`was ended by ${child.signalCode}.`);
  if (child.exitCode !== 0) return fail(`exited with code ${child.exitCode}.`);
  if (!last) return fail(`printed nothing. ${PROTOCOL}`);
  if (!last.whole)
    return fail(`ended with a line that is too long. The limit on an output is ${LIMITS.output / 1024} KB.`);
  if (report?.output === undefined) return fail(`gave no output. ${PROTOCOL} It was: ${clip(last.text, 200)}`);
  return { kind: 'output', output: report.output };
}
