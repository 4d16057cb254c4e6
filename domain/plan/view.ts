import type { PlanView } from '../schemas/views.ts';
import type { Stage } from '../work-item/stage.ts';
import { capOf, totalOf } from '../work-item/state.ts';
import { costOfMember, headsElsewhere, type Member, memberFor, type Plan, proofName } from './state.ts';

/** A plan that has ended has dropped the cards that had not merged. */
function stageOf({ outcome }: Plan, { stage, mergedCommit }: Member): Stage {
  if (!outcome) return stage;
  return mergedCommit ? 'done' : 'dropped';
}

/** The revision that is asked about, or else the one that is being built. */
export function planViewOf(plan: Plan): PlanView {
  const { proposal, adopted } = plan;
  const proposed = adopted?.revision !== proposal?.revision && !plan.rejected;
  const { blueprint, revision = null } = (proposed ? proposal : adopted) ?? {};
  const proof = plan.proof?.of === proofName(plan) && !proposed ? plan.proof : null;
  return {
    key: plan.key,
    project: plan.project,
    revision,
    outcome: blueprint?.outcome ?? null,
    requirements: (blueprint?.requirements ?? []).map((requirement) => {
      const grade = proof?.grades.find((given) => given.requirement === requirement.id);
      return {
        ...requirement,
        verdict: grade?.verdict ?? null,
        evidence: grade?.evidence ?? null,
        checkedBy: grade?.by ?? null,
      };
    }),
    cards: [...(blueprint?.cards ?? []), ...plan.repairs].map((planned) => {
      const member = memberFor(plan, planned.id);
      const costUsd = member ? costOfMember(member) : 0;
      return {
        ...planned,
        key: member?.key ?? null,
        stage: member ? stageOf(plan, member) : null,
        mergedCommit: member?.mergedCommit ?? null,
        asks: Boolean(member?.ask) && !plan.outcome,
        costUsd,
      };
    }),
    decisions: plan.guidance.map(({ by, question = null, text, card: from = null }, place) => ({
      id: `D${place + 1}`,
      by,
      question,
      text,
      card: from,
    })),
    amendments: plan.amendments,
    provedAt: proof?.work.head ?? null,
    ...(proof?.elsewhere && { provedElsewhere: headsElsewhere(proof) }),
    ...(plan.steward.key && { steward: plan.steward.key }),
    ...(plan.outcome?.kind === 'dropped' && { dropped: true }),
    acceptedBy: proof?.waiver?.by.name ?? null,
    costUsd: totalOf(plan),
    capUsd: capOf(plan),
  };
}
