import * as z from 'zod';
import { LESSON_STATES } from '../upkeep/lessons.ts';

export const RoutineInput = z.strictObject({
  type: z.enum(['text', 'number', 'boolean']).default('text').describe('What it takes.'),
  choices: z
    .array(z.string().trim().min(1).max(75))
    .min(1)
    .max(100)
    .optional()
    .describe('The only texts that it takes.'),
  description: z.string().trim().min(1).max(500).optional().describe('What forms and tools say of it.'),
  default: z.union([z.string(), z.number(), z.boolean()]).optional().describe('Without one, it is required.'),
});
export type RoutineInput = z.infer<typeof RoutineInput>;

export const RoutineView = z
  .object({
    project: z.string(),
    name: z.string(),
    schedule: z.string().describe('Its cron line with the time zone, its interval, its event, or `by hand`.'),
    reacts: z.boolean().describe('It has an `on`, so it can be tried on past events.'),
    inputs: z.record(z.string(), RoutineInput),
    paused: z.string().nullable().describe('Why it is paused.'),
    last: z.object({ at: z.number(), text: z.string() }).nullable().describe('Its last run.'),
    card: z.string().nullable().describe('The last card that it filed.'),
    cards: z.array(z.string()).describe('The last 200 cards that it filed, the newest first.'),
    nextAt: z.number().nullable(),
  })
  .meta({ id: 'Routine' });
export type RoutineView = z.infer<typeof RoutineView>;

export const SwapView = z.object({
  key: z.string().describe('The card that offered it.'),
  shadow: z.string().describe('Who has the seat since.'),
  reviewer: z.string(),
  by: z.string(),
  at: z.number(),
  undone: z.object({ by: z.string(), at: z.number() }).optional(),
});

export const Rehearsed = z.object({
  at: z.number(),
  key: z.string().describe('The card that it reacts to. Empty for a webhook.'),
  title: z.string(),
  body: z.string(),
  stopped: z.string().nullable().describe('The bound that would have kept it from being filed.'),
});
export type Rehearsed = z.infer<typeof Rehearsed>;

export const UpkeepView = z
  .object({
    routines: z.array(RoutineView),
    lessons: z.array(
      z.object({
        project: z.string(),
        id: z.string(),
        text: z.string(),
        cards: z.array(z.string()).describe('The cards that it was derived from.'),
        state: z.enum(Object.keys(LESSON_STATES) as (keyof typeof LESSON_STATES)[]),
        evidence: z.string().nullable().describe('What its trials showed.'),
        filedAs: z.string().nullable(),
      }),
    ),
    weeks: z.array(z.object({ week: z.string().describe('Its Monday, in UTC.'), merged: z.int(), firstPass: z.int() })),
    reviewers: z.array(
      z.object({
        project: z.string(),
        reviewer: z.string(),
        shadow: z.boolean(),
        cases: z.int(),
        /** Null where it is not defined: with no case, or where both gave one and the same answer throughout. */
        kappa: z.number().nullable(),
      }),
    ),
    advice: z.array(z.string()),
    swaps: z.array(SwapView.extend({ project: z.string() })),
  })
  .meta({ id: 'Upkeep' });
export type UpkeepView = z.infer<typeof UpkeepView>;
