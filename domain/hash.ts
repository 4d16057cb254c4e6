import { sha256 } from '@noble/hashes/sha2';
import { bytesToHex } from '@noble/hashes/utils';

/** The SHA-256 of a value's JSON, in hex. */
export function hashOf(value: unknown, length = 64): string {
  return bytesToHex(sha256(JSON.stringify(value))).slice(0, length);
}
