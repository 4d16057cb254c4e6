import * as z from 'zod';

export const FilesOptions = z.strictObject({
  kind: z.literal('files').describe('Cards are Markdown files in a folder.'),
  dir: z.string().min(1).default('./cards').describe('The folder. Each `<KEY>.md` in it is a card.'),
});
export type FilesOptions = z.infer<typeof FilesOptions>;
