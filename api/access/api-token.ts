// What the server and the commands share through the state folder. It loads no server.

import { createHash, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { createUnlessTaken } from '../../adapters/local/disk/drafts.ts';
import { identify, isRunning } from '../../adapters/local/shell/process-table.ts';
import { UsageError } from '../../domain/faults.ts';
import type { Surroundings } from '../../domain/ports/adapter.ts';

const SHORTEST = 16;

const tokenFile = (stateDir: string): string => join(stateDir, 'api-token');
const addressFile = (stateDir: string): string => join(stateDir, 'api-url');

/** The token in the variable, else the state folder's, which is made when it is first needed. */
export async function ensureToken(stateDir: string, env: Surroundings['env'], variable: string): Promise<string> {
  const given = env[variable]?.trim();
  if (given) return checked(given, variable, 'Set it to the output of `openssl rand -hex 32`, or unset it.');

  const file = tokenFile(stateDir);
  const text = await readFile(file, 'utf8').catch(() => createToken(stateDir));
  return checked(text.trim(), file, 'Delete the file, and a new token is made.');
}

async function createToken(stateDir: string): Promise<string> {
  await mkdir(stateDir, { recursive: true, mode: 0o700 });
  await createUnlessTaken(tokenFile(stateDir), `${randomBytes(32).toString('hex')}\n`, 0o600);
  return readFile(tokenFile(stateDir), 'utf8');
}

function checked(token: string, source: string, fix: string): string {
  if (token.length >= SHORTEST && /^[!-~]+$/.test(token)) return token;
  throw new UsageError(`${source} has to hold at least ${SHORTEST} ASCII characters and no space. ${fix}`);
}

export async function recordServer(stateDir: string, url: string): Promise<void> {
  await mkdir(stateDir, { recursive: true, mode: 0o700 });
  await writeFileAtomic(addressFile(stateDir), `${url}\n${process.pid} ${identify(process.pid)?.start}\n`);
}

/** Where a server of this state folder last listened, and whether its process is seen to run. */
export async function recordedServer(stateDir: string): Promise<{ url: string; running: boolean } | null> {
  const [url, pid, start = ''] = (await readFile(addressFile(stateDir), 'utf8').catch(() => '')).split(/\s+/);
  return url ? { url, running: isRunning({ pid: Number(pid), start }) } : null;
}

export function sign(token: string, purpose: string, text: string): string {
  return createHmac('sha256', token).update(`${purpose}\n${text}`).digest('base64url');
}

/** Takes the same time wherever the two differ. */
export function matches(given: string, expected: string): boolean {
  const hash = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(hash(given), hash(expected));
}
