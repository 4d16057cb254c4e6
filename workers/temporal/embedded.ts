import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import { createProcesses } from '../../adapters/local/shell/processes.ts';
import { messageOf, PermanentError } from '../../domain/faults.ts';
import type { ProcessGroup } from '../../domain/ports/shell.ts';
import { DATABASE, prepareDatabase } from './database.ts';
import { launchDevServer, logFile } from './dev-server.ts';
import { addressesOf, type Ports, readRecord, serverDir, writeRecord } from './embedded-record.ts';
import { findFreePorts } from './free-ports.ts';
import { lockFolder } from './lock.ts';
import { findTemporalProgram, type ProgramSearch } from './program.ts';
import { ensureSearchAttributes } from './search-attributes.ts';

const USUAL_PORTS: Ports = { port: 7233, uiPort: 8233 };
const ANY_PORTS: Ports = { port: 0, uiPort: 0 };
const RETENTION = '90 days';
const LAUNCHES = 3;

export interface EmbeddedSettings extends ProgramSearch {
  stateDir: string;
  /** Leaves the usual ports alone. */
  freePorts: boolean;
  /** Where the Web UI has encrypted payloads decoded. */
  codecUrl?: string;
}

export interface EmbeddedServer {
  address: string;
  uiUrl: string;
  pid: number;
  /** Resolves if the server ends before `stop` is called. */
  crashed: Promise<Error>;
  stop(): Promise<void>;
}

/** Temporal's dev server, on a SQLite file in the state folder. */
export async function startEmbeddedServer(settings: EmbeddedSettings): Promise<EmbeddedServer> {
  const dir = serverDir(settings.stateDir);
  await mkdir(dir, { recursive: true, mode: 0o700 });
  const group = createProcesses(join(dir, 'processes')).group('server');
  const release = lockFolder(dir, "Jidoka's Temporal server");
  let stopping: Promise<void> | undefined;
  // Every write that the server has answered is in SQLite's log, so it needs no time to shut down.
  const stop = () => (stopping ??= group.end().finally(release));

  try {
    const { id, exited, ports } = await launch(settings, group);
    await prepareNamespace(addressesOf(ports).address);
    await writeRecord(settings.stateDir, { ...ports, ...id });
    const crashed = new Promise<Error>((resolve) => {
      exited.then((how) => {
        if (!stopping)
          resolve(new Error(`The Temporal server ended (${how}). Read ${logFile(dir)}, then run \`jidoka up\`.`));
      });
    });
    return { ...addressesOf(ports), pid: id.pid, crashed, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function launch(settings: EmbeddedSettings, group: ProcessGroup) {
  const { stateDir, freePorts, codecUrl } = settings;
  const program = await findTemporalProgram(settings);
  const dir = serverDir(stateDir);
  // The last run's ports let workers in other processes reconnect by themselves.
  const { port, uiPort } = freePorts ? ((await readRecord(stateDir)) ?? ANY_PORTS) : USUAL_PORTS;
  // This also ends the server that a killed parent left behind, so that nothing writes while the database is copied.
  await group.end();
  const copy = await prepareDatabase(dir, program, settings.progress);

  // A port can be taken between our look and the server's own bind, so a failure is tried again.
  for (let attempt = 1; ; attempt++) {
    const ports = await findFreePorts(attempt < LAUNCHES ? { port, uiPort } : ANY_PORTS);
    try {
      return { ...(await launchDevServer({ program, dir, ports, group, codecUrl })), ports };
    } catch (error) {
      await group.end();
      if (attempt < LAUNCHES) continue;
      throw new PermanentError(
        `The Temporal server did not start: ${messageOf(error)}\n` +
          `Check that ${program} is a current Temporal CLI, and that ${join(dir, DATABASE)} is not damaged and its disk has free space.` +
          (copy
            ? `\nA copy of the database from the previous version is in ${copy}. To run that version, set TEMPORAL_CLI_PATH.`
            : ''),
      );
    }
  }
}

async function prepareNamespace(address: string): Promise<void> {
  const connection = await Connection.connect({ address, channelArgs: { 'grpc.enable_http_proxy': 0 } });
  try {
    await connection.workflowService.updateNamespace({
      namespace: 'default',
      config: { workflowExecutionRetentionTtl: msToTs(RETENTION) },
    });
    const problem = await ensureSearchAttributes(new Client({ connection }));
    if (problem) throw new PermanentError(problem.message);
  } finally {
    await connection.close();
  }
}
