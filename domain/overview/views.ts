// What lists, the tracker and the chat are shown of a card or a plan.

import { requestersOf } from '../access/cards.ts';
import { personOf } from '../access/rules.ts';
import { budgetOn, EMPTY_LEDGER, type Ledger, today } from '../budget/ledger.ts';
import { awaitedCard } from '../card/needed-card.ts';
import { awaitsPushes, refsOf, takeBranchOf } from '../card/refs.ts';
import { isReport, reportOf } from '../card/report.ts';
import { type Card, isTaken } from '../card/state.ts';
import type { CardOrPlan } from '../card-or-plan.ts';
import { hashOf } from '../hash.ts';
import { clip } from '../limits.ts';
import type { QueueRow } from '../merge-queue.ts';
import { planViewOf } from '../plan/view.ts';
import { type Pause, type Policy, type RedBase, type Settings, settingsFor } from '../policy.ts';
import type { CardView, Taken } from '../schemas/views.ts';
import type { CardRefs } from '../steps.ts';
import { planText } from '../text/plan.ts';
import { postedReport } from '../text/report.ts';
import { endingLine, WAITING_FOR } from '../text/status.ts';
import { takeCommands } from '../text/take-over.ts';
import { shownGuidance, undelivered, withDelivery } from '../work-item/deliveries.ts';
import type { CardId } from '../work-item/names.ts';
import { isDone, isPaused, mergeOf, textHash, totalOf, update } from '../work-item/state.ts';
import type { StatusUpdate } from '../work-item/status-update.ts';

/** What the project's poll compares, to tell a card only what is new to it. */
export interface Watch {
  source: string;
  text: string;
  settings: string;
  pull: { number: number; seen: string | null } | null;
  /** Set while it waits for a person, who may push to these. */
  refs?: CardRefs;
  /** The head whose hosted checks the card waits for. */
  checks: { head: string; since: number } | null;
  /** The keys of its open blockers, and of the card that a writing turn has asked to wait for. */
  blockers?: string[];
  needs?: { key: string; since: number };
}

export interface CardMemo {
  view: CardView;
  watch: Watch;
}

export const memoOf = (item: CardOrPlan, running: boolean): CardMemo => ({
  view: viewOf(item, running),
  watch: watchOf(item),
});

export function viewOf(item: CardOrPlan, running = false): CardView {
  const { key, project, kind, source, spend, history, startedAt } = item;
  const { stage, status, ask, waitsFor } = item.display;
  const { access } = item.settings.policy;
  const card = item.kind === 'card' ? item : null;
  return {
    key,
    project,
    title: clip(source.title, 300),
    stage,
    status: waitsFor ? WAITING_FOR[waitsFor] : withDelivery(item, status),
    kind: card && isReport(card) ? 'report' : kind,
    plan: item.assignment?.plan ?? null,
    ...(item.assignment?.from && { planProject: item.assignment.from.project }),
    costUsd: spend.usd,
    totalUsd: totalOf(item),
    estimated: spend.estimated,
    mergedCommit: mergeOf(item)?.commit ?? null,
    ask,
    askedAt: history.asked.find(({ id }) => id === ask?.id)?.at ?? null,
    working: running && !waitsFor,
    ...(waitsFor && { waitsFor }),
    paused: isPaused(item),
    url: source.url,
    pullRequest: card?.pullRequest.pull?.url ?? null,
    host: item.placement.host,
    flaky: Boolean(card?.gate.flakyTrees.length),
    life: item.runId,
    startedAt,
    changedAt: history.story.at(-1)?.at ?? startedAt,
    ...(access?.selfApproval === false && {
      requestedBy: [...new Set(requestersOf(item).flatMap((account) => personOf(access, account) ?? []))],
    }),
    ...(card && isTaken(card) && { taken: takenOf(card) }),
  };
}

function takenOf(card: Card): Taken {
  const { phase, by, inClone, note } = card.take;
  if (phase !== 'taken') return { by, branch: null, commands: null, note: '' };
  const branch = takeBranchOf(card);
  return { by, branch, commands: takeCommands(card.key, branch, inClone), note };
}

/** The memo of a stuck workflow is from before it stuck. */
export const asStuck = (view: CardView, cause: string): CardView => ({
  ...view,
  status: `Stuck, because its workflow keeps failing: ${cause}`,
  ask: null,
  askedAt: null,
  working: false,
  stuck: cause,
});

