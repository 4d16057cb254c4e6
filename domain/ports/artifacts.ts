import { PermanentError } from '../faults.ts';
import type { Diagnosable } from './adapter.ts';

export interface Log {
  write(text: string): void;
  /** Resolves when all that was written is stored. */
  close(): Promise<void>;
}

/** Logs and records, kept outside Temporal's history. A ref is a relative path of plain ASCII segments. */
export interface Artifacts extends Diagnosable {
  /** Opens a log at its end. Readers see it grow. */
  append(ref: string): Promise<Log>;
  /** Replaces the whole artifact at once. */
  put(ref: string, text: string): Promise<void>;
  /** Up to `length` bytes from `offset`. Null when there is no such artifact. */
  read(ref: string, range?: { offset: number; length: number }): Promise<Uint8Array | null>;
  /** The refs at any depth below `prefix`, which ends in a slash. They are sorted. */
  list(prefix: string): Promise<string[]>;
  /** In bytes, and zero when there is no such artifact. `jidoka clean` leaves a store alone that lacks this or `remove`. */
  sizeOf?(ref: string): Promise<number>;
  /** When it was last written, and null when there is no such artifact. Without it, `jidoka clean` leaves the logs of trials. */
  changedAt?(ref: string): Promise<number | null>;
  /** Does nothing when there is no such artifact. */
  remove?(ref: string): Promise<void>;
}

export const isRef = (ref: string): boolean =>
  ref.split('/').every((name) => /^[!-~]+$/.test(name) && !name.includes('\\') && name !== '.' && name !== '..');

export function checkRef(ref: string): string {
  if (isRef(ref)) return ref;
  throw new PermanentError(
    `${JSON.stringify(ref)} is not a valid artifact name. Use a relative path of plain ASCII names.`,
  );
}

export function checkPrefix(prefix: string): string {
  if (prefix.endsWith('/') && isRef(prefix.slice(0, -1))) return prefix;
  throw new PermanentError(
    `${JSON.stringify(prefix)} is not a valid artifact prefix. Use a relative path that ends in a slash.`,
  );
}

/** An artifact was cut off or overwritten. */
export class DamagedError extends PermanentError {
  override name = 'DamagedError';

  constructor(ref: string) {
    super(`The artifact ${ref} is damaged. Restore it from a backup, or delete it.`);
  }
}

export function nullIfDamaged(error: unknown): null {
  if (error instanceof DamagedError) return null;
  throw error;
}

/** A JSON artifact that the factory wrote itself. Null when there is none. */
export async function readJson<T>(artifacts: Artifacts, ref: string): Promise<T | null> {
  const bytes = await artifacts.read(ref);
  if (!bytes) return null;
  try {
    return JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    throw new DamagedError(ref);
  }
}
