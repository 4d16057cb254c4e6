// The configuration that a running factory has, so that commands still reach it after a save that it has not taken.

import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { attempt } from '../adapters/attempts.ts';
import { identify, isRunning, type ProcessId } from '../adapters/local/shell/process-table.ts';
import { CONFIG_FILE, configFrom, type LoadedConfig, loadConfig } from '../config/load.ts';
import { dataDir } from '../config/state-folder.ts';
import { messageOf } from '../domain/faults.ts';
import { hashOf } from '../domain/hash.ts';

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
export function withoutRestart(running: LoadedConfig, saved: LoadedConfig): { config: LoadedConfig; held: string[] } {
  const held: string[] = NEED_A_RESTART.filter((key) => hashOf([running[key]]) !== hashOf([saved[key]]));
  if (saved.host.id !== running.host.id) held.push('host.id');
  const kept = Object.fromEntries(NEED_A_RESTART.map((key) => [key, running[key]]));
  return { config: { ...saved, ...kept, host: { ...saved.host, id: running.host.id } }, held };
}

export function noteRunning(file: string, texts: Pick<Note, 'first' | 'last'>): void {
  const note: Note = { process: identify(process.pid), ...texts };
  try {
    mkdirSync(dirname(noteFile(file)), { recursive: true, mode: 0o700 });
    writeFileAtomic.sync(noteFile(file), JSON.stringify(note), { mode: 0o600 });
  } catch {
    // A container's home may be read-only. Commands there go by the file alone.
  }
}

export function noteStopped(file: string): void {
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
