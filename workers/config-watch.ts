// A saved configuration takes effect while the factory runs.
import { unwatchFile, watchFile } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import PQueue from 'p-queue';
import { CONFIG_FILE, type LoadedConfig, loadConfig } from '../config/load.ts';
import { messageOf } from '../domain/faults.ts';
import type { Surroundings } from '../domain/ports/adapter.ts';
import { logger } from './logger.ts';
import { noteRunning, noteStopped, withoutRestart } from './running-config.ts';

/** Looking at the files, unlike a watch on them, outlasts an editor that saves by renaming. */
const LOOK_EVERY = 500;

export interface Source {
  path?: string;
  /** The environment before any `.env` was read into it. */
  env: Surroundings['env'];
}

/** Applies each save of the file or its `.env`, until the returned function is called. `apply` throws to refuse one. */
export function watchConfig(
  { path = CONFIG_FILE, env }: Source,
  first: LoadedConfig,
  apply: (config: LoadedConfig, running: LoadedConfig) => Promise<void>,
): () => Promise<void> {
  const file = resolve(path);
  const files = [file, join(dirname(file), '.env')];
  const reloads = new PQueue({ concurrency: 1 });
  let running = first;
  const note = (): void => noteRunning(file, { first: first.text ?? '', last: running.text ?? '' });
  note();

  async function reload(): Promise<void> {
    try {
      const { config, held } = withoutRestart(running, await loadConfig(file, { ...env }));
      await apply(config, running);
      const gone = Object.keys(running.projects).filter((name) => !config.projects[name]);
      running = config;
      note();
      if (gone.length > 0)
        logger.warn(`Any open card of ${gone.join(', ')} stops until you add its project to the configuration again.`);
      logger.info('The saved configuration is in effect.');
      if (held.length > 0) logger.warn(`These keys keep their old values until a restart: ${held.join(', ')}.`);
    } catch (error) {
      logger.error(`The saved configuration is refused, so Jidoka keeps the last good one. ${messageOf(error)}`);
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
    noteStopped(file);
  };
}
