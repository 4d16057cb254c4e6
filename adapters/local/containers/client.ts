// Calls to the command line of Podman or Docker.
import { execa } from 'execa';
import { tail } from '../../../domain/limits.ts';

export interface Client {
  kind: 'podman' | 'docker';
  /** The whole path of its program, and the environment to start that with. */
  program: string;
  env: Record<string, string>;
  /** That of the factory whose containers it makes. */
  stateDir: string;
}

export interface EngineCall {
  signal?: AbortSignal;
  /** In milliseconds. By default a minute. */
  timeout?: number;
  /** Receives both streams as they come. */
  log?(text: string): void;
  started?(pid: number): void;
}

const MINUTE = 60_000;

/** Gives the standard output. Rejects with what the engine said. */
export async function callEngine({ program, env }: Client, args: string[], options: EngineCall = {}): Promise<string> {
  const { signal, timeout = MINUTE, log, started } = options;
  const settings = { env, extendEnv: false, cwd: '/', stdin: 'ignore', reject: false, timeout } as const;
  const child = execa(program, args, { ...settings, cancelSignal: signal });
  if (child.pid) started?.(child.pid);
  for (const stream of log ? [child.stdout, child.stderr] : []) stream.on('data', (chunk) => log?.(String(chunk)));
  const { failed, timedOut, stdout, stderr, shortMessage } = await child;
  signal?.throwIfAborted();
  if (timedOut) throw new Error(`${program} had not finished after ${Math.round(timeout / 1000)} s.`);
  // A build prints the cause of its failure on standard output.
  if (failed) throw new Error(tail(`${log ? stdout : ''}\n${stderr}`.trim(), 2000) || shortMessage);
  return stdout;
}
