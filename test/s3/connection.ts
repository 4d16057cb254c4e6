import type * as z from 'zod';
import { S3Options } from '../../adapters/storage/options.ts';
import { createS3Artifacts } from '../../adapters/storage/s3/artifacts.ts';
import type { Artifacts } from '../../domain/ports/artifacts.ts';
import { BUCKET, S3_ENV } from './seaweed.ts';

export function storeAt(
  endpoint: string,
  options: Partial<z.input<typeof S3Options>> = {},
  env: Record<string, string> = S3_ENV,
) {
  return createS3Artifacts(S3Options.parse({ kind: 's3', bucket: BUCKET, endpoint, ...options }), { dir: '.', env });
}

export async function textOf(store: Artifacts, ref: string, range?: { offset: number; length: number }) {
  const bytes = await store.read(ref, range);
  return bytes && new TextDecoder().decode(bytes);
}
