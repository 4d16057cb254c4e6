// Holding the requirements against the base, once all of a plan's cards have merged.
import { LIMITS, tail } from '../limits.ts';
import type { Grade, Requirement } from '../schemas/outputs.ts';
import type { ProveResult, ProveStep } from '../steps.ts';
import { plural } from '../text/markdown.ts';
import { provedAtText, repairCardsFor } from '../text/plan.ts';
import { tell } from '../work-item/history.ts';
import type { StepRule } from '../work-item/step.ts';
import { hostStep, turnRule, turnStep } from '../work-item/turns.ts';
import { isIn, projectsOf } from './projects.ts';
import { currentProposal, headsElsewhere, type Plan, type Proof, proofName, ungraded } from './state.ts';

const requirementsIn = ({ adopted }: Plan, project?: string): Requirement[] =>
  (adopted?.blueprint.requirements ?? []).filter(isIn(project));

/** The proof's step in each other project that has requirements. No card there owns it, so it has no key. */
export const proofsElsewhere = (plan: Plan): ProveStep[] =>
  projectsOf(plan.adopted?.blueprint.requirements ?? []).map((project) => ({
    ...hostStep(plan, 'proof'),
    project,
    key: '',
    requirements: requirementsIn(plan, project),
  }));

export const prove = {
  status: 'Checking the requirements.',
  log: 'proof',
  input: (plan): ProveStep => ({ ...hostStep(plan, 'proof'), requirements: requirementsIn(plan) }),
  fold(plan, { work, elsewhere, grades: given }, { began }, now) {
    // The outputs of all checks together are kept to what one turn may answer.
    const share = Math.ceil(LIMITS.output / Math.max(given.length, 1)) + 1;
    const grades = given.map((grade) => ({ ...grade, evidence: tail(grade.evidence, share), by: 'command' as const }));
    const proof = { of: proofName(began), work, ...(elsewhere && { elsewhere }), grades, waiver: null };
    return tell(
      { ...plan, proof },
      now,
      `Ran ${plural(grades.length, 'check')} on ${provedAtText(work.head, headsElsewhere(proof))}.`,
    );
  },
} satisfies StepRule<Plan, ProveResult & Pick<Proof, 'elsewhere'>>;

export const judge = turnRule<Plan>('judge', {
  input: (plan) => ({
    ...turnStep(plan, 'judge'),
    decisions: plan.guidance,
    work: plan.proof?.work,
    requirements: ungraded(plan),
    otherProjects: plan.proof?.elsewhere,
  }),
  answered: (plan, outcome, _, now) => (outcome.kind === 'graded' ? judged(plan, outcome.grades, now) : plan),
});

/** A requirement that the judge passes over was not checked. */
function judged(plan: Plan, given: Grade[], now: number): Plan {
  const { proof } = plan;
  if (!proof) return plan;
  const grades = ungraded(plan).map(({ id }) => {
    const own = given.filter(({ requirement }) => requirement === id);
    const missing = { requirement: id, verdict: 'unknown' as const, evidence: 'The judge did not grade it.' };
    return { ...(own.find(({ verdict }) => verdict !== 'met') ?? own[0] ?? missing), by: 'judge' as const };
  });
  const next = { ...plan, proof: { ...proof, grades: [...proof.grades, ...grades] } };
  return tell(next, now, `The judge graded ${plural(grades.length, 'requirement')}.`);
}

export function withRepairCards(plan: Plan): Plan {
  if (!plan.proof) return plan;
  const repairs = [...plan.repairs, ...repairCardsFor(plan, plan.proof)];
  return { ...plan, repairs, repairRounds: plan.repairRounds + 1 };
}

export function concluded(plan: Plan, _: unknown, __: unknown, now: number): Plan {
  const { proof } = plan;
  if (!proof || plan.outcome || !currentProposal(plan)) return plan;
  const outcome = { kind: 'proved', commit: proof.work.head, at: now, unchecked: proof.waiver !== null } as const;
  const text = outcome.unchecked ? 'Every requirement that could be checked is met.' : 'Every requirement is met.';
  return tell({ ...plan, outcome }, now, text);
}
