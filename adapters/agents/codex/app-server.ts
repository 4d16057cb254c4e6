// The client's side of `codex app-server`: JSON-RPC, one message a line.

import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { PassThrough } from 'node:stream';
import * as z from 'zod';
import { tail } from '../../../domain/limits.ts';
import { attempt } from '../../attempts.ts';
import { readLines } from '../read-lines.ts';

/** A notification repeats the prompt with its images. */
const LONGEST_LINE = 64 * 2 ** 20;
const METHOD_NOT_FOUND = -32601;

const Message = z.object({
  id: z.union([z.number(), z.string()]).optional(),
  method: z.string().optional(),
  params: z.unknown().optional(),
  result: z.unknown().optional(),
  error: z.object({ message: z.string() }).optional(),
});

export interface Notification {
  method: string;
  params: unknown;
}

/** The server has answered a call with an error. */
export class CallRefused extends Error {}

export interface AppServer {
  /** Rejects with `CallRefused`, or with what the program last wrote when it has ended. */
  call(method: string, params: object): Promise<unknown>;
  notify(method: string): void;
  /** Rejects when the program has ended. */
  next(): Promise<Notification>;
}

export function connect(child: ChildProcessWithoutNullStreams): AppServer {
  const calls = new Map<unknown, { resolve(result: unknown): void; reject(error: Error): void }>();
  const notifications = new PassThrough({ objectMode: true });
  const unread = notifications[Symbol.asyncIterator]();
  const send = (message: object): void => void child.stdin.write(`${JSON.stringify(message)}\n`);
  let stderr = '';
  let ended: Error | null = null;

  child.stdin.on('error', () => {});
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = tail(stderr + text, 2000);
  });
  readLines(child.stdout, LONGEST_LINE, (line) => {
    const { id, method, params, result, error } = Message.safeParse(attempt(() => JSON.parse(line))).data ?? {};
    if (ended) return;
    if (method && id === undefined) notifications.write({ method, params });
    else if (method) send({ id, error: { code: METHOD_NOT_FOUND, message: 'Nobody is there to ask.' } });
    else if (error) calls.get(id)?.reject(new CallRefused(error.message));
    else calls.get(id)?.resolve(result);
  });
  function end(cause?: unknown): void {
    if (ended) return;
    ended = new Error(`Codex ended without a result.\n${cause instanceof Error ? cause.message : stderr}`.trim());
    for (const { reject } of calls.values()) reject(ended);
    notifications.end();
  }
  // What the program has started may hold its pipes open. One pass of the event loop reads what is in them.
  child.on('error', end).once('exit', () => setImmediate(() => setImmediate(end)));

  return {
    call: (method, params) =>
      new Promise((resolve, reject) => {
        if (ended) return reject(ended);
        calls.set(calls.size, { resolve, reject });
        send({ id: calls.size - 1, method, params });
      }),
    notify: (method) => send({ method }),
    async next() {
      const { done, value } = await unread.next();
      if (done) throw ended;
      return value;
    },
  };
}
