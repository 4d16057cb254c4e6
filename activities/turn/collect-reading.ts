import type * as z from 'zod';
import { Blueprint, Grades } from '../../domain/schemas/blueprint.ts';
import { Draft, Lesson, Readiness, Review } from '../../domain/schemas/outputs.ts';
import type { TurnOutcome, TurnStep } from '../../domain/steps.ts';
import { grantsOf, within } from '../../domain/turn/scope.ts';
import { withFrozenTests } from '../gate/frozen.ts';
import { charterAt } from '../workspace/checkouts.ts';
import type { StepContext } from '../workspace/context.ts';
import { type Answer, type Collected, read, type Start } from './agent.ts';

/** Whatever a reader did to the files is left behind, and the next turn's reset removes it. */
export async function collectReading(
  context: StepContext,
  step: TurnStep,
  start: Start,
  ending: Answer['ending'],
): Promise<Collected> {
  async function as<T>(
    schema: z.ZodType<T>,
    outcomeOf: (value: T) => TurnOutcome | Promise<TurnOutcome>,
  ): Promise<Collected> {
    const said = read(schema, ending);
    return { outcome: said.kind === 'fits' ? await outcomeOf(said.value) : said, work: null };
  }
  switch (step.role) {
    case 'readiness':
      return as(Readiness, (readiness) => ({ kind: 'judged', readiness }));
    case 'review':
      return as(Review, (review) => ({ kind: 'reviewed', ...review }));
    case 'plan':
      return as(Blueprint, (blueprint) => ({ kind: 'planned', blueprint }));
    case 'judge':
      return as(Grades, ({ grades }) => ({ kind: 'graded', grades }));
    case 'learn':
      return as(Lesson, (lesson) => ({ kind: 'learned', lesson }));
    default:
      return as(Draft, (draft) => drafted(context, step, start, draft));
  }
}

async function drafted(
  { project }: StepContext,
  { plannedScope }: TurnStep,
  start: Start,
  draft: Draft,
): Promise<TurnOutcome> {
  const charter = await charterAt(project, start.base);
  const allowed = plannedScope && [...plannedScope, ...(project.frozenTests?.files ?? [])];
  return {
    kind: 'drafted',
    draft: withFrozenTests(project, draft),
    grants: grantsOf(draft, charter.protected),
    inPlan: allowed !== undefined && within(draft.scope.in, allowed),
  };
}
