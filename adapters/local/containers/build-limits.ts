// Holds a build to a step's limits. Podman's runs as children of its client, so the usual watch sees all of it.
import { readlinkSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../domain/faults.ts';
import type { ImageOrder } from '../../../domain/ports/host.ts';
import type { Limits } from '../../../domain/ports/shell.ts';
import { sizeText } from '../../../domain/text/markdown.ts';
import { attempt } from '../../attempts.ts';
import { withDescendants } from '../shell/members.ts';
import { memoryForSteps } from '../shell/memory.ts';
import { identify, listProcesses, type ProcessId } from '../shell/process-table.ts';
import { type Engine, memoryOptions } from './engine.ts';

/** How long Podman has to clear up after a line that was ended. */
const PATIENCE = 10_000;
const LOOK_EVERY = 100;

export async function buildWithinLimits(
  engine: Engine,
  args: string[],
  limits: Limits,
  { group, signal, timeout, log }: ImageOrder,
): Promise<void> {
  const memory = Math.floor(limits.memory ?? memoryForSteps());
  const watch = group.watch(limits, []);
  const [late, over, givenUp] = [new AbortController(), new AbortController(), new AbortController()];
  const timer = setTimeout(() => late.abort(`It had not finished after ${Math.round(timeout / 1000)} s.`), timeout);
  const stopping = AbortSignal.any([signal, watch.signal, late.signal]);
  let client: ProcessId[] = [];
  const started = (pid: number): void => {
    group.started(pid);
    client = [identify(pid) ?? []].flat();
  };

  /** Podman clears up after a line that fails, and not when it is ended itself. */
  async function stop(): Promise<void> {
    const deadline = Date.now() + (engine.kind === 'podman' ? PATIENCE : 0);
    for (; !over.signal.aborted && Date.now() < deadline; await sleep(LOOK_EVERY)) killContained(client);
    givenUp.abort();
  }
  stopping.addEventListener('abort', stop, { signal: over.signal });

  try {
    signal.throwIfAborted();
    const call = { log, started, signal: givenUp.signal, timeout: 0 };
    await engine.call([...engine.begin('build'), ...memoryOptions(engine, memory), ...args], call);
  } catch (error) {
    watch.stop();
    signal.throwIfAborted();
    if (stopping.aborted) throw new Error(stopping.reason);
    if (!/(status|code:?) 137\b/.test(messageOf(error))) throw error;
    const limit = `The limit is ${sizeText(memory)}, and \`limits.memory\` changes it.`;
    throw new Error(`${messageOf(error)}\nThat line was killed, as happens when memory runs out. ${limit}`);
  } finally {
    clearTimeout(timer);
    over.abort();
    watch.stop();
    await group.end();
  }
}

/** Those of the client's descendants that run in a container. */
function killContained(client: ProcessId[]): void {
  const namespaceOf = (pid: number): string | undefined => attempt(() => readlinkSync(`/proc/${pid}/ns/pid`));
  const own = namespaceOf(process.pid);
  for (const { pid } of withDescendants(client, listProcesses()))
    if ((namespaceOf(pid) ?? own) !== own) attempt(() => process.kill(pid, 'SIGKILL'));
}
