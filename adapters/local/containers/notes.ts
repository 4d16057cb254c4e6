// A factory notes each container before it asks for it. The engine's own list lacks those whose making was cut short.
import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { attempt } from '../../attempts.ts';
import { namesIn } from '../disk/files.ts';
import { identify, type ProcessId } from '../shell/process-table.ts';

export interface ContainerNote {
  name: string;
  /** The process that last started it. */
  owner: ProcessId;
  /** For one that holds a service's data, which is wanted for as long as the file `mark` is there. */
  service?: { project: string; mark: string };
}

const folderOf = (stateDir: string): string => join(stateDir, 'host', 'containers');

/** A name for a container that runs one program. */
export const newName = (): string => `jidoka-${randomBytes(8).toString('hex')}`;

/** Gives the name. */
export function noteContainer(stateDir: string, name: string, service?: ContainerNote['service']): string {
  const note: ContainerNote = { name, owner: identify(process.pid) as ProcessId, service };
  mkdirSync(folderOf(stateDir), { recursive: true });
  writeFileAtomic.sync(join(folderOf(stateDir), name), JSON.stringify(note), { fsync: false });
  return name;
}

export const forgetContainer = (stateDir: string, name: string): void =>
  rmSync(join(folderOf(stateDir), name), { force: true });

export function notedContainers(stateDir: string): ContainerNote[] {
  const names = namesIn(folderOf(stateDir)).filter((name) => /^jidoka-[\w-]+$/.test(name));
  return names.map((name) => {
    const note = attempt(() => JSON.parse(readFileSync(join(folderOf(stateDir), name), 'utf8')));
    // A power cut can leave one empty.
    return { owner: { pid: 0, start: '' }, ...note, name };
  });
}
