import { fork } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { tail } from '../../../domain/limits.ts';
import { killGroup } from '../../agents/command/process-group.ts';
import type { Answer, Order } from './process-main.ts';

/** Our end of a sandbox process. It holds this process open only while an answer is due. */
export interface SandboxProcess {
  ask(order: Order): Promise<string[]>;
  alive(): boolean;
  close(): Promise<void>;
}

export function startSandboxProcess(env: Record<string, string | undefined>): SandboxProcess {
  // Short, because it holds sockets.
  const dir = mkdtempSync(join(realpathSync(tmpdir()), 'jidoka-'));
  const child = fork(createRequire(import.meta.url).resolve('#sandbox-process'), [dir], {
    cwd: dir,
    env: { ...env, HOME: dir, TMPDIR: dir },
    execArgv: [],
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    detached: true,
  });
  const waiting = new Map<number, (answer: Answer) => void>();
  let lastId = 0;
  let stderr = '';
  let closing = false;
  let fault: string | null = null;

  function holdOpen(held: boolean): void {
    for (const handle of [child, child.channel, child.stderr as Socket]) handle?.[held ? 'ref' : 'unref']();
  }

  child.stderr?.setEncoding('utf8').on('data', (text: string) => {
    stderr = tail(stderr + text, 1000);
  });
  child.on('message', (answer: Answer) => waiting.get(answer.id)?.(answer));
  const gone = new Promise((resolve) => child.once('exit', resolve).on('error', resolve)).then(() => {
    killGroup(child);
    rmSync(dir, { recursive: true, force: true });
    fault = `The sandbox's proxy has stopped. ${stderr}`.trim();
    for (const [id, settle] of waiting) settle({ id, error: fault });
  });

  return {
    alive: () => fault === null && !closing,

    async ask(order) {
      if (fault) throw new Error(fault);
      const id = ++lastId;
      holdOpen(true);
      const answer = await new Promise<Answer>((resolve) => {
        waiting.set(id, resolve);
        child.send({ id, order });
      });
      waiting.delete(id);
      holdOpen(waiting.size > 0);
      if ('error' in answer) throw new Error(answer.error);
      return answer.lines;
    },

    async close() {
      closing = true;
      holdOpen(true);
      if (fault === null) killGroup(child);
      await gone;
    },
  };
}
