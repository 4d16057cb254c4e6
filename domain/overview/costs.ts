// What the turns of cards and trials cost. All of it is worked out from their records.

import { addUsd } from '../budget/usage.ts';
import type { Turn } from '../work-item/history.ts';
import { mergeOf } from '../work-item/state.ts';
import { type Flow, flowOf } from './flow.ts';
import type { CardRecord } from './record.ts';

export const GROUPINGS = ['day', 'card', 'role', 'model', 'project'] as const;
export type Grouping = (typeof GROUPINGS)[number];

/** Stands for a card's key in the row of all trials. */
export const TRIALS = '(trials)';

/** The endings of turns that left nothing to show for their cost. */
const WASTED = ['failed', 'lost', 'hazard'];

export interface Spend {
  turns: number;
  /** What agents reported themselves. */
  reportedUsd: number;
  /** What was worked out from tokens. */
  estimatedUsd: number;
  totalUsd: number;
  /** The part of the total that went on failed attempts. */
  failedUsd: number;
}

export interface CostRow extends Spend {
  /** A day in UTC such as `2026-03-01`, a card's key, a role, a model or a project. */
  name: string;
  /** Only the rows of cards have these two. */
  project?: string;
  title?: string;
  /** The plan that filed the card, and its project where that is another. */
  plan?: string;
  planProject?: string;
}

export interface Costs extends Flow {
  /** Null when every record is counted. */
  since: number | null;
  total: Spend;
  /** Days come in their order, and all else with the dearest first. */
  groups: Record<Grouping, CostRow[]>;
}

/** A card, or a trial, which has turns and little else. */
export type Spender = Pick<CardRecord, 'project' | 'key' | 'turns' | 'planProject'> & {
  source: { title: string };
  filedBy?: string | null;
};

type Label = Omit<CostRow, keyof Spend>;

const LABELS: Record<Grouping, (card: Spender, turn: Turn) => Label> = {
  // The day's budget also books a turn when it ends.
  day: (_, { endedAt }) => ({ name: new Date(endedAt).toISOString().slice(0, 10) }),
  card: ({ key, project, source, filedBy, planProject }) => ({
    name: key,
    project,
    title: source.title,
    ...(filedBy && { plan: filedBy }),
    ...(planProject && { planProject }),
  }),
  role: (_, { role }) => ({ name: role }),
  model: (_, { model }) => ({ name: model ?? 'unknown' }),
  project: ({ project }) => ({ name: project }),
};

const NO_SPEND: Spend = { turns: 0, reportedUsd: 0, estimatedUsd: 0, totalUsd: 0, failedUsd: 0 };

function withTurn(spend: Spend, { costUsd, estimated, ending }: Turn): Spend {
  return {
    turns: spend.turns + 1,
    reportedUsd: addUsd(spend.reportedUsd, estimated ? 0 : costUsd),
    estimatedUsd: addUsd(spend.estimatedUsd, estimated ? costUsd : 0),
    totalUsd: addUsd(spend.totalUsd, costUsd),
    failedUsd: addUsd(spend.failedUsd, WASTED.includes(ending) ? costUsd : 0),
  };
}

const turnsSince = (card: Spender, since: number): Turn[] => card.turns.filter(({ endedAt }) => endedAt >= since);

export function spendOf(records: Spender[], since = 0): Spend {
  return records.flatMap((card) => turnsSince(card, since)).reduce(withTurn, NO_SPEND);
}

function rowsOf(records: Spender[], by: Grouping, since: number): CostRow[] {
  const rows = new Map<string, CostRow>();
  for (const card of records) {
    for (const turn of turnsSince(card, since)) {
      const label = LABELS[by](card, turn);
      const id = JSON.stringify([label.project, label.name]);
      rows.set(id, { ...label, ...withTurn(rows.get(id) ?? NO_SPEND, turn) });
    }
  }
  const dearer = (a: CostRow, b: CostRow): number => (by === 'day' ? 0 : b.totalUsd - a.totalUsd);
  return [...rows.values()].sort((a, b) => dearer(a, b) || a.name.localeCompare(b.name, 'en', { numeric: true }));
}

export function costsOf(
  cards: CardRecord[],
  { since, until = Infinity, now }: { since?: number; until?: number; now: number },
  trials: Spender[] = [],
): Costs {
  const records = cards.map((card) => asOf(card, until));
  const all = [...records, ...trials.map((trial) => ({ ...trial, turns: turnsBefore(trial, until) }))];
  const from = since ?? 0;
  const groups = Object.fromEntries(GROUPINGS.map((by) => [by, rowsOf(all, by, from)])) as Costs['groups'];
  return { since: since ?? null, total: spendOf(all, from), groups, ...flowOf(records, from, Math.min(now, until)) };
}

const turnsBefore = ({ turns }: Spender, until: number): Turn[] => turns.filter(({ endedAt }) => endedAt < until);

/** The card without what happened from `until` on. */
function asOf(card: CardRecord, until: number): CardRecord {
  if (until === Infinity) return card;
  const ended = (mergeOf(card)?.at ?? card.endedAt ?? Infinity) < until;
  const asked = card.asked.flatMap((ask) =>
    ask.at < until ? { ...ask, endedAt: ask.endedAt && Math.min(ask.endedAt, until) } : [],
  );
  return { ...card, turns: turnsBefore(card, until), asked, outcome: ended ? card.outcome : null };
}

export const isInPlan = (card: CostRow, { project, name }: Pick<CostRow, 'project' | 'name'>): boolean =>
  (card.planProject ?? card.project) === project && card.plan === name;

/** The rows by card, in which a plan's figures include those of its cards, as everywhere else. */
export function withPlanTotals(rows: CostRow[]): CostRow[] {
  const plus = (sum: CostRow, row: CostRow): CostRow => ({
    ...sum,
    turns: sum.turns + row.turns,
    reportedUsd: addUsd(sum.reportedUsd, row.reportedUsd),
    estimatedUsd: addUsd(sum.estimatedUsd, row.estimatedUsd),
    totalUsd: addUsd(sum.totalUsd, row.totalUsd),
    failedUsd: addUsd(sum.failedUsd, row.failedUsd),
  });
  const totals = new Map(rows.map((row) => [`${row.project}/${row.name}`, row]));
  for (const card of rows.filter(({ plan }) => plan)) {
    const id = `${card.planProject ?? card.project}/${card.plan}`;
    const plan = totals.get(id);
    if (plan) totals.set(id, plus(plan, card));
  }
  return [...totals.values()].sort((a, b) => b.totalUsd - a.totalUsd);
}
