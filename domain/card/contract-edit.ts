// A person's own edit of the contract. It becomes a revision as a draft does, and no agent takes a turn.

import { nameOf } from '../access/identity.ts';
import type { CostRange } from '../budget/estimate.ts';
import { hashOf } from '../hash.ts';
import type { HostStep } from '../steps.ts';
import { refusal } from '../text/asks.ts';
import type { Draft } from '../turn/roles.ts';
import { type Ruling, withNewInput } from '../work-item/replies.ts';
import type { Reply } from '../work-item/reply.ts';
import { interrupted, update, withRequesters } from '../work-item/state.ts';
import type { RunningStep, StepRule } from '../work-item/step.ts';
import { draftOf } from './contract.ts';
import { drafted } from './draft.ts';
import { cardStep } from './inputs.ts';
import { type Card, withRoundsReset } from './state.ts';

export interface EditStep extends HostStep {
  draft: Draft;
}

/** What only a host can add to a draft, since it takes the charter on the base. */
export interface CheckedDraft {
  draft: Draft;
  grants: string[];
  costRange?: CostRange | null;
}

export function editContract(card: Card, { draft, revision, by }: Extract<Reply, { kind: 'contract' }>): Ruling<Card> {
  const { contract, inputRevision } = card.draft;
  if (!contract) return refusal.noContract(card.key);
  if (revision !== contract.revision) return refusal.staleEdit(revision, contract.revision);
  if (inputRevision !== card.input.revision) return refusal.beingRevised(card.key);
  if (hashOf(draftOf(draft)) === hashOf(draftOf(contract))) {
    return { item: card, done: 'Contract left as it is', keepsAsk: true };
  }
  const next = update(interrupted(withNewInput(withRoundsReset(card))), { change: { question: null, job: null } });
  const edit = { draft, by: nameOf(by), inputRevision: next.input.revision };
  // Under `selfApproval: false`, nobody approves their own words.
  const item = withRequesters(update(next, { draft: { edit } }), [by.account]);
  return { item, done: 'Contract edited', next: `It becomes revision ${revision + 1}.` };
}

export const checkEdit = {
  status: 'Checking the edited contract.',
  log: 'edit',
  runsWhilePaused: true,
  input(card: Card): EditStep {
    if (!card.draft.edit) throw new Error('This step needs an edited contract.');
    return { ...cardStep(card, 'edit'), draft: card.draft.edit.draft };
  },
  fold(card: Card, checked: CheckedDraft, { began }: RunningStep<Card>, now: number): Card {
    const { edit } = card.draft;
    if (!edit || card.outcome) return card;
    // Feedback that came after the edit still calls for a draft, which then starts from the edit.
    const asEdited = update(began, { input: { revision: edit.inputRevision } });
    return drafted(update(card, { draft: { edit: null } }), { kind: 'drafted', ...checked }, asEdited, now, edit.by);
  },
} satisfies StepRule<Card, CheckedDraft>;
