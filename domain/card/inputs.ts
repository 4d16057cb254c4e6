// What a card sends with every step on its host, and with every turn.

import type { HostStep } from '../steps.ts';
import type { Role } from '../turn/roles.ts';
import type { TurnStep } from '../turn/step.ts';
import { undelivered } from '../work-item/deliveries.ts';
import { hostStep, turnStep } from '../work-item/turns.ts';
import { isMergeApproved } from './approvals.ts';
import type { CardIdentity } from './identity.ts';
import { fingerprintOf } from './landings.ts';
import type { Card } from './state.ts';

export function identityOf({ source, merge: { reported, dismissed } }: Card): CardIdentity {
  return { ...fingerprintOf(source), reported, dismissed };
}

export function cardStep(card: Card, log: string): HostStep {
  const approved = isMergeApproved(card) ? card.change.work?.head : card.gate.setUpApproval?.of;
  return { ...hostStep(card, log), approved };
}

export function cardTurn(card: Card, role: Role): TurnStep {
  const { work, job, conflicts, frozen } = card.change;
  return {
    ...turnStep(card, role, work?.head),
    // Any other role comes after the contract's approval.
    ...(role !== 'draft' && { recalls: true }),
    ...cardStep(card, role),
    contract: card.draft.contract,
    guidance: card.guidance,
    undelivered: undelivered(card),
    continuity: { of: `${card.input.revision}-${card.control.restarts}`, stay: card.placement.count },
    work,
    job,
    conflicts,
    frozen: frozen?.files,
    testNote: frozen?.note,
    decisions: card.assignment?.decisions,
    plannedScope: card.assignment?.scope,
  };
}
