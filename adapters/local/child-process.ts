// Calls to the small Node programs that a worker keeps beside it: the git launcher and each project's sandbox process.

import { type ChildProcess, fork } from 'node:child_process';
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import { type BirpcReturn, createBirpc } from 'birpc';
import { tail } from '../../domain/limits.ts';
import { attempt } from '../attempts.ts';

export interface Child<Functions extends object> {
  call: BirpcReturn<Functions>;
  alive(): boolean;
  /** Settles once it has ended, for whatever reason. */
  ended: Promise<void>;
  close(): Promise<void>;
}

/** `entry` is one of package.json's `imports`. The child holds this process open only while an answer is due. */
export function startChild<Functions extends object>(
  name: string,
  entry: string,
  options: { cwd: string; env: NodeJS.ProcessEnv },
): Child<Functions> {
  const child = fork(createRequire(import.meta.url).resolve(entry), {
    ...options,
    execArgv: [],
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    // So that Ctrl-C leaves it to a worker that is still clearing up.
    detached: true,
  });
  let [due, stderr, closing] = [0, '', false];
  function expect(more: number): void {
    due += more;
    for (const handle of [child, child.channel, child.stderr as Socket]) handle?.[due > 0 ? 'ref' : 'unref']();
  }
  child.stderr?.setEncoding('utf8').on('data', (text: string) => {
    stderr = tail(stderr + text, 1000);
  });
  const call = createBirpc<Functions>(
    {},
    {
      post: (message) => child.send(message),
      on: (receive) => void child.on('message', receive),
      // A fetch may take half an hour, and has a timeout of its own.
      timeout: -1,
      async onRequest(_request, send) {
        expect(1);
        await send().finally(() => expect(-1));
      },
    },
  );
  const ended = new Promise((resolve) => child.once('exit', resolve).on('error', resolve)).then(() => {
    killGroup(child);
    call.$close(new Error(`${name} has stopped. ${stderr}`.trim()));
  });
  return {
    call,
    ended,
    alive: () => !call.$closed && !closing,
    close() {
      closing = true;
      expect(1);
      if (!call.$closed) killGroup(child);
      return ended;
    },
  };
}

/** The child's end. A parent that has gone meanwhile needs no answer. */
export function serveParent(functions: object): void {
  createBirpc(functions, {
    post: (message) => process.send?.(message, () => {}),
    on: (receive) => void process.on('message', receive),
  });
}

/** Kills a program that was started detached, with all that stayed in its process group. */
export function killGroup(child: ChildProcess): void {
  const { pid } = child;
  // It throws when the group is empty already.
  if (pid !== undefined) attempt(() => process.kill(-pid, 'SIGKILL'));
}
