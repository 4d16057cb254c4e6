// A merged card that a person has reverted counts as dropped, so that the plan neither builds on it nor brings it back.
import { hashOf } from '../hash.ts';
import type { FindRevertsStep } from '../steps.ts';
import { paragraphs } from '../text/markdown.ts';
import { sayOfPlan } from '../text/plan.ts';
import { tell } from '../work-item/history.ts';
import { update } from '../work-item/state.ts';
import type { StepRule } from '../work-item/step.ts';
import { hostStep } from '../work-item/turns.ts';
import {
  currentMembers,
  currentProposal,
  type Member,
  memberFor,
  mergedCards,
  type Plan,
  readyCards,
  wrongMember,
} from './state.ts';

/** What a look for reverts holds for: the next revision, or the cards that are filed next. */
const purposeOf = (plan: Plan): string =>
  hashOf(
    currentProposal(plan) ? [readyCards(plan), plan.members.length, wrongMember(plan)?.ask?.id] : plan.input.revision,
    16,
  );

export const isRevertCheckDue = (plan: Plan): boolean =>
  mergedCards(plan).length > 0 && plan.revertsChecked !== purposeOf(plan);

export const findReverts = {
  status: 'Checking that its merged cards still stand.',
  input: (plan): FindRevertsStep => ({
    ...hostStep(plan, 'reverts'),
    merges: currentMembers(plan).flatMap(({ project = plan.project, key, mergedCommit: commit }) =>
      commit ? { project, key, commit } : [],
    ),
  }),
  fold(plan, commits, { began }, now) {
    const undone = currentMembers(plan).filter(({ mergedCommit }) => mergedCommit && commits.includes(mergedCommit));
    if (undone.length === 0) return { ...plan, revertsChecked: purposeOf(began) };
    const members = plan.members.map(
      (member): Member =>
        undone.includes(member)
          ? { ...member, stage: 'dropped', ask: null, mergedCommit: null, reverted: true }
          : member,
    );
    // A repair that has not been filed was planned for what the revert took away.
    const repairs = plan.repairs.filter(({ id }) => memberFor(plan, id));
    const text = sayOfPlan.reverted(undone);
    const told = update(plan, { input: { setback: paragraphs(plan.input.setback, text) } });
    return tell({ ...(currentProposal(plan) ? plan : told), members, repairs }, now, text);
  },
} satisfies StepRule<Plan, string[]>;
