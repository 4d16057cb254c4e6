// Ends containers, also those whose client was killed while it made or removed them.

import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { endMembers } from '../shell/members.ts';
import { argumentsOf, listProcesses, type ProcessId } from '../shell/process-table.ts';
import { type Client, callEngine } from './client.ts';
import { forgetContainer } from './notes.ts';
import { workingContainers } from './working-containers.ts';

/** Their data stays. One that is not there is passed over. */
export async function stopContainers(client: Client, names: string[], seconds: number): Promise<void> {
  if (names.length === 0) return;
  await callEngine(client, ['stop', `--time=${seconds}`, ...podmanOnly(client, '--ignore'), ...names]).catch(
    unlessGone,
  );
  await endMonitors(client, names);
}

/** One that is not there is passed over. */
export async function removeContainers(client: Client, names: string[]): Promise<void> {
  if (names.length === 0) return;
  const all = [...names, ...(await workingContainers(client, names))];
  // Given a name, Podman also removes the storage of a container that it does not list.
  const args = ['rm', '--force', '--volumes', ...podmanOnly(client, '--time=0', '--ignore'), ...all];
  const removed = await callEngine(client, args).catch(() => null);
  if ((await endMonitors(client, names)) || removed === null) await callEngine(client, args).catch(unlessGone);
  for (const name of names) forgetContainer(client.stateDir, name);
}

const podmanOnly = ({ kind }: Client, ...options: string[]): string[] => (kind === 'podman' ? options : []);

function unlessGone(error: Error): void {
  if (!/no such container|already in progress/i.test(error.message)) throw error;
}

/** Any process can pose as a monitor, so no path is taken from one. */
const RUNTIMES = ['runc', 'crun'];
/** How long a monitor has to clear up after its container. */
const PATIENCE = 5000;

/**
 * Podman starts a `conmon` for each container, which has the runtime create it. If the client dies just then, both
 * wait for a start for ever, and Podman knows of neither. Says whether there were any.
 */
async function endMonitors({ kind, env }: Client, names: string[]): Promise<boolean> {
  const found = kind === 'podman' ? monitorsOf(names) : [];
  const deadline = Date.now() + PATIENCE;
  let left = found;
  for (; left.length > 0 && Date.now() < deadline; left = monitorsOf(names)) {
    for (const { id, runtime } of left.filter(({ id, runtime }) => RUNTIMES.includes(runtime) && /^\w{64}$/.test(id)))
      await execa(runtime, ['delete', '--force', id], { env, extendEnv: false, reject: false, timeout: PATIENCE });
    await sleep(20);
  }
  if (left.length > 0) await endMembers(left);
  return found.length > 0;
}

function monitorsOf(names: string[]): (ProcessId & { id: string; runtime: string })[] {
  return listProcesses().flatMap(({ pid, start }) => {
    const words = argumentsOf(pid);
    const option = (flag: string): string => words[words.indexOf(flag) + 1] ?? '';
    const isOurs = basename(words[0] ?? '') === 'conmon' && names.includes(option('-n'));
    return isOurs ? { pid, start, id: option('-c'), runtime: basename(option('-r')) } : [];
  });
}
