// A saved configuration takes effect while the factory runs.
import { unwatchFile, watchFile } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import PQueue from 'p-queue';
import { digest } from '../../domain/digest.ts';
import { messageOf } from '../../domain/faults.ts';
import type { Surroundings } from '../../domain/ports/surroundings.ts';
import { logger } from '../logger.ts';
import { CONFIG_FILE, type LoadedConfig, loadConfig } from './load.ts';

/** Looking at the files, unlike a watch on them, outlasts an editor that saves by renaming. */
const LOOK_EVERY = 500;
/** What a process has opened, or is known by. */
const NEED_A_RESTART = ['temporal', 'stateDir', 'api', 'artifacts', 'receipts', 'metrics'] as const;

/** The saved configuration with the running values of the keys that need a restart, and those of them that differ. */
function withoutRestart(running: LoadedConfig, saved: LoadedConfig): { config: LoadedConfig; held: string[] } {
  const held: string[] = NEED_A_RESTART.filter((key) => digest([running[key]]) !== digest([saved[key]]));
  if (saved.host.id !== running.host.id) held.push('host.id');
  const kept = Object.fromEntries(NEED_A_RESTART.map((key) => [key, running[key]]));
  return { config: { ...saved, ...kept, host: { ...saved.host, id: running.host.id } }, held };
}

export interface Source {
  path?: string;
  /** The environment before any `.env` was read into it. */
  env: Surroundings['env'];
}

/** Applies each save of the file or its `.env`, until the returned function is called. `apply` throws to refuse one. */
export function watchConfig(
  { path = CONFIG_FILE, env }: Source,
  running: LoadedConfig,
  apply: (config: LoadedConfig) => Promise<void>,
): () => Promise<void> {
  const file = resolve(path);
  const files = [file, join(dirname(file), '.env')];
  const reloads = new PQueue({ concurrency: 1 });

  async function reload(): Promise<void> {
    try {
      const { config, held } = withoutRestart(running, await loadConfig(file, { ...env }));
      await apply(config);
      logger.info('The saved configuration is in effect.');
      if (held.length > 0) logger.warn(`These keys keep their old values until a restart: ${held.join(', ')}.`);
    } catch (error) {
      logger.error(`The saved configuration is refused, and the last good one stays. ${messageOf(error)}`);
    }
  }

  const saved = (): void => {
    if (reloads.size === 0) reloads.add(reload);
  };
  for (const watched of files)
    watchFile(watched, { interval: LOOK_EVERY, persistent: false }, (now, before) => {
      // A file that is missing from the start is reported once.
      if (now.mtimeMs !== before.mtimeMs || now.ino !== before.ino) saved();
    });
  return async () => {
    for (const watched of files) unwatchFile(watched);
    reloads.clear();
    await reloads.onIdle();
  };
}
