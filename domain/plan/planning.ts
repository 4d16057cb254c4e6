// Drafting a revision of the plan, and taking it up.
import { isTrusted, requestersOf } from '../access/cards.ts';
import { type Contract, unanswered } from '../card/contract.ts';
import { hashOf } from '../hash.ts';
import type { Blueprint, PlannedCard } from '../schemas/outputs.ts';
import { bullets, paragraphs, plural } from '../text/markdown.ts';
import { sayOfPlan } from '../text/plan.ts';
import { append, tell } from '../work-item/history.ts';
import { cardName } from '../work-item/names.ts';
import { parked, update } from '../work-item/state.ts';
import { turnRule, turnStep } from '../work-item/turns.ts';
import { pendingAmendments, problemsOf, sourcesOf } from './checks.ts';
import { placementProblems, withProjects } from './projects.ts';
import {
  currentProposal,
  type Member,
  mergedCards,
  overtaking,
  type Plan,
  type Proposal,
  superseded,
  wrongMember,
} from './state.ts';

export const planning = turnRule<Plan>('plan', {
  input(plan) {
    const { rejected, proposal } = plan;
    const last = (rejected ?? proposal)?.blueprint ?? null;
    const planning = { last, merged: mergedCards(plan), correction: rejected?.problems ?? null };
    const { planIn } = plan.settings.policy;
    const otherProjects = planIn && Object.fromEntries(planIn.map((name) => [name, null]));
    return { ...turnStep(plan, 'plan'), decisions: plan.guidance, planning, otherProjects };
  },
  answered: (plan, outcome, began, now) =>
    outcome.kind === 'planned' ? planned(plan, began, outcome.blueprint, now) : plan,
});

/** Merged cards stay as they were, whatever the turn says of them. */
function planned(plan: Plan, began: Plan, given: Blueprint, now: number): Plan {
  const late = overtaking(plan, withProjects(given, plan.project), mergedCards(began));
  if (late) return overtaken(plan, late, now);
  const merged = mergedCards(plan).filter((card) => !plan.repairs.some(({ id }) => id === card.id));
  const kept = merged.map(({ id }) => id);
  const questions = unanswered(given.questions, plan.guidance);
  const written = { ...given, questions, cards: [...merged, ...given.cards.filter(({ id }) => !kept.includes(id))] };
  const blueprint = withProjects(written, plan.project);
  // Said only once, since a planner may merely have worded the card anew.
  const rewritten = given.cards.filter(
    (card) => !plan.rejected && merged.some(({ id, body }) => id === card.id && body !== card.body),
  );
  const found =
    questions.length > 0
      ? []
      : [
          ...rewritten.map(sayOfPlan.mergedAlready),
          ...problemsOf(blueprint, sourcesOf(began), kept),
          ...placementProblems(written, plan, kept),
        ];
  if (found.length > 0) {
    const problems = bullets(found.slice(0, 30));
    const told = tell({ ...plan, rejected: { blueprint, problems } }, now, sayOfPlan.unsound(problems));
    return plan.rejected ? parked(told, 'plan_wrong', sayOfPlan.unsound(problems)) : told;
  }

  const earlier = plan.proposal;
  const revision = (earlier?.revision ?? 0) + 1;
  const inputRevision = began.input.revision;
  const proposal = { revision, hash: hashOf(blueprint), blueprint, inputRevision, approval: null };
  const noted = earlier ? append(plan, 'earlierContracts', asContract(earlier)) : plan;
  const next = { ...update(noted, { input: { setback: null } }), proposal, rejected: null };
  return tell(next, now, `Drafted revision ${revision} of the plan.`);
}

/** A revision as it is shown where a card would show its contract. */
export function asContract({ revision, hash, blueprint }: Proposal): Contract {
  return {
    outcome: blueprint.outcome,
    acceptance: blueprint.requirements.map(({ id, text, check }) => ({ text: `${id}: ${text}`, check })),
    scope: {
      in: [
        ...new Set(
          blueprint.cards.flatMap(({ project, scope }) =>
            scope.map((glob) => (project ? `${project}: ${glob}` : glob)),
          ),
        ),
      ],
      out: [],
    },
    questions: blueprint.questions,
    hash,
    grants: [],
    revision,
  };
}

/** What the revision wanted of that card would be lost, so the planner has to say it again as new work. */
export function overtaken(plan: Plan, merged: PlannedCard, now: number): Plan {
  const text = sayOfPlan.overtaken(merged);
  const input = { revision: plan.input.revision + 1, setback: paragraphs(plan.input.setback, text) };
  return tell(update(plan, { input }), now, text);
}

export function adopted(plan: Plan, _: unknown, __: unknown, now: number): Plan {
  const proposal = currentProposal(plan);
  if (!proposal) return plan;
  const { revision, blueprint, approval } = proposal;
  const stays = (member: Member): boolean =>
    member.mergedCommit !== null ||
    // Only a person's word files the same work again once it was dropped.
    ((member.stage !== 'dropped' || !approval) && blueprint.cards.some((card) => hashOf(card) === hashOf(member.card)));
  const amendments = pendingAmendments(plan).map((amendment) => ({ ...amendment, by: approval?.by.name ?? '' }));
  const next = {
    ...plan,
    adopted: { revision, blueprint, approval, authors: isTrusted(plan) ? requestersOf(plan) : [] },
    members: plan.members.map((member) => (stays(member) ? member : superseded(member))),
    repairs: plan.repairs.filter(({ id }) => mergedCards(plan).some((merged) => merged.id === id)),
    amendments: [...plan.amendments, ...amendments],
  };
  return tell(next, now, `Building revision ${revision}, of ${plural(blueprint.cards.length, 'card')}.`);
}

export function replanned(plan: Plan, _: unknown, __: unknown, now: number): Plan {
  const wrong = wrongMember(plan);
  const ask = wrong?.ask;
  if (!ask) return plan;
  const members = plan.members.map((member) => (member === wrong ? { ...member, escalated: ask.id } : member));
  const setback = `${wrong.card.id} (${cardName(wrong)}) has stopped. ${ask.text}`;
  const revised = update(plan, { input: { revision: plan.input.revision + 1, setback } });
  return tell({ ...revised, members, replans: plan.replans + 1 }, now, setback);
}
