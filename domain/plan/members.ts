// Filing a plan's cards, telling them what they need to know, and hearing how they get on.
import { sumUsd } from '../budget/usage.ts';
import { hashOf } from '../hash.ts';
import type { NewCard } from '../ports/tracker.ts';
import type { PlannedCard } from '../schemas/outputs.ts';
import { plannedCardBody } from '../text/plan.ts';
import type { Progress } from '../work-item/assignment.ts';
import type { CardEvent } from '../work-item/events.ts';
import { tell } from '../work-item/history.ts';
import { LABELS, labelled } from '../work-item/labels.ts';
import { type CardId, cardName } from '../work-item/names.ts';
import { hasRoomFor } from '../work-item/replies.ts';
import { hasEnded } from '../work-item/stage.ts';
import { update } from '../work-item/state.ts';
import { planFund } from '../work-item/turns.ts';
import { overtaken } from './planning.ts';
import {
  costOfMember,
  currentMembers,
  currentProposal,
  type Filed,
  type Member,
  memberFor,
  overtaking,
  type Plan,
  plannedCards,
  readyCards,
} from './state.ts';

export function filingsOf(plan: Plan): { planned: PlannedCard; card: NewCard }[] {
  const labels = [LABELS.planned, ...(labelled(plan.source, 'upkeep') ? [LABELS.upkeep] : [])];
  return readyCards(plan).map((planned) => {
    const earlier = plan.members.filter((member) => member.card.id === planned.id).length;
    const id = `plan-${hashOf([plan.runId, planned, earlier], 24)}`;
    return { planned, card: { id, title: planned.title, body: plannedCardBody(plan, planned), labels } };
  });
}

export function filed(plan: Plan, cards: Filed[], _: unknown, now: number): Plan {
  const progress = { stage: 'backlog', ask: null, mergedCommit: null, starvedAt: null } as const;
  const fresh = { ...progress, costs: {}, told: '', superseded: false, escalated: null };
  const members = cards.map(({ planned: card, key, text }) => ({
    ...fresh,
    ...(card.project && { project: card.project }),
    card,
    key,
    text,
  }));
  const text = `Filed ${members.map((member) => `${member.card.id} as ${cardName(member)}`).join(', ')}.`;
  return tell({ ...plan, members: [...plan.members, ...members] }, now, text);
}

/** Cards that run side by side merge in any order, so any card that no other waits for may be the last. */
const mayMergeLast = (plan: Plan, id: string): boolean =>
  !plannedCards(plan).some((other) => other.blockedBy.includes(id) && !memberFor(plan, other.id));

/** Those that may still merge. */
export const unmergedMembers = ({ members }: Plan): Member[] =>
  members.filter(({ stage, mergedCommit }) => !hasEnded(stage) && !mergedCommit);

function eventFor(plan: Plan, { superseded, project, card: { id, scope }, text }: Member): CardEvent {
  const { key, guidance: decisions } = plan;
  const { paused, interrupts } = plan.control;
  const name = cardName({ project: project && plan.project, key });
  if (plan.outcome?.kind === 'dropped') return { kind: 'withdrawn', why: `Its plan ${name} was dropped.` };
  if (superseded) return { kind: 'withdrawn', why: `A new revision of its plan ${name} replaces it.` };
  const { approval = null, authors = [] } = plan.adopted ?? {};
  const fund = planFund(plan);
  const assignment = { plan: key, fund, scope, text, decisions, approval, paused, interrupts };
  const elsewhere = project && { from: { project: plan.project, authors }, fund: { ...fund, project: plan.project } };
  return {
    kind: 'assignment',
    assignment: { ...assignment, ...elsewhere, ...(mayMergeLast(plan, id) && { last: true }) },
  };
}

/** What the plan's open cards have yet to be told. `key` is the card's name in the plan's project. */
export function untoldEvents(plan: Plan): { key: string; to: CardId; event: CardEvent; hash: string }[] {
  return unmergedMembers(plan).flatMap((member) => {
    const event = eventFor(plan, member);
    const hash = hashOf(event, 16);
    return hash === member.told ? [] : { key: cardName(member), to: idOf(plan, member), event, hash };
  });
}

/** `delivered` is false when the card was not running. */
export type Told = { key: string; hash: string; delivered: boolean };

export function informed(plan: Plan, told: Told[]): Plan {
  const members = plan.members.map((member): Member => {
    const sent = told.find(({ key }) => key === cardName(member));
    if (!sent) return member;
    return { ...member, told: sent.hash, stage: sent.delivered || member.mergedCommit ? member.stage : 'dropped' };
  });
  return { ...plan, members };
}

const idOf = (plan: Plan, { project = plan.project, key }: Member): CardId => ({ project, key });

/** Whether a card that begins again is still this plan's. */
export const stillWants = (plan: Plan, { project, key }: CardId): boolean =>
  !plan.outcome && currentMembers(plan).some((member) => member.key === key && idOf(plan, member).project === project);

/** What a person has said to one of its cards, and that card passes on, becomes a decision of the plan. */
export function progressed(before: Plan, progress: Progress, now: number): Plan {
  const { project, key, runId, costUsd, answers, ...standing } = progress;
  const member = before.members.find((known) => known.key === key && known.project === project);
  if (!member) return before;
  const members = before.members.map((known) =>
    known === member
      ? { ...known, ...(!known.reverted && standing), costs: { ...known.costs, [runId]: costUsd } }
      : known,
  );
  const fresh = answers.filter(({ id }) => !before.guidance.some((known) => known.id === id));
  const decisions = fresh.length > 0 && hasRoomFor(before, JSON.stringify(fresh)) ? fresh : [];
  const plan = {
    ...update(before, { spend: { cardsUsd: sumUsd(members.map(costOfMember)) } }),
    members,
    guidance: [
      ...before.guidance,
      ...decisions.map((answer) => ({ ...answer, card: cardName(member), ...(project && { project }) })),
    ],
  };
  if (!standing.mergedCommit || member.mergedCommit || member.reverted) return plan;

  const told = tell(plan, now, `${member.card.id} (${cardName(member)}) has merged.`);
  if (plan.outcome) return told;
  if (member.superseded) return overtaken(told, member.card, now);
  const proposal = currentProposal(plan);
  const late = proposal && proposal.revision !== plan.adopted?.revision && overtaking(plan, proposal.blueprint);
  return late ? overtaken(told, late, now) : told;
}
