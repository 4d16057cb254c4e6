// What a card sends with each step.

import { addUsd } from '../budget/usage.ts';
import { hashOf } from '../hash.ts';
import { mergedCards, type Plan, ungraded } from '../plan/state.ts';
import type { FinishStep, HostStep, ProveStep, PublishStep, Ticket, TurnStep, VerifyStep } from '../steps.ts';
import { commitMessage, pullRequestBody } from '../text/change.ts';
import { blocks, type Role } from '../turn/roles.ts';
import { labelled } from '../work-item/labels.ts';
import { logRef, slugOf, workRefs } from '../work-item/names.ts';
import type { Contract } from './contract.ts';
import { capOf, fundsOf, totalOf } from './money.ts';
import { nextSeat } from './panel.ts';
import { type Card, changeName, textOf } from './state.ts';
import type { Work } from './work.ts';

export const branchOf = (card: Card): string => `jidoka/${slugOf(card)}-${hashOf(card.life, 4)}`;

export function hostStep(card: Card, name: string): HostStep {
  const { project, key, life } = card;
  return {
    project,
    key,
    life,
    priority: card.source.priority,
    ref: `${workRefs(card)}${hashOf(life, 4)}-${card.restarts}-${card.placement}`,
    log: logRef(card, life, `${card.steps}-${name}`),
    approved: approvedCommit(card),
  };
}

function approvedCommit({ contract, work, mergeApproval, setUpApproval }: Card): string | undefined {
  return contract && work && mergeApproval?.of === changeName(contract, work) ? work.head : setUpApproval?.of;
}

/** It stays the same across a fault, so that the host's journal can answer, unless the turn's input has changed. */
export function turnId(card: Card, role: Role): string {
  const input = [card.life, card.basis, card.guidance.length, card.restarts, card.placement, card.work?.head];
  return `${card.turnsTaken + 1}-${role}-${hashOf(input, 8)}`;
}

export function turnStep(card: Card, role: Role): TurnStep {
  const { source, contract, guidance, work, job, conflicts, verdict, setback, frozen, assignment, plan } = card;
  return {
    ...hostStep(card, role),
    id: turnId(card, role),
    role,
    player: role === 'review' ? (nextSeat(card)?.name ?? null) : null,
    title: source.title,
    body: source.body,
    contract,
    guidance,
    work,
    job,
    conflicts,
    findings: role === 'fix' && verdict && !verdict.waiver ? verdict.findings.filter(blocks) : [],
    setback,
    frozen: frozen?.files ?? null,
    testNote: frozen?.note ?? null,
    decisions: assignment?.decisions ?? [],
    plannedScope: assignment?.scope ?? null,
    flaky: role === 'review' ? card.gate?.flakyFailure : undefined,
    mendsBase: labelled(source, 'repair'),
    capUsd: Math.min(card.settings.policy.budget.turnUsd, addUsd(capOf(card), -totalOf(card))),
    funds: fundsOf(card),
    probe: card.insisted,
    ...(plan && planTurn(card, plan, role)),
  };
}

function planTurn({ guidance: decisions }: Card, plan: Plan, role: Role): Partial<TurnStep> {
  const shared = { contract: null, guidance: [], decisions };
  if (role === 'judge') return { ...shared, work: plan.proof?.work ?? null, requirements: ungraded(plan) };
  return { ...shared, planning: { last: plan.blueprint, merged: mergedCards(plan), correction: plan.correction } };
}

export function proveStep(card: Card): ProveStep {
  return { ...hostStep(card, 'proof'), requirements: card.plan?.adopted?.blueprint.requirements ?? [] };
}

export function verifyStep(card: Card): VerifyStep {
  const { contract, work } = underWay(card);
  return {
    ...hostStep(card, 'gate'),
    contract,
    work,
    branch: card.pull?.head ? branchOf(card) : null,
    again: card.gateAgain,
    excused: card.excused,
    tryChecksOnBase: card.passOnBase?.revision !== contract.revision,
    frozen: card.settings.policy.frozenTests ? (card.frozen?.files ?? null) : null,
  };
}

export function publishStep(card: Card): PublishStep {
  const { contract, work } = underWay(card);
  return {
    ...hostStep(card, 'publish'),
    work,
    branch: branchOf(card),
    replace: !card.pull?.head,
    number: card.pull?.number ?? null,
    title: card.source.title,
    body: pullRequestBody(card, contract),
    review: { id: card.verdict?.id ?? '', findings: card.verdict?.findings ?? [] },
  };
}

export function ticketFor(card: Card): Ticket {
  const { contract, work } = underWay(card);
  return {
    ...hostStep(card, 'landing'),
    id: `${hashOf(card.life, 8)}-${card.steps}`,
    host: card.host ?? '',
    work,
    contract,
    text: textOf(card.source),
    ...commitMessage(card, contract),
    mergeApproved: card.mergeApproval?.of === changeName(contract, work),
    pullRequest: card.pull?.number ?? null,
    reviews: {
      taken: card.pull?.reviews ?? [],
      approving: card.mergeApproval?.by.via === 'review' ? card.mergeApproval.id : null,
    },
  };
}

export function finishStep(card: Card): FinishStep {
  return {
    ...hostStep(card, 'finish'),
    // A plan's commit is one of its cards', and has that card's receipt.
    merged: card.plan ? null : (card.merged?.commit ?? null),
    branch: card.settings.policy.pullRequests ? branchOf(card) : null,
    pullRequest: card.pull?.number ?? null,
  };
}

export function underWay({ contract, work }: Card): { contract: Contract; work: Work } {
  if (!contract || !work) throw new Error('This step needs a contract and work.');
  return { contract, work };
}
