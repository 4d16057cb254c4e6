import { execFile } from 'node:child_process';
import { closeSync, constants, openSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

export interface Stdio {
  /** The child's ends, for `spawn`. */
  descriptors: number[];
  stdout: Socket;
  stderr: Socket;
  /** Closes our copies of the child's ends, so that its exit ends the streams. */
  handOver(): void;
}

/** Real pipes and a real file. Node's own "pipes" are sockets, on which `echo oops > /dev/stderr` fails on Linux. */
export async function openStdio(input: string): Promise<Stdio> {
  const dir = await mkdtemp(join(tmpdir(), 'jidoka-stdio-'));
  try {
    await Promise.all([promisify(execFile)('mkfifo', ['out', 'err'], { cwd: dir }), writeFile(join(dir, 'in'), input)]);
    const reader = (name: string) =>
      new Socket({ fd: openSync(join(dir, name), constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
    // Readers first: opening a pipe to write waits for one.
    const [stdout, stderr] = [reader('out').setEncoding('utf8'), reader('err').setEncoding('utf8')];
    const descriptors = [
      openSync(join(dir, 'in'), 'r'),
      openSync(join(dir, 'out'), 'w'),
      openSync(join(dir, 'err'), 'w'),
    ];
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
