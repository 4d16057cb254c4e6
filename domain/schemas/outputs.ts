import * as z from 'zod';

const prose = z.string().trim().min(1);
const id = z.string().regex(/^[A-Za-z0-9][\w-]{0,39}$/, 'expected a short id of letters, digits and dashes');
const quote = z.string().nullish();

export const Requirement = z.object({
  id: id.describe('Such as R1. It stays the same in every revision.'),
  text: prose.describe('What must become true.'),
  how: prose.describe('How that will be checked on the finished work.'),
  check: z
    .string()
    .nullish()
    .describe('A shell command that exits 0 only when it is true. Without one, a judge grades it.'),
  quote: quote.describe(
    'The passage of the brief or of a decision that states it, word for word. None if it is your own.',
  ),
  project: z.string().nullish().describe('Only where its cards are in several projects: the one to check it in.'),
});
export type Requirement = z.infer<typeof Requirement>;

export const PlannedCard = z.object({
  id: id.describe('Such as C1. It stays the same in every revision.'),
  title: prose.max(200),
  body: prose.describe('All that an agent needs to do the card without having read the brief.'),
  requirements: z.array(id).describe('The ids of the requirements that it serves.'),
  scope: z.array(prose).describe('Globs of the paths that it may change.'),
  blockedBy: z.array(id).describe('The ids of the cards that have to merge first.'),
  quote: quote.describe('The passage of the brief or of a decision that calls for it, word for word.'),
  derivedFrom: z.string().nullish().describe('With no quote: the id of the quoted card that needs this one.'),
  addedBecause: z.string().nullish().describe('With neither: why you add it unasked.'),
  project: z.string().nullish().describe("Only where it changes another project than the plan's: that one's name."),
});
export type PlannedCard = z.infer<typeof PlannedCard>;

/** What the `plan` role answers. */
export const Blueprint = z.object({
  outcome: prose.describe('What will be true when the plan is done.'),
  requirements: z.array(Requirement),
  cards: z.array(PlannedCard),
  questions: z.array(prose).describe('What only a person can decide. With any, the rest may be empty.'),
});
export type Blueprint = z.infer<typeof Blueprint>;

export const Grade = z.object({
  requirement: z.string().describe("The requirement's id."),
  verdict: z.enum(['met', 'unmet', 'unknown']),
  evidence: prose.describe('What you saw and where, or why you could not tell.'),
});
export type Grade = z.infer<typeof Grade>;

/** What the `judge` role answers. */
export const Grades = z.object({ grades: z.array(Grade) });

