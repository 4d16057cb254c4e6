import type { Surroundings } from '../../../domain/ports/adapter.ts';
import { type Artifacts, checkPrefix, checkRef, isRef, type Log } from '../../../domain/ports/artifacts.ts';
import { examine, failure, ok } from '../../diagnosis.ts';
import type { S3Options } from '../options.ts';
import { Bucket } from './bucket.ts';

const PROBE = 'doctor/probe.txt';

/** Each artifact is the object `<prefix>/<ref>`. */
export function createS3Artifacts(options: S3Options, surroundings: Surroundings): Artifacts {
  const bucket = new Bucket(options, surroundings);
  const artifacts: Artifacts = {
    append: async (ref) => new BucketLog(bucket, checkRef(ref)),
    put: async (ref, text) => bucket.put(checkRef(ref), Buffer.from(text)),
    read: async (ref, { offset, length } = { offset: 0, length: Number.POSITIVE_INFINITY }) =>
      readParts(bucket, checkRef(ref), offset, length),
    list: async (prefix) => (await bucket.keys(checkPrefix(prefix))).filter(isRef).sort(),
    sizeOf: async (ref) => (await partSizes(bucket, checkRef(ref))).reduce((total, size) => total + size, 0),
    async changedAt(ref) {
      const sizes = await partSizes(bucket, checkRef(ref));
      // An empty object has no first byte to ask for.
      const length = sizes.at(-1) ? 1 : Number.POSITIVE_INFINITY;
      return (await bucket.get(partKey(ref, Math.max(0, sizes.length - 1)), 0, length))?.changedAt ?? null;
    },
    async remove(ref) {
      // The first part goes last, so that what a kill leaves is still listed.
      const parts = [...(await partSizes(bucket, checkRef(ref))).keys()];
      for (const part of parts.reverse()) await bucket.delete(partKey(ref, part));
    },

    diagnose: () =>
      examine('artifacts', async (subject) => {
        // Listed first, because some servers make a bucket that is written to, and so hide a misspelt name.
        await artifacts.list('doctor/');
        await artifacts.put(PROBE, 'Written by jidoka doctor.\n');
        if (await artifacts.read(PROBE)) return ok(subject, `Wrote, read and listed in ${bucket.url}.`);
        return failure(subject, `${bucket.url} does not return what was written to it.`, 'Check `artifacts.endpoint`.');
      }),
  };
  return artifacts;
}

// An object cannot be appended to. So a log is a row of parts of one size, and its last part is written again as it
// grows. A reader finds the part of any offset without a listing, and a short log is one plain object.

export const PART = 1024 * 1024;
const FLUSH_EVERY = 1000;
/** Beyond this, output is left out rather than fill the host's memory while the bucket is slow or away. */
const BACKLOG = 128 * PART;
const GAP = '\n[Some output is missing here: the bucket did not take it in time.]\n';

/** No ref holds a space, so a part is never taken for an artifact. */
const partKey = (ref: string, part: number): string => (part === 0 ? ref : `${ref} part ${part}`);

class BucketLog implements Log {
  private unsent: Buffer[] = [];
  private backlog = 0;
  private overflowing = false;
  /** The last part's number and what it is to hold, once it has been looked up. */
  private last?: { part: number; bytes: Buffer; stored: boolean };
  private timer?: NodeJS.Timeout;
  private flushing: Promise<void> = Promise.resolve();
  private closing?: Promise<void>;

  constructor(
    private readonly bucket: Bucket,
    private readonly ref: string,
  ) {}

  write(text: string): void {
    if (this.closing || !text) return;
    const full = this.backlog > BACKLOG;
    if (full && this.overflowing) return;
    this.overflowing = full;
    const bytes = Buffer.from(full ? GAP : text);
    this.unsent.push(bytes);
    this.backlog += bytes.length;
    this.flushSoon();
  }

  close(): Promise<void> {
    clearTimeout(this.timer);
    this.closing ??= this.flushing.then(() => this.flush());
    return this.closing;
  }

  /** What could not be stored is kept and tried again. Only `close` reports a fault. */
  private flushSoon(): void {
    this.timer ??= setTimeout(() => {
      this.flushing = this.flush()
        .catch(() => {})
        .then(() => {
          this.timer = undefined;
          if (!this.closing && this.isBehind()) this.flushSoon();
        });
    }, FLUSH_EVERY);
  }

  private isBehind(): boolean {
    return this.unsent.length > 0 || this.last?.stored === false;
  }

  private async flush(): Promise<void> {
    if (!this.isBehind()) return;
    this.last ??= await this.findEnd();
    const { last } = this;
    last.bytes = Buffer.concat([last.bytes, ...this.unsent.splice(0)]);
    last.stored = false;
    while (last.bytes.length >= PART) {
      await this.bucket.put(partKey(this.ref, last.part), last.bytes.subarray(0, PART));
      last.bytes = last.bytes.subarray(PART);
      last.part++;
      this.backlog = Math.max(0, this.backlog - PART);
    }
    if (last.bytes.length > 0) await this.bucket.put(partKey(this.ref, last.part), last.bytes);
    last.stored = true;
  }

  private async findEnd(): Promise<NonNullable<BucketLog['last']>> {
    for (let part = 0; ; part++) {
      const key = partKey(this.ref, part);
      const probe = await this.bucket.get(key, 0, 1);
      if (probe?.size === PART) continue;
      const whole = probe && (await this.bucket.get(key, 0, Number.POSITIVE_INFINITY));
      return { part, bytes: whole?.bytes ?? Buffer.alloc(0), stored: true };
    }
  }
}

async function partSizes(bucket: Bucket, ref: string): Promise<number[]> {
  for (const sizes: number[] = []; ; ) {
    const size = (await bucket.get(partKey(ref, sizes.length), 0, 1))?.size;
    if (size !== undefined) sizes.push(size);
    if (size !== PART) return sizes;
  }
}

/** Reads across parts. What was `put` is one object of any size. */
async function readParts(bucket: Bucket, ref: string, offset: number, length: number): Promise<Buffer | null> {
  let part = Math.floor(offset / PART);
  let slice = part > 0 ? await bucket.get(partKey(ref, part), offset % PART, length) : null;
  if (!slice) {
    part = 0;
    slice = await bucket.get(ref, offset, length);
    if (!slice) return null;
  }
  const read = [slice.bytes];
  let wanted = length - slice.bytes.length;
  while (wanted > 0 && slice?.size === PART) {
    slice = await bucket.get(partKey(ref, ++part), 0, wanted);
    if (slice) read.push(slice.bytes);
    wanted -= slice?.bytes.length ?? 0;
  }
  return Buffer.concat(read);
}
