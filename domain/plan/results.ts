// How a plan takes in its steps' results and its cards' progress.
import type { Begun, PlanResult } from '../card/begun.ts';
import { type Card, contractName, tell, withContract } from '../card/state.ts';
import { short } from '../card/work.ts';
import { hashOf } from '../hash.ts';
import { byteLength, LIMITS } from '../limits.ts';
import type { Blueprint, Grade, PlannedCard } from '../schemas/blueprint.ts';
import { bullets, paragraphs, plural } from '../text/markdown.ts';
import { repairCardFor, sayOfPlan } from '../text/plan.ts';
import { pendingAmendments, problemsOf, sourcesOf } from './checks.ts';
import { wrongMember } from './orders.ts';
import {
  type Filed,
  type Member,
  mergedCards,
  overtaking,
  type Plan,
  type Progress,
  proofName,
  ungraded,
} from './state.ts';

export const withPlan = (card: Card, plan: Plan, changes: Partial<Plan>): Card => ({
  ...card,
  plan: { ...plan, ...changes },
});

function amend({ members }: Plan, key: string, changes: Partial<Member>): Member[] {
  return members.map((member) => (member.key === key ? { ...member, ...changes } : member));
}

export function afterPlanStep(card: Card, plan: Plan, begun: Begun, result: PlanResult, now: number): Card {
  switch (result.kind) {
    case 'found':
      return withPlan(card, plan, { founded: true });
    case 'adopt':
      return adopted(card, plan, now);
    case 'file':
      return filed(card, plan, result.filed, now);
    case 'direct': {
      const told = (member: Member): Member => {
        const sent = result.told.find(({ key }) => key === member.key);
        if (!sent) return member;
        const vanished = !sent.heard && !member.mergedCommit;
        return { ...member, told: sent.mark, stage: vanished ? 'dropped' : member.stage };
      };
      return withPlan(card, plan, { members: plan.members.map(told) });
    }
    case 'replan':
      return replanned(card, plan, now);
    case 'prove': {
      const { work, grades } = result.proved;
      const of = proofName(begun.card.plan ?? plan);
      const proof = { of, work, grades: grades.map((grade) => ({ ...grade, by: 'command' as const })), waiver: null };
      return tell(
        withPlan(card, plan, { proof }),
        now,
        `Ran ${plural(grades.length, 'check')} on ${short(work.head)}.`,
      );
    }
    case 'mend': {
      if (!plan.proof) return card;
      const repairs = [...plan.repairs, repairCardFor(plan, plan.proof)];
      return { ...withPlan(card, plan, { repairs }), repairs: card.repairs + 1 };
    }
    case 'conclude':
      if (!plan.proof || card.dropped || card.basis !== card.drafted) return card;
      return tell({ ...card, merged: { commit: plan.proof.work.head, at: now, gate: null } }, now, 'The proof holds.');
  }
}

/** Takes in a planning turn. Merged cards stay as they were, whatever it says of them. */
export function planned(card: Card, plan: Plan, begun: Begun, given: Blueprint, now: number): Card {
  const late = overtaking(plan, given, mergedCards(begun.card.plan ?? plan));
  if (late) return overtaken(card, late, now);
  const merged = mergedCards(plan).filter((kept) => !plan.repairs.some(({ id }) => id === kept.id));
  const kept = merged.map(({ id }) => id);
  // A question that comes back after its answer would be asked and paid for without end.
  const questions = given.questions.filter((asked) => !card.guidance.some(({ question }) => question?.includes(asked)));
  const blueprint = { ...given, questions, cards: [...merged, ...given.cards.filter(({ id }) => !kept.includes(id))] };
  const problems = questions.length > 0 ? [] : problemsOf(blueprint, sourcesOf(begun.card), kept);
  if (problems.length > 0) {
    const correction = bullets(problems.slice(0, 30));
    const told = tell(withPlan(card, plan, { blueprint, correction }), now, sayOfPlan.unsound(correction));
    return plan.correction ? { ...told, park: { reason: 'plan_wrong', text: sayOfPlan.unsound(correction) } } : told;
  }

  const draft = {
    outcome: blueprint.outcome,
    acceptance: blueprint.requirements.map(({ id, text, check }) => ({ text: `${id}: ${text}`, check })),
    scope: { in: [...new Set(blueprint.cards.flatMap(({ scope }) => scope))], out: [] },
    questions,
  };
  const next = withContract(card, begun.card.basis, { ...draft, hash: hashOf(blueprint), grants: [] });
  return tell(
    withPlan(next, plan, { blueprint, correction: null }),
    now,
    `Drafted revision ${next.contract?.revision} of the plan.`,
  );
}