function watchOf(item: CardOrPlan): Watch {
  const { source, settings } = item;
  const blockers = source.blockedBy.flatMap(({ key, state }) => (state === 'open' ? key : []));
  const needs = item.kind === 'card' && awaitedCard(item);
  const known = {
    ...(blockers.length > 0 && { blockers }),
    ...(needs && { needs: { key: needs.key, since: needs.since } }),
    source: hashOf(source.problem ?? source, 16),
    text: textHash(source),
    settings: hashOf(settings, 16),
    ...(item.kind === 'card' && awaitsPushes(item) && { refs: refsOf(item) }),
  };
  if (item.kind === 'plan' || !item.pullRequest.pull) return { ...known, pull: null, checks: null };
  const { number, seen, head, publishedAt: since } = item.pullRequest.pull;
  const unchecked = head === item.change.work?.head && head !== item.pullRequest.checks?.head;
  const checks = head && unchecked && settings.policy.checks !== 'none' ? { head, since } : null;
  return { ...known, pull: { number, seen }, checks };
}

const refusalsOf = ({ replies }: CardOrPlan): NonNullable<StatusUpdate['refusals']> =>
  replies.flatMap(({ id, owedTo: account, text }) => (account ? { id, account, text } : []));

/** The item needs its whole history, so that every ask that was settled is named. */
export function statusUpdateOf(item: CardOrPlan): StatusUpdate {
  const { project, key, source, startedAt } = item;
  const { stage, status, ask } = item.display;
  const card = item.kind === 'card' ? item : null;
  const plan = item.kind === 'plan' && item.adopted ? planText(planViewOf(item)) : null;
  const pull = card?.pullRequest.pull;
  const report = card && reportOf(card);
  return {
    project,
    key,
    life: item.runId,
    startedAt,
    title: source.title,
    url: source.url,
    stage,
    status: withDelivery(item, status),
    ask,
    settled: item.history.asked.flatMap(({ id, settled }) => (settled ? { askId: id, text: settled } : [])),
    refusals: refusalsOf(item),
    contract: card && !isReport(card) ? card.draft.contract : null,
    plan,
    ...(report && { report: postedReport(report) }),
    guidance: plan ? [] : shownGuidance(item),
    findings: card?.review.verdict?.findings ?? [],
    pullRequest: pull ? { number: pull.number, url: pull.url } : null,
    mergedCommit: mergeOf(item)?.commit ?? null,
    costUsd: totalOf(item),
  };
}

/** The item as it will stand once its ending is written to the tracker. */
export function asEnded(item: CardOrPlan, now: number): CardOrPlan {
  return update(item, {
    display: { stage: isDone(item) ? 'done' : 'dropped', status: endingLine(item), ask: null },
    closing: { endedAt: item.closing.endedAt ?? now },
  });
}

/** Changes when the tracker and chat should be told. The steps within a stage are not worth a write each. */
export function statusMark(item: CardOrPlan, running: boolean): string {
  const { stage, ask, status, restoredAt } = item.display;
  const card = item.kind === 'card' ? item : null;
  const draft = item.kind === 'card' ? item.draft.contract : item.proposal;
  const steward = item.kind === 'plan' && item.steward.key ? [item.steward.key] : [];
  const evidence = [...steward, card?.review.verdict?.id, card?.pullRequest.pull?.url, ...refusalsOf(item)];
  const shown = [stage, ask, draft?.revision, item.guidance.length, undelivered(item).length, ...evidence];
  return hashOf([...shown, running || status, ...(restoredAt ? [restoredAt] : [])], 16);
}

/** What a project's workflow shows of itself. */
export interface ProjectMemo {
  settings: Settings;
  /** It has the name that the API gives it. */
  purse: Ledger;
  /** By their source. */
  alarms: Record<string, string[]>;
}

export interface ProjectView {
  name: string;
  paused: Pause;
  redBase: RedBase | null;
  budget: Policy['budget'];
  purse: Ledger;
  /** The keys in the merge queue, its head first. */
  queue: string[];
  queueRows: QueueRow[];
  /** What the watchdog and the routines want a person to look into, and which of its workflows are stuck. */
  alarms: string[];
}

/** A project that has never run has no memo, and stands as it is configured. */
export function projectViewOf(
  { name, policy }: { name: string; policy: Policy },
  { settings = settingsFor(policy), purse = EMPTY_LEDGER, alarms = {} }: Partial<ProjectMemo>,
  queue: QueueRow[],
  now: number,
): ProjectView {
  return {
    name,
    paused: settings.paused,
    redBase: settings.redBase,
    budget: budgetOn(today(purse, now), settings.policy),
    purse: today(purse, now),
    queue: queue.flatMap((card) => (card.project === name ? card.key : [])),
    queueRows: queue.filter(({ project }) => project === name),
    alarms: Object.values(alarms).flat(),
  };
}

/** A card's place in its project's merge queue, from 1. */
export function queuePosition(
  { project, key }: CardId,
  projects: Pick<ProjectView, 'name' | 'queue'>[],
): number | null {
  return (projects.find(({ name }) => name === project)?.queue.indexOf(key) ?? -1) + 1 || null;
}
