import * as z from 'zod';
import { Backtest } from './backtest.ts';

export const Citation = z.object({
  kind: z.enum(['file', 'command']),
  text: z.string().describe('As the report has it, such as `src/cart.ts:12`.'),
  verdict: z.enum(['confirmed', 'refuted', 'unconfirmed']),
  problem: z.string().optional().describe('Why it is not confirmed.'),
  excerpt: z.string().optional().describe('The start of the cited lines, as the commit has them.'),
});
export type Citation = z.infer<typeof Citation>;

/** A report as the library keeps it. */
export const Report = z.object({
  id: z.string(),
  project: z.string(),
  key: z.string().describe('The card that wrote this revision.'),
  title: z.string(),
  question: z.string().describe('The text of the card that first asked.'),
  report: z.string().describe('Markdown, as the agent wrote it.'),
  commit: z.string().describe('The commit that was investigated.'),
  revision: z.int(),
  revises: z.string().nullable().describe('The id of the revision before.'),
  cited: z.int().describe('How many files, lines and commands it cites.'),
  confirmed: z.int().describe('How many of those Jidoka has confirmed.'),
  citations: z.array(Citation).describe('Up to 200 of them, those that are not confirmed first.'),
  costUsd: z.number(),
  at: z.number(),
  backtest: Backtest.optional().describe('Its figures, where a backtest wrote it. No card has its key then.'),
});
export type Report = z.infer<typeof Report>;

export const ListedReport = Report.omit({ question: true, report: true, citations: true, backtest: true }).extend({
  isBacktest: z.literal(true).optional(),
  excerpt: z.string().describe('Its first words, or those around what was searched for.'),
});
export type ListedReport = z.infer<typeof ListedReport>;
