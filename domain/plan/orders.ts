// What a plan files, and what it and its cards tell each other.

import { costOf, planFund } from '../card/money.ts';
import type { News } from '../card/news.ts';
import type { Card } from '../card/state.ts';
import { hashOf } from '../hash.ts';
import { clip } from '../limits.ts';
import type { NewCard } from '../ports/tracker.ts';
import type { PlannedCard } from '../schemas/blueprint.ts';
import { plannedCardBody } from '../text/plan.ts';
import { LABELS, labelled } from '../work-item/labels.ts';
import { hasEnded } from '../work-item/stage.ts';
import { currentMembers, type Member, type Plan, type Progress, REPLANS, readyCards } from './state.ts';

export interface Filing {
  planned: PlannedCard;
  card: NewCard;
}

export interface Direction {
  key: string;
  news: News;
  mark: string;
}

/** A card whose contract has proved wrong, while the plan may still be revised for one. */
export function wrongMember(plan: Plan): Member | undefined {
  if (plan.replans >= REPLANS) return undefined;
  return currentMembers(plan).find(({ ask, escalated }) => ask?.reason === 'plan_wrong' && ask.id !== escalated);
}

export function filingsOf(card: Card, plan: Plan): Filing[] {
  const labels = [LABELS.planned, ...(labelled(card.source, 'upkeep') ? [LABELS.upkeep] : [])];
  return readyCards(plan).map((planned) => {
    const earlier = plan.members.filter((member) => member.card.id === planned.id).length;
    const id = `plan-${hashOf([card.life, planned, earlier], 24)}`;
    return { planned, card: { id, title: planned.title, body: plannedCardBody(card, plan, planned), labels } };
  });
}

/** What the plan's open cards have yet to be told. */
export function directionsOf(card: Card, plan: Plan): Direction[] {
  function newsFor({ superseded, card: { scope }, text }: Member): News {
    if (card.dropped) return { kind: 'withdrawn', why: `Its plan ${card.key} was dropped.` };
    if (superseded) return { kind: 'withdrawn', why: `A new revision of its plan ${card.key} replaces it.` };
    const { key, guidance: decisions, paused, interrupts } = card;
    const approval = plan.adopted?.approval ?? null;
    return {
      kind: 'assignment',
      assignment: { plan: key, fund: planFund(card), scope, text, decisions, approval, paused, interrupts },
    };
  }
  return plan.members
    .filter(({ stage, mergedCommit }) => !hasEnded(stage) && !mergedCommit)
    .flatMap((member) => {
      const news = newsFor(member);
      const mark = hashOf(news, 16);
      return mark === member.told ? [] : { key: member.key, news, mark };
    });
}

/** Whether a card that begins again is still this plan's. */
export function stillWants({ plan, merged, dropped }: Card, key: string): boolean {
  return plan !== null && !merged && !dropped && currentMembers(plan).some((member) => member.key === key);
}

export function progressOf(card: Card): Progress {
  const { key, life, stage, ask, guidance, merged, hold } = card;
  return {
    key,
    life,
    stage,
    ask: ask && { ...ask, text: clip(ask.text, 2000) },
    costUsd: costOf(card),
    mergedCommit: merged?.commit ?? null,
    starvedAt: hold?.starved ? (card.assignment?.fund.capUsd ?? null) : null,
    answers: guidance.filter(({ question }) => question),
  };
}
