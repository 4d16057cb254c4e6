import * as z from 'zod';
import { ASK_KINDS, type Ask, DAILY_BUDGETS, PARK_REASONS } from '../work-item/ask.ts';
import { STAGES } from '../work-item/stage.ts';
import { Grade, PlannedCard, Requirement } from './outputs.ts';

const AskView = z.object({
  id: z.string(),
  kind: z.enum(ASK_KINDS),
  text: z.string(),
  reason: z.enum(PARK_REASONS).optional(),
  of: z.literal('plan').optional().describe('A plan asks. Its `contract` is the plan itself.'),
  daily: z.enum(DAILY_BUDGETS).optional().describe("The project's budget that is spent, where it is not the card's."),
}) satisfies z.ZodType<Ask>;

export const Taken = z.object({
  by: z.string(),
  branch: z.string().nullable().describe("A branch of the project's `repo`. Null until the agent has stopped."),
  commands: z.object({ checkOut: z.array(z.string()), handBack: z.array(z.string()) }).nullable(),
  note: z.string().describe('What the person should know of the work. Often empty.'),
});
export type Taken = z.infer<typeof Taken>;

/** A card as lists and `--json` show it. */
export const CardView = z.object({
  key: z.string(),
  project: z.string(),
  title: z.string(),
  stage: z.enum(STAGES),
  status: z.string().describe('One line: what the card is doing or waiting for, or how it ended.'),
  kind: z.enum(['card', 'plan', 'report']).describe('A `report` is a card that ends in one, and changes no code.'),
  plan: z.string().nullable().describe('The key of the plan that filed it.'),
  planProject: z.string().optional().describe("That plan's project, where it is not the card's."),
  costUsd: z.number().describe('The cost of its own turns.'),
  totalUsd: z.number().describe("The cost, including that of a plan's cards."),
  estimated: z.boolean().describe('Part of the cost was worked out from tokens.'),
  mergedCommit: z.string().nullable(),
  ask: AskView.nullable(),
  askedAt: z.number().nullable(),
  working: z.boolean().describe('A step is running.'),
  waitsFor: z
    .enum(['agent', 'gate', 'room', 'disk'])
    .optional()
    .describe('What it waits for on its host: a slot, memory or CPU (`room`), or disk space.'),
  paused: z.boolean(),
  url: z.string().nullable(),
  pullRequest: z.string().nullable(),
  host: z.string().nullable(),
  flaky: z.boolean().describe('One of its trees was both red and green.'),
  life: z.string().describe('Distinguishes this run of the card from an earlier one with the same key.'),
  startedAt: z.number(),
  changedAt: z.number(),
  stuck: z.string().optional().describe('Why its workflow keeps failing. It takes no step and no reply meanwhile.'),
  requestedBy: z
    .array(z.string())
    .optional()
    .describe('With `selfApproval: false`, the people who may not approve it.'),
  taken: Taken.optional().describe('Set while a person has taken it over.'),
  place: z.int().optional().describe('Its place in the merge queue, from 1.'),
});
export type CardView = z.infer<typeof CardView>;

/** A plan as people and `--json` see it. */
export const PlanView = z.object({
  key: z.string(),
  project: z.string(),
  revision: z.int().nullable(),
  outcome: z.string().nullable(),
  requirements: z.array(
    Requirement.extend({
      verdict: Grade.shape.verdict.nullable().describe('Null until the requirements have been checked.'),
      evidence: z.string().nullable(),
      checkedBy: z.enum(['command', 'judge']).nullable(),
    }),
  ),
  cards: z.array(
    PlannedCard.extend({
      key: z.string().nullable().describe('Its key in the tracker. Null until its blockers have merged.'),
      stage: z.enum(STAGES).nullable(),
      mergedCommit: z.string().nullish(),
      asks: z.boolean().describe('It waits for a person.'),
      costUsd: z.number(),
    }),
  ),
  decisions: z.array(
    z.object({
      id: z.string(),
      by: z.string(),
      question: z.string().nullable(),
      text: z.string(),
      card: z.string().nullable().describe('The card that asked, where it was not the plan.'),
    }),
  ),
  amendments: z.array(z.object({ was: Requirement, now: Requirement.nullable(), by: z.string() })),
  provedAt: z.string().nullable().describe('The commit on which the requirements were checked.'),
  provedElsewhere: z.record(z.string(), z.string()).optional().describe('The same in each other project, by name.'),
  dropped: z.boolean().optional().describe('Set once the plan is dropped. What it has merged stays.'),
  steward: z.string().optional().describe("The key of its steward's latest report card."),
  acceptedBy: z.string().nullable().describe('Who accepted the requirements that could not be checked.'),
  costUsd: z.number().describe('The plan and all its cards.'),
  capUsd: z.number(),
});
export type PlanView = z.infer<typeof PlanView>;
