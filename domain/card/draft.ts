// Drafting the contract, and checking that it can be met.
import { outsideDecisions, planApprovalFor } from '../access/other-projects.ts';
import { hashOf } from '../hash.ts';
import { say } from '../text/asks.ts';
import type { TurnOutcome } from '../turn/step.ts';
import { append, tell } from '../work-item/history.ts';
import { cardName } from '../work-item/names.ts';
import { parked, textHash, update } from '../work-item/state.ts';
import { type Contract, contractName, unanswered } from './contract.ts';
import { cardTurn } from './inputs.ts';
import { foundQuestion, mayBeQuestion } from './report.ts';
import type { Card } from './state.ts';
import { unlessLanded } from './turn.ts';

export const draft = unlessLanded('draft', {
  input: (card) => ({ ...cardTurn(card, 'draft'), mayBeQuestion: mayBeQuestion(card) }),
  answered(card, outcome, began, now) {
    if (outcome.kind === 'question') return foundQuestion(card, now);
    return outcome.kind === 'drafted' ? drafted(card, outcome, began, now) : card;
  },
});

export const readiness = unlessLanded('readiness', {
  input: (card) => cardTurn(card, 'readiness'),
  answered(card, outcome, began) {
    if (outcome.kind !== 'judged') return card;
    const { ready, problem } = outcome.readiness;
    if (!ready) return parked(card, 'plan_wrong', say.planWrong(problem));
    return update(card, { draft: { ready: began.draft.contract?.revision ?? null } });
  },
});

export function drafted(
  card: Card,
  outcome: Extract<TurnOutcome, { kind: 'drafted' }>,
  began: Card,
  now: number,
  editor?: string,
): Card {
  const earlier = card.draft.contract;
  const document = { ...outcome.draft, questions: unanswered(outcome.draft.questions, card.guidance) };
  const revision = (earlier?.revision ?? 0) + 1;
  const contract = { ...document, hash: hashOf(document), grants: outcome.grants, revision };
  const inputRevision = began.input.revision;
  const next = update(earlier ? append(card, 'earlierContracts', earlier) : card, {
    draft: { contract, inputRevision, pathRequests: [], costRange: outcome.costRange },
    input: { setback: card.input.revision === inputRevision ? null : card.input.setback },
  });
  const told = tell(next, now, `${editor ? `${editor} wrote` : 'Drafted'} revision ${revision} of the contract.`);
  return outcome.inPlan ? coveredByPlan(told, contract, began) : told;
}

/** A plan's approval covers the card as it was planned. It never covers a protected path. */
export function coveredByPlan(card: Card, contract: Contract, began: Card): Card {
  const { assignment, source } = began;
  const approval = outsideDecisions(card).length === 0 && planApprovalFor(began);
  if (contract.grants.length > 0 || !approval || textHash(source) !== assignment?.text) return card;
  const plan = cardName({ project: assignment.from?.project, key: assignment.plan });
  const by = { ...approval.by, via: `${approval.by.via}, with the plan ${plan}` };
  return update(card, { draft: { approval: { ...approval, by, of: contractName(contract) } } });
}
