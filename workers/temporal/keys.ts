// The keys that encrypt what Temporal carries: the embedded server's own, and those of `temporal.encryptionKeyEnv`.
import { createHash, randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { attempt } from '../../adapters/attempts.ts';
import type { LoadedConfig } from '../../config/load.ts';
import { PermanentError, UsageError } from '../../domain/faults.ts';
import { VERSION_FILE } from './database.ts';
import { serverDir } from './embedded-record.ts';

const KEY = /^[\w+/-]{43}=?$/;

const ServerKey = z.object({
  key: z.string().regex(KEY),
  /** When it was made. */
  since: z.int(),
  /** The ids of the variable's keys that have encrypted here. Any other id is a stranger's. */
  otherIds: z.array(z.string()),
});
type ServerKey = z.infer<typeof ServerKey>;

export interface Keys {
  /** The first encrypts, and all decrypt. */
  all: [Buffer, ...Buffer[]];
  variable?: string;
  /** Only on the embedded server, which lets anyone in. */
  required?: Omit<ServerKey, 'key'>;
}

export const idOf = (key: Buffer): string => createHash('sha256').update(key).digest('hex').slice(0, 12);

const keyFile = (stateDir: string): string => join(serverDir(stateDir), 'key.json');

/** Null when nothing is encrypted. */
export function keysFor({ temporal, env, stateDir }: LoadedConfig, embedded: boolean): Keys | null {
  const variable = temporal.encryptionKeyEnv;
  const own = embedded ? readServerKey(stateDir) : null;
  const texts = [...(variable ? keysIn(variable, env[variable] ?? '') : []), ...(own ? [own.key] : [])];
  const [first, ...rest] = texts.map((text) => Buffer.from(text, 'base64'));
  return first ? { all: [first, ...rest], variable, required: own ?? undefined } : null;
}

function keysIn(variable: string, value: string): string[] {
  const texts = value.split(/[\s,]+/).filter(Boolean);
  if (texts.length > 0 && texts.every((text) => KEY.test(text))) return texts;
  throw new UsageError(
    `${variable} ${texts.length > 0 ? 'holds something other than 32-byte keys in base64' : 'is not set'}. ` +
      'Set it to a key from `openssl rand -base64 32`, in the environment or in .env.',
  );
}

/** No server may be running, since all that is stored up to now will count as the factory's own. */
export async function ensureServerKey(stateDir: string): Promise<void> {
  if (readServerKey(stateDir)) return;
  await writeServerKey(stateDir, { key: randomBytes(32).toString('base64'), since: Date.now(), otherIds: [] });
}

/** Notes the variable's key, so that a payload which needs it later is not taken for a stranger's. */
export async function recordKeyInUse(config: LoadedConfig): Promise<void> {
  const [own, keys] = [readServerKey(config.stateDir), keysFor(config, true)];
  if (!own || !keys?.variable || own.otherIds.includes(idOf(keys.all[0]))) return;
  await writeServerKey(config.stateDir, { ...own, otherIds: [...own.otherIds, idOf(keys.all[0])] });
}

function writeServerKey(stateDir: string, key: ServerKey): Promise<void> {
  return writeFileAtomic(keyFile(stateDir), `${JSON.stringify(key)}\n`, { mode: 0o600 });
}

/** Null until the first start. The key is made before the server's version is noted. */
function readServerKey(stateDir: string): ServerKey | null {
  const [file, dir] = [keyFile(stateDir), serverDir(stateDir)];
  if (!existsSync(file) && !existsSync(join(dir, VERSION_FILE))) return null;
  const key = attempt(() => ServerKey.parse(JSON.parse(readFileSync(file, 'utf8'))));
  if (key) return key;
  throw new PermanentError(
    `${file} is missing or damaged, and the open cards cannot be read without it. Copy it from a backup, ` +
      `or delete ${dir} to start them afresh.`,
  );
}
