import * as z from 'zod';

export const GitOptions = z.strictObject({
  kind: z.literal('git').describe('Any remote or local path. Changes are pushed to the base, with no pull request.'),
});
export type GitOptions = z.infer<typeof GitOptions>;
