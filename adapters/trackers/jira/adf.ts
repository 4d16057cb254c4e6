import * as z from 'zod';

/** A node of the Atlassian Document Format, in which Jira keeps descriptions and comments. */
export interface AdfNode {
  type: string;
  text?: string;
  attrs?: Record<string, unknown>;
  marks?: { type: string; attrs?: Record<string, unknown> }[];
  content?: AdfNode[];
}

export interface AdfDocument extends AdfNode {
  type: 'doc';
  version: 1;
  content: AdfNode[];
}

const Attrs = z.record(z.string(), z.unknown()).optional();

export const AdfNode: z.ZodType<AdfNode> = z.object({
  type: z.string(),
  text: z.string().optional(),
  attrs: Attrs,
  marks: z.array(z.object({ type: z.string(), attrs: Attrs })).optional(),
  get content() {
    return z.array(AdfNode).optional();
  },
});

/** Jira takes 32,767 characters in a description or a comment. Counting the whole JSON errs on the safe side. */
export const LONGEST_DOCUMENT = 32_000;

export function lengthOf(document: AdfDocument): number {
  return JSON.stringify(document).length;
}

export function plainText({ text, content = [] }: AdfNode): string {
  return text ?? content.map(plainText).join('');
}
