import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { isRunning } from '../../adapters/local/shell/process-table.ts';

export const LOOPBACK = '127.0.0.1';

const EmbeddedRecord = z.object({ port: z.int(), pid: z.int(), start: z.string() });
/** The server that last ran on a state folder. It may have ended since. */
export type EmbeddedRecord = z.infer<typeof EmbeddedRecord>;

export const serverDir = (stateDir: string) => join(stateDir, 'temporal');
const recordFile = (stateDir: string) => join(serverDir(stateDir), 'server.json');

export const addressOf = (port: number): string => `${LOOPBACK}:${port}`;

export function writeRecord(stateDir: string, record: EmbeddedRecord): Promise<void> {
  return writeFileAtomic(recordFile(stateDir), JSON.stringify(record));
}

/** Null when there is none that can be read. The next start writes a new one. */
export function readRecord(stateDir: string): Promise<EmbeddedRecord | null> {
  return readFile(recordFile(stateDir), 'utf8')
    .then((text) => EmbeddedRecord.parse(JSON.parse(text)))
    .catch(() => null);
}

/** A dead server's port may be another factory's by now. */
export async function runningServer(stateDir: string): Promise<EmbeddedRecord | null> {
  const record = await readRecord(stateDir);
  return record && isRunning(record) ? record : null;
}
