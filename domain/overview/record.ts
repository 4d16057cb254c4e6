// What is kept of a card or a plan, for people and for overviews. It outlives the workflow, and no rule reads it.

import { isTrusted } from '../access/cards.ts';
import type { Approval, Contract } from '../card/contract.ts';
import { probeOf } from '../card/probe.ts';
import { isReport, reportOf } from '../card/report.ts';
import { notesOf, type Pull, type Verdict } from '../card/state.ts';
import type { Failure, Gate, Overview, Work } from '../card/work.ts';
import type { CardOrPlan } from '../card-or-plan.ts';
import { type Evidence, evidenceOf } from '../evidence/evidence.ts';
import { asContract } from '../plan/planning.ts';
import { planViewOf } from '../plan/view.ts';
import type { Report } from '../report/report.ts';
import type { PlanView } from '../schemas/views.ts';
import type { Finding } from '../turn/roles.ts';
import { shownGuidance } from '../work-item/deliveries.ts';
import type { HistoryLists } from '../work-item/history.ts';
import type { Display, WorkItem } from '../work-item/state.ts';
import type { ShownGuidance } from '../work-item/status-update.ts';

type Identity = Pick<
  WorkItem,
  'version' | 'project' | 'key' | 'runId' | 'startedAt' | 'source' | 'outcome' | 'replies'
>;

export interface CardRecord extends Identity, Pick<Display, 'stage' | 'status' | 'ask'>, HistoryLists {
  /** Once it is set, the record never changes. */
  endedAt: number | null;
  costUsd: number;
  restarts: number;
  guidance: ShownGuidance[];
  contract: Contract | null;
  contractApproval: Approval | null;
  work: Work | null;
  overview: Overview | null;
  gate: Gate | null;
  /** Null unless its work has passed the gate. */
  evidence?: Evidence | null;
  flakyTrees: string[];
  verdict: Verdict | null;
  /** The known limits and nearby bugs that writing turns reported, and what the reviewer found after its verdict. */
  notes?: Finding[];
  pull: Pull | null;
  checks: { head: string; failure: Failure | null } | null;
  mergeApproval: Approval | null;
  /** Set when it is a plan. */
  plan: PlanView | null;
  /** Set for a card that is to end in a report, and null until it has. */
  report?: Report | null;
  /** The key of the plan that filed it. */
  filedBy?: string;
  /** That plan's project, where it is not the card's. */
  planProject?: string;
}

/** The item needs its whole history. */
export function recordOf(item: CardOrPlan): CardRecord {
  const { version, project, key, runId, startedAt, outcome, replies, closing } = item;
  const guidance = shownGuidance(item);
  const source = { ...item.source, trusted: isTrusted(item) };
  const { stage, status, ask } = item.display;
  const { archive: _, ...history } = item.history;
  const [card, plan] = item.kind === 'card' ? [item, null] : [null, item];
  return {
    ...{ version, project, key, runId, startedAt, source, outcome, replies, guidance, stage, status, ask },
    ...history,
    endedAt: closing.cleanedUp ? closing.endedAt : null,
    costUsd: item.spend.usd,
    restarts: item.control.restarts,
    contract: plan?.proposal ? asContract(plan.proposal) : (card?.draft.contract ?? null),
    contractApproval: (plan ? plan.proposal : card.draft)?.approval ?? null,
    work: card?.change.work ?? null,
    overview: card?.gate.overview ?? null,
    gate: card?.gate.result ?? null,
    evidence: card && evidenceOf(card),
    flakyTrees: card?.gate.flakyTrees ?? [],
    verdict: card?.review.verdict ?? null,
    notes: card ? [...notesOf(card), ...(probeOf(card)?.secondLook ?? [])] : [],
    pull: card?.pullRequest.pull ?? null,
    checks: card?.pullRequest.checks ?? null,
    mergeApproval: card?.merge.approval ?? null,
    plan: plan && planViewOf(plan),
    ...(card && isReport(card) && { report: reportOf(card) }),
    filedBy: item.assignment?.plan,
    planProject: item.assignment?.from?.project,
  };
}
