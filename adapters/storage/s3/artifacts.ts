import { messageOf } from '../../../domain/faults.ts';
import { type Artifacts, checkPrefix, checkRef, isRef } from '../../../domain/ports/artifacts.ts';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { failure, ok } from '../../diagnosis.ts';
import type { S3Options } from '../options.ts';
import { Bucket } from './bucket.ts';
import { BucketLog, readParts } from './log.ts';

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

    async diagnose() {
      const subject = 'artifacts';
      try {
        // Listed first, because some servers make a bucket that is written to, and so hide a misspelt name.
        await artifacts.list('doctor/');
        await artifacts.put(PROBE, 'Written by jidoka doctor.\n');
        if (!(await artifacts.read(PROBE))) throw new Error(`${bucket.url} does not give back what was written to it.`);
        return [ok(subject, `Wrote, read and listed in ${bucket.url}.`)];
      } catch (error) {
        return [failure(subject, messageOf(error))];
      }
    },
  };
  return artifacts;
}
