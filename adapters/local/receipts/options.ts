import * as z from 'zod';
import { Variable } from '../../../domain/schemas/options.ts';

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
