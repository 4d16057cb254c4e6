import * as z from 'zod';

export const FolderOptions = z.strictObject({
  kind: z.literal('folder'),
  dir: z.string().min(1).optional().describe('Where logs and records go. By default, `artifacts` in the state folder.'),
});
export type FolderOptions = z.output<typeof FolderOptions>;
