import { execFile, spawn } from 'node:child_process';
import { closeSync, constants, openSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { finished } from 'node:stream/promises';
import { promisify } from 'node:util';
import type { ShellCommand } from '../../../domain/ports/shell.ts';

export interface Stdio {
  /** The child's ends, for `spawn`. */
  descriptors: number[];
  stdout: Socket;
  stderr: Socket;
  /** Closes our copies of the child's ends, so that its exit ends the streams. */
  handOver(): void;
}

/** Real pipes and a real file. Node's own "pipes" are sockets, on which `echo oops > /dev/stderr` fails on Linux. */
export async function openStdio(input: NonNullable<ShellCommand['stdin']>, { outlivesUs = false }): Promise<Stdio> {
  const dir = await mkdtemp(join(tmpdir(), 'jidoka-stdio-'));
  try {
    const isText = typeof input === 'string';
    const pipes = promisify(execFile)('mkfifo', ['out', 'err', ...(isText ? [] : ['in'])], { cwd: dir });
    await Promise.all([pipes, isText && writeFile(join(dir, 'in'), input)]);
    const held = isText ? null : openSync(join(dir, 'in'), 'r+');
    const reader = (name: string) =>
      new Socket({ fd: openSync(join(dir, name), constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
    // Readers first: opening a pipe to write waits for one.
    const [stdout, stderr] = [reader('out').setEncoding('utf8'), reader('err').setEncoding('utf8')];
    const descriptors = [
      openSync(join(dir, 'in'), 'r'),
      openSync(join(dir, 'out'), 'w'),
      openSync(join(dir, 'err'), 'w'),
    ];
    if (outlivesUs) drainAfterUs(dir, [stdout, stderr]);
    if (!isText && held !== null) {
      if (input.openUntil.aborted) closeSync(held);
      else input.openUntil.addEventListener('abort', () => closeSync(held));
    }
    return {
      descriptors,
      stdout,
      stderr,
      handOver() {
        for (const descriptor of descriptors) closeSync(descriptor);
      },
    };
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}

/** With no reader, a program dies of SIGPIPE at its next line. This process takes over once its input ends with ours. */
function drainAfterUs(dir: string, streams: Socket[]): void {
  const pipes = ['out', 'err'].map((name) => openSync(join(dir, name), 'r'));
  const drain = spawn('/bin/sh', ['-c', 'read -r _; cat <&3 & cat <&4'], {
    cwd: '/',
    env: { PATH: '/usr/bin:/bin' },
    stdio: ['pipe', 'ignore', 'ignore', ...pipes],
    detached: true,
  });
  for (const pipe of pipes) closeSync(pipe);
  // A shell that cannot start is reported for the command itself.
  drain.on('error', () => {}).unref();
  void Promise.allSettled(streams.map((stream) => finished(stream))).then(() => drain.stdin?.destroy());
}
