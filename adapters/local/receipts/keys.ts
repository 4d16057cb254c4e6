import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { UsageError } from '../../../domain/faults.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import { attempt } from '../../attempts.ts';
import type { ReceiptOptions } from '../../storage/options.ts';
import { createUnlessTaken } from '../disk/drafts.ts';

const USUAL_VARIABLE = 'JIDOKA_RECEIPT_KEY';
const KEY_NAME = /^ed25519:([\w-]{43})$/;

/** A key's name is its public half, so a receipt carries all that checking it takes. */
export function nameOf(key: KeyObject): string {
  return `ed25519:${(key.type === 'private' ? createPublicKey(key) : key).export({ format: 'jwk' }).x}`;
}

export function keyNamed(name: string): KeyObject | null {
  const x = KEY_NAME.exec(name)?.[1];
  return x ? ed25519(() => createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } })) : null;
}

function ed25519(read: () => KeyObject): KeyObject | null {
  const key = attempt(read);
  return key?.asymmetricKeyType === 'ed25519' ? key : null;
}

/** The key in the variable, or else the state folder's own, which is made at its first use. */
export async function signingKey(
  { keyEnv }: ReceiptOptions,
  { env, stateDir }: { env: Surroundings['env']; stateDir: string },
): Promise<KeyObject> {
  const variable = keyEnv ?? USUAL_VARIABLE;
  const given = env[variable]?.trim();
  if (given || keyEnv) return privateKeyIn(given ?? '', variable);
  const file = join(stateDir, 'receipt-key.pem');
  if (!existsSync(file)) {
    const pem = generateKeyPairSync('ed25519').privateKey.export({ format: 'pem', type: 'pkcs8' });
    await mkdir(stateDir, { recursive: true, mode: 0o700 });
    await createUnlessTaken(file, pem, 0o600);
  }
  return privateKeyIn(await readFile(file, 'utf8'), file);
}

/** PEM, whose line breaks a variable may have lost or escaped, or only the line between its markers. */
function privateKeyIn(text: string, source: string): KeyObject {
  const der = Buffer.from(text.replace(/-----[A-Z ]+-----|\\n|\s/g, ''), 'base64');
  const key = ed25519(() => createPrivateKey({ key: der, format: 'der', type: 'pkcs8' }));
  if (key) return key;
  throw new UsageError(
    `${source} holds no Ed25519 private key to sign receipts with. Make one with \`openssl genpkey -algorithm ed25519\`.`,
  );
}

/** The keys that `--key` names: one key, or a file of PEM public keys or of one key a line. */
export async function pinnedKeys(given: string): Promise<string[]> {
  const text = keyNamed(given) ? given : await readFile(given, 'utf8').catch(() => '');
  const names = text
    .replace(/-----BEGIN PUBLIC KEY-----[^-]+-----END PUBLIC KEY-----/g, (pem) => {
      const key = ed25519(() => createPublicKey(pem));
      return key ? nameOf(key) : pem;
    })
    .split('\n')
    .flatMap((line) => line.replace(/#.*/, '').trim() || []);
  if (names.length > 0 && names.every(keyNamed)) return names;
  throw new UsageError('--key takes a public key, such as `jidoka receipt-key` prints, or a file of them.');
}
