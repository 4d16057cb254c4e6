// What the turns of cards and trials cost. All of it is worked out from their records.
import { addUsd } from '../budget/usage.ts';
import type { Turn } from '../work-item/history.ts';
import { type Flow, flowOf } from './flow.ts';
import type { CardRecord } from './record.ts';

export const GROUPINGS = ['day', 'card', 'role', 'model', 'project'] as const;
export type Grouping = (typeof GROUPINGS)[number];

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
}

export interface Costs extends Flow {
  /** Null when every record is counted. */
  since: number | null;
  total: Spend;
  /** Days come in their order, and all else with the dearest first. */
  groups: Record<Grouping, CostRow[]>;
}

/** A card, or a trial, which has turns and little else. */
export type Spender = Pick<CardRecord, 'project' | 'key' | 'turns'> & { source: { title: string } };

type Label = Omit<CostRow, keyof Spend>;

const LABELS: Record<Grouping, (card: Spender, turn: Turn) => Label> = {
  // The day's budget also books a turn when it ends.
  day: (_, { endedAt }) => ({ name: new Date(endedAt).toISOString().slice(0, 10) }),
  card: ({ key, project, source }) => ({ name: key, project, title: source.title }),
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
  records: CardRecord[],
  { since, now }: { since?: number; now: number },
  trials: Spender[] = [],
): Costs {
  const all = [...records, ...trials];
  const from = since ?? 0;
  const groups = Object.fromEntries(GROUPINGS.map((by) => [by, rowsOf(all, by, from)])) as Costs['groups'];
  return { since: since ?? null, total: spendOf(all, from), groups, ...flowOf(records, from, now) };
}
