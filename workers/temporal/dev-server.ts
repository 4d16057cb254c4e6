import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { identify, type ProcessId } from '../../adapters/local/shell/process-table.ts';
import { tail } from '../../domain/limits.ts';
import type { Surroundings } from '../../domain/ports/adapter.ts';
import type { ProcessGroup } from '../../domain/ports/shell.ts';
import { DATABASE } from './database.ts';
import { LOOPBACK } from './embedded-record.ts';
import { findNetworkLauncher, type Spawned, spawnInPrivateNetwork } from './private-network.ts';

const START_TIMEOUT = 60_000;
const PRAGMAS = { journal_mode: 'WAL', synchronous: 'NORMAL' };

/** These protect a shared cluster from one tenant. Here they would only slow a large board down. */
const RATE_LIMITS = [
  'frontend.rps',
  'frontend.namespaceRPS',
  'frontend.namespaceRPS.visibility',
  'frontend.namespaceCount',
  'frontend.persistenceMaxQPS',
  'history.rps',
  'history.persistenceMaxQPS',
  // For each shard, and this server has one. At the default of 20, every task of a busy factory waits up to 50 ms.
  'history.transferProcessorMaxPollRPS',
  'matching.rps',
  'matching.persistenceMaxQPS',
];

const DYNAMIC_CONFIG = {
  'system.enableActivityEagerExecution': true,
  'history.maxInFlightUpdates': 1000,
  // Nothing of ours uses the HTTP API, which a web page could call. It cannot be turned off, but it can admit no host.
  'frontend.httpAllowedHosts': JSON.stringify([' ']),
  // Lists show a workflow as stuck after this many failed tasks.
  'system.numConsecutiveWorkflowTaskProblemsToTriggerSearchAttribute': 2,
  // The dev server would read its list of search attributes from the database for each use.
  'system.forceSearchAttributesCacheRefreshOnRead': false,
  // With one partition, a task never waits to be forwarded to the one that has a poller.
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
  ...Object.fromEntries(RATE_LIMITS.map((limit) => [limit, 100_000])),
};

export interface DevServer {
  id: ProcessId;
  /** Resolves with how it ended. */
  exited: Promise<string>;
}

interface Launch extends Pick<Surroundings, 'env'> {
  program: string;
  dir: string;
  port: number;
  /** The one port that has to be reached. By default `port`. */
  exposed?: number;
  flags: string[];
  group: ProcessGroup;
}

export const logFile = (dir: string) => join(dir, 'server.log');

async function spawnServer(launch: Launch, log: number): Promise<Spawned> {
  const { program, dir: cwd, port, exposed = port, flags, group } = launch;
  const args = ['server', 'start-dev', `--ip=${LOOPBACK}`, `--port=${port}`, '--log-level=error', ...flags];
  // Detached, so that Ctrl-C reaches the workers first and they can still report to it.
  const options = { cwd, env: group.marker, detached: true };
  const bwrap = await findNetworkLauncher(launch);
  if (bwrap) return spawnInPrivateNetwork(bwrap, { program, args, port: exposed }, options, log);
  const child = spawn(program, args, { ...options, stdio: ['ignore', log, log] });
  return { child, pid: () => child.pid };
}

/** Resolves when the server listens. */
export async function launchDevServer(launch: Launch): Promise<DevServer> {
  const { dir, port, group } = launch;
  // A file and not a pipe, so that the server still takes replies after its parent is killed.
  const log = openSync(logFile(dir), 'w');
  const { child, pid } = await spawnServer(launch, log).finally(() => closeSync(log));
  if (child.pid !== undefined) group.started(child.pid);
  const exited = new Promise<string>((resolve) => {
    child.on('error', (error) => resolve(error.message));
    child.on('exit', (code, signal) => resolve(signal ?? `exit code ${code}`));
  });

  // Its own word counts and an open port does not: another server may have won that port.
  const banner = new RegExp(`server: +\\S+:${port}\\b`, 'i');
  const deadline = Date.now() + START_TIMEOUT;
  for (;;) {
    const ending = await Promise.race([exited, sleep(20, Date.now() > deadline ? 'no answer in a minute' : null)]);
    const output = await readFile(logFile(dir), 'utf8');
    if (ending) throw new Error(`${ending}\n${tail(output.trim(), 1000)}`.trim());
    const id = banner.test(output) && identify(pid() ?? 0);
    if (id) return { id, exited };
  }
}

const pairs = (flag: string, values: object): string[] =>
  Object.entries(values).map(([key, value]) => `${flag}=${key}=${value}`);

/** For the server that holds the factory's workflows. */
export const FACTORY_FLAGS = [
  `--db-filename=${DATABASE}`,
  '--headless',
  ...pairs('--sqlite-pragma', PRAGMAS),
  ...pairs('--dynamic-config-value', DYNAMIC_CONFIG),
];
