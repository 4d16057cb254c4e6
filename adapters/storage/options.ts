import * as z from 'zod';
import { isRef } from '../../domain/ports/artifacts.ts';
import { Variable, variable } from '../../domain/schemas/options.ts';

export const FolderOptions = z.strictObject({
  kind: z.literal('folder'),
  dir: z.string().min(1).optional().describe('Where logs and records go. By default, `artifacts` in the state folder.'),
});
export type FolderOptions = z.output<typeof FolderOptions>;

export const S3Options = z.strictObject({
  kind: z.literal('s3'),
  bucket: z
    .string()
    .regex(/^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/, "expected a bucket's name, with no s3:// and no path")
    .describe('The bucket, which has to exist.'),
  prefix: z
    .string()
    .refine((prefix) => isRef(prefix.replace(/\/$/, '')), 'expected a relative path of plain ASCII names')
    .optional()
    .describe('A folder in the bucket. Factories that share a bucket each need their own.'),
  endpoint: z
    .url({ protocol: /^https?$/ })
    .refine((url) => !/[@?#]/.test(url), 'expected an address with no password and no query')
    .optional()
    .describe("The address of an S3-compatible server, without the bucket. By default, Amazon's."),
  region: z
    .string()
    .regex(/^[\w-]+$/, 'expected a region, such as "eu-west-1"')
    .optional()
    .describe('By default `AWS_REGION`, else `us-east-1`.'),
  accessKeyEnv: variable('AWS_ACCESS_KEY_ID', "the access key's id"),
  secretKeyEnv: variable('AWS_SECRET_ACCESS_KEY', 'the secret key'),
  sessionTokenEnv: variable('AWS_SESSION_TOKEN', 'the session token, if there is one'),
});
export type S3Options = z.output<typeof S3Options>;

export const ReceiptOptions = z.strictObject({
  keyEnv: Variable.optional().describe(
    'The variable that holds the Ed25519 signing key, which hosts then share. By default `JIDOKA_RECEIPT_KEY` if it is set, else a key that is made in the state folder.',
  ),
  publish: z
    .boolean()
    .default(true)
    .describe('Push receipts to `refs/notes/jidoka`. With `false` they are kept only as artifacts.'),
});
export type ReceiptOptions = z.output<typeof ReceiptOptions>;