export const Draft = z.object({
  outcome: prose.describe('What will be true when the card is done.'),
  acceptance: z.array(
    z.object({
      text: prose.describe('One observable criterion.'),
      check: z.string().nullish().describe('A shell command that exits 0 only when the criterion is met.'),
      keepsPassing: z.boolean().nullish().describe('True when it holds today, and the work must not break it.'),
    }),
  ),
  assumptions: z
    .array(prose)
    .nullish()
    .describe('What the card leaves open and you have decided, where a person might decide otherwise.'),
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

/** What the `draft` role answers. */
export const DraftAnswer = Draft.extend({
  isQuestion: z.boolean().nullish().describe('True only when the card wants an answer and no change. Usually false.'),
});

/** A person's draft. A misspelt key would drop what it holds, so none is passed over. */
export const EditedDraft = z.strictObject({
  ...Draft.shape,
  acceptance: z.array(Draft.shape.acceptance.element.strict()),
  scope: z.strictObject({ in: Draft.shape.scope.shape.in, out: Draft.shape.scope.shape.out.default([]) }),
  questions: Draft.shape.questions.default([]),
});

export const Readiness = z.object({
  ready: z.boolean(),
  problem: z.string().nullish().describe('Why the contract cannot be met as written.'),
});
export type Readiness = z.infer<typeof Readiness>;

export const Finding = z.object({
  severity: z.enum(['blocker', 'major', 'minor', 'nit', 'pre-existing']),
  file: z.string(),
  line: z.number().int().nullish(),
  text: prose.describe('What is wrong, and how it shows.'),
});
export type Finding = z.infer<typeof Finding>;

const notes = z.array(Finding.omit({ severity: true })).nullish();

const commit = z
  .string()
  .max(4000)
  .nullish()
  .describe("The commit's message for the whole change. Only where the prompt asks for it.");

const deadEnds = z
  .array(
    z.object({
      text: z.string().describe('What does not work here and why, in a sentence.'),
      paths: z.array(z.string().max(300)).describe('The files whose change would make it untrue.'),
      check: z.string().max(500).nullish().describe('A command that passes on the base only because it is true.'),
    }),
  )
  .max(3)
  .nullish()
  .describe('Ways that you tried and that cannot work, for later cards. Usually none.');

/** What every writing turn may answer. */
const CommonClaim = z.discriminatedUnion('status', [
  z.object({
    status: z.literal('done'),
    summary: z.string().describe('What changed and why.'),
    files: z
      .array(z.string())
      .describe('The paths that you added, changed or deleted in this turn, from the repository root.'),
    knownLimits: notes.describe('Every case that you know the whole change does not handle. Usually none.'),
    otherBugs: notes.describe('Bugs that you saw nearby, which were there before and which you left. Usually none.'),
    friction: z
      .string()
      .nullish()
      .describe(
        'What in the repository slowed you down and will slow the next agent too, in a sentence. Usually none.',
      ),
    commit,
    deadEnds,
  }),
  z.object({ status: z.literal('needs_input'), question: prose }),
  z.object({
    status: z.literal('needs_path'),
    paths: z.array(prose.max(300)).min(1).max(10).describe('The files to add to the scope, each by its exact path.'),
    reason: prose.max(1000).describe('Why the contract cannot be met without them, in a sentence.'),
  }),
  z.object({ status: z.enum(['plan_wrong', 'no_change']), reason: prose, commit, deadEnds }),
]);

/** What a turn is offered only where it applies. */
const OFFERED_CLAIMS = {
  dispute: z.object({
    status: z.literal('dispute'),
    reason: prose.describe('Why one of the frozen tests is wrong.'),
    reproduction: prose.describe('The command and the output that show it.'),
  }),
  needs_advice: z.object({
    status: z.literal('needs_advice'),
    question: prose.describe('What you want to know, with what you have tried and seen.'),
  }),
  needs_card: z.object({
    status: z.literal('needs_card'),
    key: prose.max(300).describe("The other card's key, or `PROJECT/KEY` for one of another project."),
    reason: prose.describe('What you need from it, in a sentence.'),
  }),
};
export type OfferedClaim = keyof typeof OFFERED_CLAIMS;

export const Claim = z.discriminatedUnion('status', [...CommonClaim.options, ...Object.values(OFFERED_CLAIMS)]);
export type Claim = z.infer<typeof Claim>;

export const Review = z.object({
  findings: z.array(Finding),
  stillOpen: z
    .array(z.number().int())
    .nullish()
    .describe('The numbers of your earlier findings that still hold, if any.'),
  mismatches: notes.describe('Only where you are given an account of the diff: where that departs from the contract.'),
  notExercised: z.array(z.string()).nullish().describe('What you could not check, and so do not vouch for.'),
});
export type Review = z.infer<typeof Review>;

export const Explanation = z.object({ explanation: prose.describe('What the change does, from its code alone.') });

export const Advice = z.object({
  advice: prose.describe('What to do and why, with the files and the commands that show it.'),
  needsPerson: z.boolean().nullish().describe('True only when the question is one that a person has to decide.'),
});
export type Advice = z.infer<typeof Advice>;

export const ReportText = z.object({ report: prose.describe('The whole report, in Markdown.') });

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
  draft: DraftAnswer,
  readiness: Readiness,
  review: Review,
  explain: Explanation,
  consult: Advice,
  report: ReportText,
  steward: ReportText,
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
export function outputSchema(role: keyof typeof OUTPUTS, offered: OfferedClaim[] = []): Record<string, unknown> {
  const claims = [...CommonClaim.options, ...offered.map((status) => OFFERED_CLAIMS[status])] as const;
  const output = OUTPUTS[role] === Claim ? z.discriminatedUnion('status', claims) : OUTPUTS[role];
  return z.toJSONSchema(output, { target: 'draft-7', io: 'input' });
}
