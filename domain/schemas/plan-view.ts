import * as z from 'zod';
import { STAGES } from '../work-item/stage.ts';
import { Grade, PlannedCard, Requirement } from './blueprint.ts';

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
  acceptedBy: z.string().nullable().describe('Who accepted the requirements that could not be checked.'),
  costUsd: z.number().describe('The plan and all its cards.'),
  capUsd: z.number(),
});
export type PlanView = z.infer<typeof PlanView>;
