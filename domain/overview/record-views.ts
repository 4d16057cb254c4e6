// What people are shown of a card that Temporal no longer retains.

import { clip } from '../limits.ts';
import type { CardView } from '../schemas/views.ts';
import { planText } from '../text/plan.ts';
import { postedReport } from '../text/report.ts';
import { hasEnded } from '../work-item/stage.ts';
import { isDone, mergeOf } from '../work-item/state.ts';
import type { StatusUpdate } from '../work-item/status-update.ts';
import type { CardRecord } from './record.ts';

export function viewOfRecord(record: CardRecord): CardView {
  const { key, project, source, plan, costUsd, startedAt } = record;
  return {
    key,
    project,
    title: clip(source.title, 300),
    stage: isDone(record) ? 'done' : 'dropped',
    status: hasEnded(record.stage) ? record.status : `Its workflow is gone. Its last status was: ${record.status}`,
    kind: plan ? 'plan' : record.report === undefined ? 'card' : 'report',
    plan: record.filedBy ?? null,
    ...(record.planProject && { planProject: record.planProject }),
    costUsd,
    totalUsd: plan?.costUsd ?? costUsd,
    estimated: record.turns.some(({ estimated }) => estimated),
    mergedCommit: mergeOf(record)?.commit ?? null,
    ask: null,
    askedAt: null,
    working: false,
    paused: false,
    url: source.url,
    pullRequest: record.pull?.url ?? null,
    host: null,
    flaky: record.flakyTrees.length > 0,
    life: record.runId,
    startedAt,
    changedAt: record.story.at(-1)?.at ?? startedAt,
  };
}

export function statusUpdateOfRecord(record: CardRecord): StatusUpdate {
  const { project, key, life, startedAt, url, stage, status, mergedCommit, totalUsd } = viewOfRecord(record);
  const { plan, pull, report } = record;
  return {
    ...{ project, key, life, startedAt, url, stage, status, mergedCommit },
    title: record.source.title,
    ask: null,
    settled: record.asked.flatMap(({ id, settled }) => (settled ? { askId: id, text: settled } : [])),
    contract: plan || report ? null : record.contract,
    plan: plan && planText(plan),
    ...(report && { report: postedReport(report) }),
    guidance: plan ? [] : record.guidance,
    findings: record.verdict?.findings ?? [],
    pullRequest: pull && { number: pull.number, url: pull.url },
    costUsd: totalUsd,
  };
}
