// What an agent may answer in each role. The first answer of a role is the one that it gives when all goes well.
import type { Work } from '../../domain/card/work.ts';
import type { Claim } from '../../domain/turn/roles.ts';
import type { TurnOutcome, TurnStep } from '../../domain/turn/step.ts';
import { DRAFT, MAJOR } from '../rules/simulation.ts';
import { blueprint, planned, requirement } from '../support/plans.ts';

/** `name` is new each time. */
type Answer = (step: TurnStep, name: string) => TurnOutcome;

const drafted =
  (more: object = {}, grants: string[] = []): Answer =>
  ({ body }, name) => ({
    kind: 'drafted',
    draft: { ...DRAFT, outcome: `${body} ${name}`, ...more },
    grants,
    inPlan: true,
  });

const claimed = (claim: Claim, more: object = {}): TurnOutcome => ({
  kind: 'claimed',
  claim,
  objection: null,
  ...more,
});
const DONE: Claim = { status: 'done', summary: 'Done.', files: [] };

const WRITER: Record<string, Answer> = {
  done: () => claimed(DONE),
  'no change': () => claimed({ status: 'no_change', reason: 'It is there.' }),
  'a question': (_, name) => claimed({ status: 'needs_input', question: `Which ${name}?` }),
  'plan wrong': () => claimed({ status: 'plan_wrong', reason: 'It cannot be done.' }),
  'a dispute': () => claimed({ status: 'dispute', reason: 'The test is wrong.', reproduction: 'npm test' }),
  'more paths': (_, name) =>
    claimed(
      { status: 'needs_path', paths: [name], reason: 'It needs that.' },
      { widening: { paths: [name], grants: [], inPlan: false } },
    ),
  'an objection': () => claimed(DONE, { objection: { kind: 'scope', text: 'That is out of scope.' } }),
  'a hazard': () => ({ kind: 'hazard', text: 'It holds a secret.' }),
};

const plan = (cards: ReturnType<typeof planned>[], more: object = {}): TurnOutcome => ({
  kind: 'planned',
  blueprint: { ...blueprint(cards, [requirement(), requirement(null, { id: 'R2' })]), ...more },
});
const FIRST = planned('A', [], { requirements: ['R1', 'R2'] });
const graded = (verdict: 'met' | 'unmet' | 'unknown'): Answer => {
  return () => ({ kind: 'graded', grades: [{ requirement: 'R2', verdict, evidence: 'Seen.' }] });
};

const ANSWERS: Record<string, Record<string, Answer>> = {
  draft: {
    drafted: drafted(),
    'a question': (step, name) => drafted({ questions: [`Which ${name}?`] })(step, name),
    'a protected path': drafted({}, ['jidoka.yaml']),
    'a human step': drafted({ humanSteps: ['Open an account.'] }),
  },
  readiness: {
    ready: () => ({ kind: 'judged', readiness: { ready: true } }),
    'not ready': () => ({ kind: 'judged', readiness: { ready: false, problem: 'It cannot be done.' } }),
  },
  review: {
    sound: () => ({ kind: 'reviewed', findings: [] }),
    'it blocks': () => ({ kind: 'reviewed', findings: [MAJOR] }),
  },
  plan: {
    planned: () => plan([FIRST, planned('B', ['A'])]),
    'other cards': (_, name) => plan([FIRST, planned(name), planned('B', ['A'], { body: name })]),
    'a question': (_, name) => plan([FIRST], { questions: [`Which ${name}?`] }),
    unsound: () => plan([FIRST, planned('B', ['nobody'])]),
  },
  judge: { met: graded('met'), unmet: graded('unmet'), unknown: graded('unknown') },
};

/** They may befall any role. */
export const MISHAPS: Record<string, TurnOutcome> = {
  'it fails': { kind: 'failed', message: 'It crashed.' },
  overloaded: { kind: 'overloaded', message: 'Overloaded.' },
  'a usage limit': { kind: 'accountStopped', stop: { reason: 'usage_limit', text: 'The limit is reached.' } },
};

export const isWriter = (role: string) => !(role in ANSWERS);
export const answersOf = (role: string) => ANSWERS[role] ?? WRITER;

/** The work after a writer's turn. */
export function workAfter(
  outcome: TurnOutcome,
  before: Work | null | undefined,
  ref: string,
  head: string,
): Work | null {
  if (outcome.kind !== 'claimed' || outcome.claim.status !== 'done') return before ?? null;
  return { base: before?.base ?? 'base', head, change: head, ref };
}
