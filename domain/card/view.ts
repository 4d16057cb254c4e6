import { hashOf } from '../hash.ts';
import { clip } from '../limits.ts';
import { planViewOf } from '../plan/view.ts';
import type { CardView } from '../schemas/card-view.ts';
import { planReport } from '../text/plan.ts';
import { endingLine } from '../text/status.ts';
import type { Report } from '../work-item/report.ts';
import type { Stage } from '../work-item/stage.ts';
import { costOf, totalOf } from './money.ts';
import { type Card, isPaused, textOf } from './state.ts';

export type { CardView };

/** What the project's poll compares, to tell a card only what is new to it. */
export interface Watch {
  source: string;
  text: string;
  settings: string;
  pull: { number: number; seen: string | null } | null;
  /** The head whose hosted checks the card waits for. */
  checks: { head: string; since: number } | null;
}

export interface CardMemo {
  view: CardView;
  watch: Watch;
}

export function memoOf(card: Card, working: boolean): CardMemo {
  return { view: viewOf(card, working), watch: watchOf(card) };
}

export function viewOf(card: Card, working = false): CardView {
  const { key, project, stage, status, ask, host, life, startedAt } = card;
  return {
    key,
    project,
    title: clip(card.source.title, 300),
    stage,
    status,
    kind: card.plan ? 'plan' : 'card',
    plan: card.assignment?.plan ?? null,
    costUsd: costOf(card),
    totalUsd: totalOf(card),
    estimated: card.turns.some((turn) => turn.estimated),
    mergedCommit: card.merged?.commit ?? null,
    ask,
    askedAt: card.asked.find(({ id }) => id === ask?.id)?.at ?? null,
    working,
    paused: isPaused(card),
    url: card.source.url,
    pullRequest: card.pull?.url ?? null,
    host,
    flaky: card.flakyTrees.length > 0,
    life,
    startedAt,
    changedAt: card.story.at(-1)?.at ?? startedAt,
  };
}

function watchOf({ source, settings, work, pull, checks }: Card): Watch {
  const unchecked =
    pull?.head && pull.head === work?.head && checks?.head !== pull.head && settings.policy.checks !== 'none';
  return {
    source: hashOf(source.problem ?? source, 16),
    text: textOf(source),
    settings: hashOf(settings, 16),
    pull: pull && { number: pull.number, seen: pull.seen },
    checks: unchecked && pull.head ? { head: pull.head, since: pull.publishedAt } : null,
  };
}

export function reportOf(card: Card): Report {
  const { project, key, stage, status, ask, contract, guidance, pull } = card;
  return {
    project,
    key,
    life: card.life,
    startedAt: card.startedAt,
    title: card.source.title,
    url: card.source.url,
    stage,
    status,
    ask,
    settled: card.asked.flatMap(({ id, settled }) => (settled ? { askId: id, text: settled } : [])),
    contract: card.plan ? null : contract,
    plan: card.plan?.adopted ? planReport(planViewOf(card, card.plan)) : null,
    guidance: card.plan?.adopted ? [] : guidance,
    findings: card.verdict?.findings ?? [],
    pullRequest: pull && { number: pull.number, url: pull.url },
    mergedCommit: card.merged?.commit ?? null,
    costUsd: totalOf(card),
  };
}

/** The card as it will stand once its ending is written to the tracker. */
export function asEnded(card: Card, now: number): Card {
  const stage: Stage = card.merged ? 'done' : 'dropped';
  return { ...card, stage, status: endingLine(card), ask: null, endedAt: card.endedAt ?? now };
}

/** Changes when the tracker and chat should be told. The steps within a stage are not worth a write each. */
export function reportMark(card: Card, working: boolean): string {
  const { stage, ask, contract, guidance, verdict, pull } = card;
  return hashOf([stage, ask, contract?.revision, guidance.length, verdict?.id, pull?.url, working || card.status], 16);
}
