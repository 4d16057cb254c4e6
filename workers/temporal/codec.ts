import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { extname } from 'node:path';
import { fileURLToPath } from 'node:url';
import {
  type DataConverter,
  defaultPayloadConverter,
  type Payload,
  type PayloadCodec,
  type SerializationContext,
} from '@temporalio/common';
import proto from '@temporalio/proto';
import * as z from 'zod';
import { attempt } from '../../adapters/attempts.ts';
import { messageOf, PermanentError } from '../../domain/faults.ts';
import type { Codec } from '../../workflows/migrations/before-key.ts';
import { idOf, type Keys } from './keys.ts';

const { Payload: PayloadMessage } = proto.temporal.api.common.v1;
const CIPHER = 'aes-256-gcm';
const ENCODING = 'binary/encrypted';
const KEY_ID = 'encryption-key-id';
/** The workflow, or the one activity of it, that a payload belongs to. The cipher authenticates it. */
const OWNER = 'encrypted-for';
const NONCE = 12;
const TAG = 16;
/** Temporal adds the time to the workflow id that a schedule names. */
const SCHEDULED_AT = /-\d{4}-\d\d-\d\dT[\d:.]+Z$/;

const header = (payload: Payload, name: string): string => Buffer.from(payload.metadata?.[name] ?? []).toString();

/** Empty where the SDK does not say, as in a list of workflows. */
function ownerIn(context?: SerializationContext): string {
  if (!context || context.type === 'nexus') return '';
  const isActivity = context.type === 'activity' && !context.isLocal;
  return isActivity ? `${context.workflowId}\n${context.activityId}` : (context.workflowId ?? '');
}

/**
 * Where the key is required, a payload that it did not encrypt for this owner reads as `undefined`. To throw would let
 * a stranger's signal fail every later task of the workflow. Elsewhere, plain payloads are read as they are.
 */
export function createCodec({ all, variable, required }: Keys): Codec {
  const keys = new Map(all.map((key) => [idOf(key), key]));
  const common = { encoding: Buffer.from(ENCODING), [KEY_ID]: Buffer.from(idOf(all[0])) };

  async function encode(payloads: Payload[], context?: SerializationContext): Promise<Payload[]> {
    const owner = Buffer.from(ownerIn(context));
    return payloads.map((payload) => ({
      metadata: { ...common, [OWNER]: owner },
      data: encrypt(all[0], owner, PayloadMessage.encode(payload).finish()),
    }));
  }

  function decode(payload: Payload): Payload {
    if (header(payload, 'encoding') !== ENCODING) return payload;
    const id = header(payload, KEY_ID);
    const key = keys.get(id);
    if (!key) {
      const place = variable ?? 'the variable of `temporal.encryptionKeyEnv`';
      throw new PermanentError(`A payload needs the key ${id}. Add that key to ${place}, after a comma.`);
    }
    try {
      return PayloadMessage.decode(decrypt(key, Buffer.from(header(payload, OWNER)), payload.data ?? new Uint8Array()));
    } catch {
      throw new PermanentError(`A payload was damaged or changed after it was encrypted with the key ${id}.`);
    }
  }

  function decodeOwn(payload: Payload, owner: string): Payload | null {
    const id = header(payload, KEY_ID);
    if (header(payload, 'encoding') !== ENCODING) return null;
    if (owner && ![owner, owner.replace(SCHEDULED_AT, '')].includes(header(payload, OWNER))) return null;
    if (!keys.has(id) && required?.otherIds.includes(id)) return decode(payload);
    return attempt(() => decode(payload)) ?? null;
  }

  const lenient: PayloadCodec = { encode, decode: async (payloads) => payloads.map(decode) };
  if (!required) return lenient;
  return {
    encode,
    decode: async (payloads, context) =>
      payloads.map((payload) => decodeOwn(payload, ownerIn(context)) ?? defaultPayloadConverter.toPayload(undefined)),
    required: { since: required.since, before: lenient },
  };
}

function encrypt(key: Buffer, owner: Buffer, plain: Uint8Array): Buffer {
  const nonce = randomBytes(NONCE);
  const cipher = createCipheriv(CIPHER, key, nonce).setAAD(owner);
  return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
}

function decrypt(key: Buffer, owner: Buffer, sealed: Uint8Array): Buffer {
  const decipher = createDecipheriv(CIPHER, key, sealed.subarray(0, NONCE), { authTagLength: TAG });
  decipher.setAAD(owner).setAuthTag(sealed.subarray(-TAG));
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
  { required, ...own }: Codec,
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
    const payloads = (await (required?.before ?? own)[verb](request.data.payloads)).map(({ metadata, data }) => ({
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

export function dataConverterFor(keys: Keys | null): DataConverter {
  return keys ? { payloadCodecs: [createCodec(keys)], failureConverterPath } : {};
}
