import * as z from 'zod';
import { Variable } from '../domain/schemas/options.ts';

export const TemporalOptions = z.strictObject({
  address: z
    .string()
    .regex(/^(\[[\da-fA-F:]+\]|[\w.-]+)(:\d{1,5})?$/, 'expected a host and a port, such as "temporal.example.com:7233"')
    .optional()
    .describe('The server, as `host:port`. Default: `TEMPORAL_ADDRESS`, else the embedded server.'),
  namespace: z
    .string()
    .min(1)
    .optional()
    .describe('The namespace on that server. Default: `TEMPORAL_NAMESPACE`, else `default`.'),
  taskQueue: z
    .string()
    .min(1)
    .default('jidoka')
    .describe("The factory's task queue. Factories that share a namespace each need their own."),
  uiUrl: z
    .url({ protocol: /^https?$/ })
    .optional()
    .describe("The server's Web UI, for links. Known for the embedded server and for Temporal Cloud."),
  encryptionKeyEnv: Variable.optional().describe(
    'Turns payload encryption on. Names the variable that holds a key from `openssl rand -base64 32`. ' +
      'To rotate, list keys with commas: the first encrypts, and all decrypt.',
  ),
});
export type TemporalOptions = z.infer<typeof TemporalOptions>;
