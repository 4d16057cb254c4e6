// The configuration that a running factory has, so that commands still reach it after a save that it has not taken.

import { mkdirSync, readFileSync, rmSync, unwatchFile, watchFile } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import PQueue from 'p-queue';
import writeFileAtomic from 'write-file-atomic';
import { attempt } from '../adapters/attempts.ts';
import { identify, isRunning, type ProcessId } from '../adapters/local/shell/process-table.ts';
import { CONFIG_FILE, configFrom, type LoadedConfig, loadConfig } from '../config/load.ts';
import { dataDir } from '../config/state-folder.ts';
import { messageOf } from '../domain/faults.ts';
import { hashOf } from '../domain/hash.ts';
import type { Surroundings } from '../domain/ports/adapter.ts';
import { logger } from './logger.ts';

/** What a process has opened, or is known by. */
const NEED_A_RESTART = ['temporal', 'stateDir', 'api', 'artifacts', 'receipts', 'metrics'] as const;

/** The file's text when the process started, and when it last took a save. */
interface Note {
  process: ProcessId | null;
  first: string;
  last: string;
}

const noteFile = (file: string): string => join(dataDir(), 'running', `${hashOf(file, 16)}.json`);

/** The saved configuration with the running values of the keys that need a restart, and those of them that differ. */
function withoutRestart(running: LoadedConfig, saved: LoadedConfig): { config: LoadedConfig; held: string[] } {
  const held: string[] = NEED_A_RESTART.filter((key) => hashOf([running[key]]) !== hashOf([saved[key]]));
  if (saved.host.id !== running.host.id) held.push('host.id');
  const kept = Object.fromEntries(NEED_A_RESTART.map((key) => [key, running[key]]));
  return { config: { ...saved, ...kept, host: { ...saved.host, id: running.host.id } }, held };
}

function noteRunning(file: string, texts: Pick<Note, 'first' | 'last'>): void {
  const note: Note = { process: identify(process.pid), ...texts };
  try {
    mkdirSync(dirname(noteFile(file)), { recursive: true, mode: 0o700 });
    writeFileAtomic.sync(noteFile(file), JSON.stringify(note), { mode: 0o600 });
  } catch {
    // A container's home may be read-only. Commands there go by the file alone.
  }
}

function noteStopped(file: string): void {
  if (noteOf(file)?.process?.pid === process.pid) rmSync(noteFile(file), { force: true });
}

function noteOf(file: string): Note | null {
  const note = attempt((): Note => JSON.parse(readFileSync(noteFile(file), 'utf8')));
  return note?.process && isRunning(note.process) ? note : null;
}

export async function runningConfig(warn: (text: string) => void, path = CONFIG_FILE): Promise<LoadedConfig> {
  const file = resolve(path);
  const note = noteOf(file);
  if (!note) return loadConfig(file);
  const saved = await loadConfig(file).catch((error: unknown) => {
    warn(`${messageOf(error)}\nThe running factory and this command use the last good configuration.`);
    return configFrom(note.last, file, process.env);
  });
  return saved.text === note.first
    ? saved
    : withoutRestart(await configFrom(note.first, file, saved.env), saved).config;
}

// A saved configuration takes effect while the factory runs.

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
