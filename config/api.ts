import * as z from 'zod';
import { Variable } from '../domain/schemas/options.ts';

export const ApiOptions = z.strictObject({
  port: z.int().min(0).max(65_535).default(7420).describe("The API's port. 0 picks free ports for everything."),
  address: z
    .union([z.ipv4(), z.ipv6(), z.hostname()], 'expected an address to listen on, such as "127.0.0.1" or "0.0.0.0"')
    .default('127.0.0.1')
    .describe('The address to listen on. `0.0.0.0` is every interface.'),
  publicUrl: z
    .url({ protocol: /^https?$/ })
    .regex(/^https?:\/\/[^/?#@]+\/?$/i, 'expected an address with no path, such as "https://jidoka.example.com"')
    .transform((url) => new URL(url).origin)
    .optional()
    .describe('The address that people use, where a proxy stands in front. Requests for other names are refused.'),
  tokenEnv: Variable.default('JIDOKA_API_TOKEN').describe(
    'The variable that holds the bearer token. While it is unset, a token is kept in the state folder.',
  ),
  userHeader: z
    .string()
    .regex(/^[\w-]+$/, 'expected the name of a header, such as "X-Forwarded-User"')
    .optional()
    .describe("The header in which a company's proxy names the user. It names people, and lets nobody in by itself."),
});
