// DSSE, the envelope of in-toto: https://github.com/secure-systems-lab/dsse

import { type KeyObject, sign, verify } from 'node:crypto';
import * as z from 'zod';
import { type Receipt, Statement } from '../../../domain/receipts/receipt.ts';
import { attempt } from '../../attempts.ts';
import { keyNamed, nameOf } from './keys.ts';

const PAYLOAD_TYPE = 'application/vnd.in-toto+json';

const Envelope = z.object({
  payloadType: z.literal(PAYLOAD_TYPE),
  payload: z.string(),
  signatures: z.tuple([z.object({ keyid: z.string(), sig: z.string() })], z.unknown()),
});

/** What is signed. It binds the payload to its type. */
function preAuthentication(payload: Buffer): Buffer {
  return Buffer.concat([Buffer.from(`DSSEv1 ${PAYLOAD_TYPE.length} ${PAYLOAD_TYPE} ${payload.length} `), payload]);
}

export function seal(statement: Statement, key: KeyObject): string {
  const payload = Buffer.from(JSON.stringify(statement));
  const sig = sign(null, preAuthentication(payload), key).toString('base64');
  return JSON.stringify({
    payloadType: PAYLOAD_TYPE,
    payload: payload.toString('base64'),
    signatures: [{ keyid: nameOf(key), sig }],
  });
}

/** Null when the text is no receipt. */
export function unseal(text: string): Receipt | null {
  const envelope = attempt(() => Envelope.parse(JSON.parse(text)));
  if (!envelope) return null;
  const payload = Buffer.from(envelope.payload, 'base64');
  const statement = attempt(() => Statement.parse(JSON.parse(payload.toString())));
  if (!statement) return null;
  const [{ keyid, sig }] = envelope.signatures;
  const key = keyNamed(keyid);
  const authentic = key !== null && verify(null, preAuthentication(payload), key, Buffer.from(sig, 'base64'));
  return { statement, signer: keyid, authentic };
}

/** A note is a bundle: one envelope a line. */
export const receiptsIn = (note: string): Receipt[] => note.split('\n').flatMap((line) => unseal(line) ?? []);