/** What the revision wanted of that card would be lost, so the planner has to say it again as new work. */
function overtaken(card: Card, merged: PlannedCard, now: number): Card {
  const text = sayOfPlan.overtaken(merged);
  return tell({ ...card, basis: card.basis + 1, setback: paragraphs(card.setback, text) }, now, text);
}

function adopted(card: Card, plan: Plan, now: number): Card {
  const { contract, contractApproval } = card;
  const { blueprint } = plan;
  if (!contract || !blueprint || card.basis !== card.drafted) return card;
  const approval = contractApproval?.of === contractName(contract) ? contractApproval : null;
  const stays = (member: Member): boolean =>
    member.mergedCommit !== null ||
    // Only a person's word files the same work again once it was dropped.
    ((member.stage !== 'dropped' || !approval) &&
      blueprint.cards.some((planned) => hashOf(planned) === hashOf(member.card)));
  const changes = {
    adopted: { revision: contract.revision, blueprint, approval },
    members: plan.members.map((member) => (stays(member) ? member : { ...member, superseded: true })),
    repairs: plan.repairs.filter(({ id }) => mergedCards(plan).some((merged) => merged.id === id)),
    amendments: [
      ...plan.amendments,
      ...pendingAmendments(card, plan).map((amendment) => ({ ...amendment, by: approval?.by.name ?? '' })),
    ],
  };
  return tell(
    withPlan(card, plan, changes),
    now,
    `Building revision ${contract.revision}, of ${plural(blueprint.cards.length, 'card')}.`,
  );
}

function filed(card: Card, plan: Plan, cards: Filed[], now: number): Card {
  const fresh = { stage: 'backlog', ask: null, mergedCommit: null, starvedAt: null, superseded: false } as const;
  const members = cards.map(({ planned, key, text }) => ({
    ...fresh,
    card: planned,
    key,
    text,
    costs: {},
    told: '',
    escalated: null,
  }));
  const text = `Filed ${cards.map(({ planned, key }) => `${planned.id} as ${key}`).join(', ')}.`;
  return tell(withPlan(card, plan, { members: [...plan.members, ...members] }), now, text);
}

function replanned(card: Card, plan: Plan, now: number): Card {
  const member = wrongMember(plan);
  if (!member?.ask) return card;
  const members = amend(plan, member.key, { escalated: member.ask.id });
  const setback = `${member.card.id} (${member.key}) has stopped. ${member.ask.text}`;
  return tell(
    { ...withPlan(card, plan, { members, replans: plan.replans + 1 }), basis: card.basis + 1, setback },
    now,
    setback,
  );
}

/** A requirement that the judge passes over was not checked. */
export function judged(card: Card, plan: Plan, given: Grade[], now: number): Card {
  const { proof } = plan;
  if (!proof) return card;
  const grades = ungraded(plan).map(({ id }) => {
    const own = given.filter(({ requirement }) => requirement === id);
    const missing = { requirement: id, verdict: 'unknown' as const, evidence: 'The judge did not grade it.' };
    return { ...(own.find(({ verdict }) => verdict !== 'met') ?? own[0] ?? missing), by: 'judge' as const };
  });
  const next = withPlan(card, plan, { proof: { ...proof, grades: [...proof.grades, ...grades] } });
  return tell(next, now, `The judge graded ${plural(grades.length, 'requirement')}.`);
}

/** An answer that a person gave to one of its cards becomes a decision of the plan. */
export function progressed(card: Card, plan: Plan, progress: Progress, now: number): Card {
  const { key, life, costUsd, answers, ...standing } = progress;
  const member = plan.members.find((known) => known.key === key);
  if (!member) return card;
  const members = amend(plan, key, { ...standing, costs: { ...member.costs, [life]: costUsd } });
  const fresh = answers.filter(({ id }) => !card.guidance.some((known) => known.id === id));
  const guidance = [...card.guidance, ...fresh.map((answer) => ({ ...answer, card: key }))];
  const fits = byteLength(JSON.stringify(guidance)) <= LIMITS.guidance;
  const next = { ...withPlan(card, plan, { members }), guidance: fits ? guidance : card.guidance };
  if (!standing.mergedCommit || member.mergedCommit) return next;

  const told = tell(next, now, `${member.card.id} (${key}) has merged.`);
  if (member.superseded) return overtaken(told, member.card, now);
  const pending = card.drafted === card.basis && card.contract?.revision !== plan.adopted?.revision && plan.blueprint;
  const late = pending && overtaking({ ...plan, members }, pending);
  return late ? overtaken(told, late, now) : told;
}
