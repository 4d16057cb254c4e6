// Starting a program blocks a process for longer the more memory it has, and a card runs git some sixty times. So a
// worker has a small process do it.
import { fork } from 'node:child_process';
import { createRequire } from 'node:module';
import type { Execute, Output } from './execute.ts';

type Answer = { output: Output } | { error: string };

let running: Execute | undefined;

export const throughLauncher: Execute = (execution) => {
  running ??= start();
  return running(execution);
};

function start(): Execute {
  const main = createRequire(import.meta.url).resolve('#git-launcher');
  // Detached, so that Ctrl-C leaves it to a worker that is still clearing up.
  const child = fork(main, {
    cwd: '/',
    env: {},
    execArgv: [],
    serialization: 'advanced',
    stdio: 'ignore',
    detached: true,
  });
  const waiting = new Map<number, (answer: Answer) => void>();
  let count = 0;

  function settle(id: number, answer: Answer): void {
    waiting.get(id)?.(answer);
    waiting.delete(id);
    if (waiting.size === 0) child.channel?.unref();
  }
  function lost(): void {
    if (running === send) running = undefined;
    for (const id of waiting.keys()) settle(id, { error: 'The process that starts git has ended.' });
  }
  const send: Execute = async (execution) => {
    const answer = await new Promise<Answer>((resolve) => {
      waiting.set(++count, resolve);
      child.channel?.ref();
      child.send({ id: count, execution });
    });
    if ('error' in answer) throw new Error(answer.error);
    return answer.output;
  };

  child.on('message', (answer: Answer & { id: number }) => settle(answer.id, answer));
  child.on('error', lost).on('disconnect', lost).unref();
  return send;
}
