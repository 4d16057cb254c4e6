// A checkout for `init` and `doctor`. It is as a card's would be, and needs no Temporal and disturbs no host.
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { type LocalContext, maskedLog, projectStep } from '../../activities/workspace/context.ts';
import { endAbandoned } from '../../adapters/local/containers/abandoned.ts';
import { nearlyFullDisk } from '../../adapters/local/disk/space.ts';
import { mirrorsIn } from '../../adapters/local/git/mirror.ts';
import { PermanentError } from '../../domain/faults.ts';
import { hashOf } from '../../domain/hash.ts';
import { hostProject } from '../../workers/host-project.ts';
import { machineIn } from '../../workers/machine.ts';
import type { Project, Wiring } from '../../workers/projects.ts';
import { lockFolder } from '../../workers/temporal/lock.ts';

export class Interrupted extends PermanentError {}

export interface LocalRun {
  context: LocalContext;
  base: string;
  logFile: string;
}

/** `progress` gets each command as it starts. Its output goes to the log file. */
export async function withLocalContext<T>(
  wiring: Wiring,
  project: Project,
  progress: (line: string) => void,
  job: (run: LocalRun) => Promise<T>,
): Promise<T> {
  const { config, mask } = wiring;
  // A card would wait for space. Here a person is waiting.
  const low = nearlyFullDisk(config);
  if (low) throw new Error(low);
  const dir = join(config.stateDir, 'doctor', hashOf(project.name, 8));
  const unlock = lockFolder(dir, '`jidoka doctor`');
  const stopped = new AbortController();
  const stop = (): void => stopped.abort(new Interrupted('It was interrupted.'));
  process.on('SIGINT', stop).on('SIGTERM', stop);
  const logFile = join(dir, 'last.log');
  const file = createWriteStream(logFile);
  const log = maskedLog({ write: (text) => file.write(text), close: async () => void file.end() }, mask);

  try {
    const opened = await hostProject(config, project, mirrorsIn(join(dir, 'mirrors'), config.env));
    const host = machineIn(dir, wiring, () => opened);
    const workspace = host.workspaces.open(`doctor-${hashOf(dir, 8)}`);
    const line = (text: string): void => {
      log.line(text);
      if (/^[$#] /.test(text)) progress(mask(text.replace(/^# /, '')));
    };
    const heartbeat = { signal: stopped.signal, queued: false };
    const step = projectStep(project.name, 'doctor');
    const context = { host, project: opened, step, workspace, heartbeat, log: { ...log, line } };
    const run = async (): Promise<T> => job({ context, base: (await opened.mirror.fetchBase()).tip, logFile });
    const afterRepair = async (error: unknown): Promise<T> =>
      (await opened.mirror.repair(error)) ? run() : Promise.reject(error);
    try {
      await host.processes.endAll();
      await endAbandoned(config).catch(() => {});
      return await run()
        .catch(afterRepair)
        .finally(() => stopped.signal.throwIfAborted());
    } finally {
      await host.processes.endAll();
      await Promise.all([workspace.remove(), opened.close()]);
    }
  } finally {
    process.off('SIGINT', stop).off('SIGTERM', stop);
    await log.close();
    unlock();
  }
}
