import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { finished } from 'node:stream/promises';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../domain/faults.ts';
import { tail } from '../../../domain/limits.ts';
import { type Cell, cellIn, launch, type Sandbox } from '../../../domain/ports/sandbox.ts';
import type { Shell, ShellCommand, ShellEnding, ShellResult } from '../../../domain/ports/shell.ts';
import { openStdio, type Stdio } from './stdio.ts';

/** How long output is still read after the exit, when something left running holds the pipes open. */
const LAST_WORDS = 100;
/** A timer set for longer fires at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

/** A timeout or an abort ends the command's whole group. */
export function createShell(sandbox?: Sandbox): Shell {
  return {
    async run(command) {
      const { cwd, writes = true, read, ports, services, serves, group, log } = command;
      const env = { ...command.env, ...group.marker };
      const container = command.image && { image: command.image, adopt: group.adopt };
      const cell = await cellIn(sandbox, { cwd, writes, env, read, ports, services, serves, container });
      const result = await run(command, cell).catch(async (error) => {
        await cell.close();
        throw error;
      });
      const refusals = (await cell.close()).map((line) => `\n${line}\n`).join('');
      if (refusals) log(refusals);
      const ending = result.kind === 'exited' ? programEnding(cell, result) : result;
      return { ...ending, stdout: result.stdout, tail: tail(result.tail + refusals) };
    },
  };
}

function programEnding(cell: Cell, launcher: { code: number; tail: string }): ShellEnding {
  const code = cell.exitCode ? cell.exitCode(launcher.code) : launcher.code;
  if (code === null) throw new Error(`The container did not start: ${tail(launcher.tail.trim(), 1000)}`);
  return judgeCode(code);
}

async function run(command: ShellCommand, cell: Cell): Promise<ShellResult> {
  const stdio = await openStdio(command.stdin ?? '', { outlivesUs: Boolean(command.shutdown) });
  const output = { tail: '', stdout: '' };
  const streams = [stdio.stdout, stdio.stderr];
  const drained = Promise.allSettled(streams.map((stream) => finished(stream)));
  stdio.stdout.on('data', (text: string) => {
    output.stdout = tail(output.stdout + text);
  });
  for (const stream of streams) {
    stream.on('data', (text: string) => {
      output.tail = tail(output.tail + text);
      command.log(text);
    });
  }

  try {
    const ending = await endingOf(start(command, cell, stdio), command);
    // After a stall the timer comes first, so give the pipes one more turn.
    await Promise.race([drained, sleep(LAST_WORDS).then(() => nextTurn())]);
    return { ...ending, ...output };
  } finally {
    // Keep reading, or a service that was left running would die of SIGPIPE at its next line.
    for (const stream of streams) stream.removeAllListeners('data').resume().unref();
  }
}

function start({ command, cwd, group, signal }: ShellCommand, cell: Cell, stdio: Stdio): ChildProcess {
  try {
    signal.throwIfAborted();
    const child = spawn(...launch(cell, ['/bin/sh', '-c', command]), {
      cwd,
      env: cell.env,
      stdio: stdio.descriptors,
      detached: true,
    });
    if (child.pid !== undefined) group.started(child.pid);
    return child;
  } finally {
    stdio.handOver();
  }
}

async function endingOf(child: ChildProcess, command: ShellCommand): Promise<ShellEnding> {
  const { cwd, group, signal, timeout, overLimit = signal } = command;
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), Math.min(timeout, LONGEST_TIMER));
  try {
    await once(child, 'exit', { signal: AbortSignal.any([signal, late.signal, overLimit]) });
    return judgeExit(child);
  } catch (error) {
    if (!command.shutdown?.aborted) await group.end();
    signal.throwIfAborted();
    if (overLimit.aborted) return { kind: 'overLimit', text: overLimit.reason };
    if (late.signal.aborted) return { kind: 'timedOut' };
    throw new Error(`Could not start a shell in ${cwd}: ${messageOf(error)}. Check that the folder exists.`);
  } finally {
    clearTimeout(timer);
  }
}

/** A shell reports a child's death by signal as 128 plus its number, so both forms are read alike. */
function judgeExit({ exitCode, signalCode }: ChildProcess): ShellEnding {
  return judgeCode(signalCode ? 128 + constants.signals[signalCode] : Number(exitCode));
}

function judgeCode(code: number): ShellEnding {
  const signal = (['SIGKILL', 'SIGTERM'] as const).find((name) => code === 128 + constants.signals[name]);
  return signal ? { kind: 'killed', signal } : { kind: 'exited', code };
}
