import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import { createProcesses } from '../../adapters/local/shell/processes.ts';
import { messageOf, PermanentError } from '../../domain/faults.ts';
import type { ProcessGroup } from '../../domain/ports/shell.ts';
import { DATABASE, prepareDatabase } from './database.ts';
import { FACTORY_FLAGS, launchDevServer, logFile } from './dev-server.ts';
import { addressOf, readRecord, serverDir, writeRecord } from './embedded-record.ts';
import { findFreePorts } from './free-ports.ts';
import { ensureServerKey } from './keys.ts';
import { lockFolder } from './lock.ts';
import { findTemporalProgram, type ProgramSearch } from './program.ts';
import { ensureSearchAttributes } from './search-attributes.ts';
import { endWebUi } from './web-ui.ts';

const USUAL_PORT = 7233;
const RETENTION = '90 days';
const LAUNCHES = 3;

export interface EmbeddedSettings extends ProgramSearch {
  stateDir: string;
  /** Leaves the usual port alone. */
  freePorts: boolean;
}

export interface EmbeddedServer {
  address: string;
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
    const { id, exited, port, connection } = await launch(settings, group);
    await prepareNamespace(connection).finally(() => connection.close());
    await writeRecord(settings.stateDir, { port, ...id });
    const crashed = new Promise<Error>((resolve) => {
      exited.then((how) => {
        if (!stopping)
          resolve(new Error(`The Temporal server ended (${how}). Read ${logFile(dir)}, then run \`jidoka up\`.`));
      });
    });
    return { address: addressOf(port), pid: id.pid, crashed, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function launch(settings: EmbeddedSettings, group: ProcessGroup) {
  const { stateDir, freePorts, env } = settings;
  const program = await findTemporalProgram(settings);
  const dir = serverDir(stateDir);
  // The last run's port lets workers in other processes reconnect by themselves.
  const wished = freePorts ? ((await readRecord(stateDir))?.port ?? 0) : USUAL_PORT;
  // This also ends the server that a killed parent left behind, so that nothing writes while the database is copied.
  await group.end();
  await ensureServerKey(stateDir);
  await endWebUi(stateDir);
  const copy = await prepareDatabase(dir, program, settings.progress);

  // A port can be taken between our look and the server's own bind, and a server may not answer after its banner.
  for (let attempt = 1; ; attempt++) {
    const { port } = await findFreePorts({ port: attempt < LAUNCHES ? wished : 0 });
    try {
      const server = await launchDevServer({ program, dir, port, flags: FACTORY_FLAGS, group, env });
      const options = { address: addressOf(port), channelArgs: { 'grpc.enable_http_proxy': 0 } };
      return { ...server, port, connection: await Connection.connect(options) };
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

async function prepareNamespace(connection: Connection): Promise<void> {
  await connection.workflowService.updateNamespace({
    namespace: 'default',
    config: { workflowExecutionRetentionTtl: msToTs(RETENTION) },
  });
  const problem = await ensureSearchAttributes(new Client({ connection }));
  if (problem) throw new PermanentError(problem.message);
}
