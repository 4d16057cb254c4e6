import * as z from 'zod';

const Outcome = z
  .enum(['solved', 'parked', 'wrong'])
  .describe("`wrong`: it would have merged, and the commit's own tests fail on it.");

/** One candidate's card for one past commit. */
export const BacktestCard = z.object({
  commit: z.string(),
  candidate: z.string(),
  title: z.string(),
  issue: z.string().nullable().describe("The key of the issue that gave its text. Null: the commit's message did."),
  outcome: Outcome,
  why: z.string().nullable().describe('What it parked for, or how the tests failed.'),
  unnamed: z.array(z.string()).describe('New names that the tests use, and that its text does not give.'),
  asks: z.int(),
  costUsd: z.number(),
  took: z.number().describe('In milliseconds, without the waits for budget.'),
  roles: z.record(z.string(), z.object({ turns: z.int(), costUsd: z.number() })),
  without: z.record(z.string(), Outcome).describe('For each role that stepped in: the outcome without it.'),
  spentUsd: z.number().describe('Its cost, and that of going on where the readiness check had parked it.'),
  logs: z.string().describe('The folder of its logs and diffs among the artifacts.'),
});
export type BacktestCard = z.infer<typeof BacktestCard>;

const Estimate = z
  .object({ value: z.number(), low: z.number(), high: z.number().nullable() })
  .describe('With its 95% interval. A mean of one card has no upper end.');
export type Estimate = z.infer<typeof Estimate>;

const Share = Estimate.extend({ count: z.int() });

export const Score = z.object({
  candidate: z.string(),
  cards: z.int(),
  solved: Share,
  parked: Share,
  wrong: Share,
  asks: Estimate,
  costUsd: Estimate,
  took: Estimate,
});
export type Score = z.infer<typeof Score>;

export const Backtest = z.object({ scores: z.array(Score), cards: z.array(BacktestCard) });
export type Backtest = z.infer<typeof Backtest>;
