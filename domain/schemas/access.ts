import * as z from 'zod';
import { METHODS, type Method } from '../access/identity.ts';
import { RIGHTS } from '../access/rules.ts';

export const Whoami = z.object({
  name: z.string(),
  identifiedBy: z.enum(Object.keys(METHODS) as Method[]).describe('How the name was established.'),
  account: z.string().nullable().describe('What `people` and `access` call them.'),
  groups: z.array(z.string()),
  projects: z.array(z.object({ project: z.string(), rights: z.array(z.enum(RIGHTS)) })),
});
export type Whoami = z.infer<typeof Whoami>;

export const WantedToken = z.strictObject({
  name: z.string().optional().describe("Whose it is. By default, the caller's."),
  label: z.string().optional().describe('What it is for, such as `laptop`.'),
  days: z.number().optional().describe('How long it lasts.'),
});
export type WantedToken = z.infer<typeof WantedToken>;

/** A personal token, without its secret. */
export const TokenView = z.object({
  id: z.string(),
  name: z.string(),
  label: z.string(),
  issuedBy: z.string().nullable().describe('The account that created it with the state folder.'),
  createdAt: z.number(),
  expiresAt: z.number(),
  state: z.enum(['active', 'expired', 'revoked']),
});
export type TokenView = z.infer<typeof TokenView>;
