import * as z from 'zod';
import { Blueprint, Grades } from './blueprint.ts';

const prose = z.string().trim().min(1);

export const Draft = z.object({
  outcome: prose.describe('What will be true when the card is done.'),
  acceptance: z.array(
    z.object({
      text: prose.describe('One observable criterion.'),
      check: z.string().nullish().describe('A shell command that exits 0 only when the criterion is met.'),
    }),
  ),
  scope: z.object({
    in: z.array(prose).describe('Globs of the paths that may change.'),
    out: z.array(prose).describe('Globs of the paths that must not change.'),
  }),
  questions: z.array(prose).describe('What only a person can decide. Usually empty.'),
  humanSteps: z
    .array(prose)
    .nullish()
    .describe('What a person has to do before the work can start, such as opening an account. Usually empty.'),
});
export type Draft = z.infer<typeof Draft>;

export const Readiness = z.object({
  ready: z.boolean(),
  problem: z.string().nullish().describe('Why the contract cannot be met as written.'),
});
export type Readiness = z.infer<typeof Readiness>;

export const Claim = z.discriminatedUnion('status', [
  z.object({
    status: z.literal('done'),
    summary: z.string().describe('What changed and why.'),
    files: z.array(z.string()).describe('The paths that you added, changed or deleted, from the repository root.'),
    friction: z
      .string()
      .nullish()
      .describe(
        'What in the repository slowed you down and will slow the next agent too, in a sentence. Usually none.',
      ),
  }),
  z.object({ status: z.literal('needs_input'), question: prose }),
  z.object({ status: z.enum(['plan_wrong', 'no_change']), reason: prose }),
  z.object({
    status: z.literal('dispute'),
    reason: prose.describe('Only where the prompt says that tests are frozen: why one of them is wrong.'),
    reproduction: prose.describe('The command and the output that show it.'),
  }),
]);
export type Claim = z.infer<typeof Claim>;

export const Finding = z.object({
  severity: z.enum(['blocker', 'major', 'minor', 'nit']),
  file: z.string(),
  line: z.number().int().nullish(),
  text: prose.describe('What is wrong, and how it shows.'),
});
export type Finding = z.infer<typeof Finding>;

export const Review = z.object({
  findings: z.array(Finding),
  notExercised: z.array(z.string()).nullish().describe('What you could not check, and so do not vouch for.'),
});
export type Review = z.infer<typeof Review>;

export const Lesson = z.object({
  kind: z
    .enum(['rule', 'factory', 'none'])
    .describe('`rule`: an instruction for agents. `factory`: a change to Jidoka or its configuration. Else `none`.'),
  text: prose.max(600).describe('The rule, the change, or why there is nothing to learn.'),
});
export type Lesson = z.infer<typeof Lesson>;

export const Commands = z.object({
  setup: z.array(prose).describe('The commands that prepare a fresh clone.'),
  gate: z.array(prose).min(1).describe('The commands that all have to pass before a merge.'),
});

export const OUTPUTS = {
  draft: Draft,
  readiness: Readiness,
  review: Review,
  plan: Blueprint,
  judge: Grades,
  learn: Lesson,
  setup: Commands,
  test: Claim,
  implement: Claim,
  repair: Claim,
  fix: Claim,
  resolve: Claim,
};

/** Draft 7, because Claude Code exits on zod's default dialect. */
export function outputSchema(role: keyof typeof OUTPUTS): Record<string, unknown> {
  return z.toJSONSchema(OUTPUTS[role], { target: 'draft-7', io: 'input' });
}
