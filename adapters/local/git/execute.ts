import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { tail } from '../../../domain/limits.ts';
import { type Child, startChild } from '../child-process.ts';

export interface Execution {
  args: string[];
  options: { cwd: string; env: NodeJS.ProcessEnv; detached: boolean; timeout?: number };
  input?: string;
  /** Stop reading after this many bytes. */
  limit: number;
}

export interface Output {
  code: number;
  stdout: string;
  stderr: string;
  whole: boolean;
}

export type Execute = (execution: Execution) => Promise<Output>;

/** Not execa, which adds 15 MB to a process of 39 MB: the launcher is quick because it is small. */
export const execute: Execute = async ({ args, options, input, limit }) => {
  const child = spawn('git', args, options);
  const chunks: Buffer[] = [];
  let size = 0;
  let stderr = '';
  child.stdout.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    size += chunk.length;
    if (size > limit) child.stdout.destroy();
  });
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = tail(stderr + text, 4000);
  });
  child.stdin.on('error', () => {}).end(input);
  const [code] = await once(child, 'close').catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'ENOENT'
      ? new Error(`Could not run git in ${options.cwd}. Install git 2.38 or later.`)
      : error;
  });
  return {
    code,
    stderr,
    whole: size <= limit,
    stdout: new TextDecoder().decode(Buffer.concat(chunks, Math.min(size, limit))),
  };
};

let launcher: Child<{ execute: Execute }> | undefined;

/**
 * Starting a program blocks a process for longer the more memory it has, and a card runs git some sixty times. So a
 * worker has a small process do it.
 */
export const throughLauncher: Execute = (execution) => {
  if (!launcher?.alive()) launcher = startChild('The process that starts git', '#git-launcher', { cwd: '/', env: {} });
  return launcher.call.execute(execution);
};
