import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';
import { extname } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { DataConverter, Payload, PayloadCodec } from '@temporalio/common';
import proto from '@temporalio/proto';
import * as z from 'zod';
import type { LoadedConfig } from '../../config/load.ts';
import { messageOf, PermanentError, UsageError } from '../../domain/faults.ts';

const { Payload: PayloadMessage } = proto.temporal.api.common.v1;
const CIPHER = 'aes-256-gcm';
const ENCODING = 'binary/encrypted';
const KEY_ID = 'encryption-key-id';
const NONCE = 12;
const TAG = 16;

const idOf = (key: Buffer) => createHash('sha256').update(key).digest('hex').slice(0, 12);
const header = (payload: Payload, name: string) => Buffer.from(payload.metadata?.[name] ?? []).toString();

/** Null when encryption is off. Payloads from before it was turned on are read as they are. */
export function codecFor({ temporal, env }: LoadedConfig): PayloadCodec | null {
  const variable = temporal.encryptionKeyEnv;
  if (!variable) return null;
  const [newest, ...older] = readKeys(variable, env[variable] ?? '');
  const keys = new Map([newest, ...older].map((key) => [idOf(key), key]));
  const metadata = { encoding: Buffer.from(ENCODING), [KEY_ID]: Buffer.from(idOf(newest)) };

  function decode(payload: Payload): Payload {
    if (header(payload, 'encoding') !== ENCODING) return payload;
    const id = header(payload, KEY_ID);
    const key = keys.get(id);
    if (!key) throw new PermanentError(`A payload needs the key ${id}. Add that key to ${variable}, after a comma.`);
    try {
      return PayloadMessage.decode(decrypt(key, payload.data ?? new Uint8Array()));
    } catch {
      throw new PermanentError(`A payload was damaged or changed after it was encrypted with the key ${id}.`);
    }
  }

  return {
    encode: async (payloads) =>
      payloads.map((payload) => ({ metadata, data: encrypt(newest, PayloadMessage.encode(payload).finish()) })),
    decode: async (payloads) => payloads.map(decode),
  };
}

function readKeys(variable: string, value: string): [Buffer, ...Buffer[]] {
  const texts = value.split(/[\s,]+/).filter(Boolean);
  const [first, ...rest] = texts.map((text) => Buffer.from(text, 'base64'));
  if (first && texts.every((text) => /^[\w+/-]{43}=?$/.test(text))) return [first, ...rest];
  throw new UsageError(
    `${variable} ${first ? 'holds something other than 32-byte keys in base64' : 'is not set'}. ` +
      'Set it to a key from `openssl rand -base64 32`, in the environment or in .env.',
  );
}

function encrypt(key: Buffer, plain: Uint8Array): Buffer {
  const nonce = randomBytes(NONCE);
  const cipher = createCipheriv(CIPHER, key, nonce);
  return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
}

function decrypt(key: Buffer, sealed: Uint8Array): Buffer {
  const decipher = createDecipheriv(CIPHER, key, sealed.subarray(0, NONCE), { authTagLength: TAG });
  decipher.setAuthTag(sealed.subarray(-TAG));
  return Buffer.concat([decipher.update(sealed.subarray(NONCE, -TAG)), decipher.final()]);
}

const Bytes = z.base64().transform((text) => Buffer.from(text, 'base64'));
const CodecRequest = z.object({
  payloads: z.array(z.object({ metadata: z.record(z.string(), Bytes).nullish(), data: Bytes.nullish() })).default([]),
});

export type CodecAnswer =
  | { status: 200; body: { payloads: { metadata: Record<string, string>; data: string }[] } }
  | { status: 400; body: { error: string } };

/** Answers the Temporal UI's POST to `/decode` or `/encode`. Whoever may call it can read every history. */
export async function answerCodecRequest(
  codec: PayloadCodec,
  verb: 'encode' | 'decode',
  json: unknown,
): Promise<CodecAnswer> {
  const request = CodecRequest.safeParse(json);
  if (!request.success) {
    return {
      status: 400,
      body: { error: 'Expected { "payloads": [{ "metadata", "data" }] }, with values in base64.' },
    };
  }
  const base64 = (bytes?: Uint8Array | null) => Buffer.from(bytes ?? []).toString('base64');
  try {
    const payloads = (await codec[verb](request.data.payloads)).map(({ metadata, data }) => ({
      metadata: Object.fromEntries(Object.entries(metadata ?? {}).map(([name, value]) => [name, base64(value)])),
      data: base64(data),
    }));
    return { status: 200, body: { payloads } };
  } catch (error) {
    return { status: 400, body: { error: messageOf(error) } };
  }
}

/** The workflow bundle needs this as its `failureConverterPath` too. */
const failureConverterPath = fileURLToPath(new URL(`./failure-converter${extname(import.meta.url)}`, import.meta.url));

export function dataConverterFor(settings: LoadedConfig): DataConverter {
  const codec = codecFor(settings);
  return codec ? { payloadCodecs: [codec], failureConverterPath } : {};
}
