import type * as z from 'zod';
import type { Work } from '../../domain/card/work.ts';
import { clip } from '../../domain/limits.ts';
import { schemaProblems } from '../../domain/schemas/problems.ts';
import type { TurnOutcome } from '../../domain/steps.ts';
import type { Answer } from './agent.ts';

export interface Collected {
  outcome: TurnOutcome;
  work: Work | null;
}

type Unfit = Exclude<Answer['ending'], { kind: 'output' }>;

export function read<T>(schema: z.ZodType<T>, ending: Answer['ending']): { kind: 'fits'; value: T } | Unfit {
  if (ending.kind !== 'output') return ending;
  const parsed = schema.safeParse(ending.output);
  if (parsed.success) return { kind: 'fits', value: parsed.data };
  const problems = clip(schemaProblems(parsed.error).join('; '), 1000);
  return { kind: 'failed', message: `The agent's output does not fit its role: ${problems}` };
}
