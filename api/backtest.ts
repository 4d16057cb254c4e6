// A backtest: finding its commits, saying what it will cost, and running or resuming it.
import { WorkflowNotFoundError } from '@temporalio/client';
import {
  type Backtested,
  type BacktestOrder,
  type Candidate,
  cardsIn,
  DECIDING_IN_CHARTER,
  type FindOrder,
  type Found,
} from '../domain/backtest/order.ts';
import { meanOf, sum } from '../domain/backtest/statistics.ts';
import { noteUnfinished, readUnfinished, storedCards } from '../domain/backtest/store.ts';
import { addUsd } from '../domain/budget/usage.ts';
import { PermanentError, UsageError } from '../domain/faults.ts';
import { hashOf } from '../domain/hash.ts';
import { LIMITS } from '../domain/limits.ts';
import type { Policy } from '../domain/policy.ts';
import { readLibrary } from '../domain/report/library.ts';
import type { Report } from '../domain/schemas/report.ts';
import { foundText } from '../domain/text/backtest.ts';
import { paragraphs } from '../domain/text/markdown.ts';
import { isOrdinary } from '../domain/upkeep/complaints.ts';
import { CURRENT } from '../domain/upkeep/inputs.ts';
import { panelOf } from '../domain/upkeep/swaps.ts';
import { storedTrialRef } from '../domain/upkeep/trial-card.ts';
import { mergeOf } from '../domain/work-item/state.ts';
import { ids } from '../workflows/messages.ts';
import type { ClientProject } from './access/projects.ts';
import type { JidokaClient } from './client.ts';
import { allRecords } from './records.ts';
import { armOf, type Following, follow, run } from './trials.ts';

const USUAL_COMMITS = 10;
/** Older cards ran under other models and prices. */
const RECENT_CARDS = 50;
/** A result stands for as long as these stay the same. A larger budget for the day changes none. */
const DECIDING = [
  ...['agent', 'roles', 'mcpServers', 'readiness', 'frozenTests', 'evidence', 'autonomy'],
  ...['sandbox', 'allow', 'hide', 'env', 'limits', ...DECIDING_IN_CHARTER],
];

export interface BacktestRequest {
  project?: string;
  /** By default, those of the backtest that was stopped, or else ten and all. */
  commits?: number;
  candidates?: string[];
  /** Forget the results that are known. */
  again?: boolean;
}

export interface PreparedBacktest {
  order: BacktestOrder;
  wanted: number;
  again: boolean;
  /** How many cards have a result already, and how many are left. */
  known: number;
  left: number;
  /** Of those that are left. Null where the project has no card to go by. */
  expectedUsd: number | null;
  mostUsd: number;
}

export type BacktestResult = Omit<Backtested, 'report'> & { report: Report | null };

/** Finds the commits, and says what running them would cost. It spends nothing. */
export async function prepareBacktest(
  client: JidokaClient,
  { again = false, ...request }: BacktestRequest = {},
  following: Following = {},
): Promise<PreparedBacktest> {
  const { name: project, policy: configured, options } = client.project(request.project);
  client.require('operate', project);
  const settings = await client.settings(project);
  // With the reviewers that people have swapped in.
  const policy = { ...configured, panel: panelOf({ ...settings, policy: configured }) };
  const unfinished = again ? null : await readUnfinished(client.artifacts, project);
  const wanted = request.commits ?? unfinished?.wanted ?? USUAL_COMMITS;
  if (!Number.isInteger(wanted) || wanted < 1 || wanted > LIMITS.backtestCommits)
    throw new UsageError(`A backtest runs from 1 to ${LIMITS.backtestCommits} commits.`);
  const all = [CURRENT, ...Object.keys(options.candidates)];
  const resumed = unfinished?.candidates.every((name) => all.includes(name)) ? unfinished.candidates : all;
  const candidates = [...new Set(request.candidates ?? resumed)].map((name) => candidateOf(options, policy, name));

  const { commits, passedOver } =
    unfinished?.wanted === wanted ? unfinished : await find(client, { project, policy, wanted }, following);
  const order = { project, policy, commits, passedOver, candidates, openings: openingsIn(options) };
  const stored = await storedCards(client.artifacts, order);
  const results = stored.flatMap((each) => ('result' in each ? each.result : []));
  const paidUsd = again ? 0 : sum(stored.map((each) => ('trial' in each ? each.trial.card.spend.usd : 0)));
  const known = again ? 0 : results.length;
  const left = cardsIn(order).length - known;
  const costs = results.length > 0 ? results.map(({ spentUsd }) => spentUsd) : await pastCosts(client, project);
  const total = (usd: number): number => Math.max(0, addUsd(left * usd, -paidUsd));
  const expectedUsd = costs.length > 0 ? total(meanOf(costs).value) : null;
  return { order, wanted, again, known, left, expectedUsd, mostUsd: total(policy.budget.cardUsd) };
}

function candidateOf(options: ClientProject['options'], { budget, panel, timeouts }: Policy, name: string): Candidate {
  const deciding = [
    DECIDING.map((key) => Object(options)[key]),
    options.candidates[name],
    panel,
    budget.turnUsd,
    budget.cardUsd,
    timeouts.turn,
  ];
  // An agent that is an object of the user's own is not data.
  const data = JSON.stringify(deciding, (key, value) => (key === 'port' && typeof value === 'object' ? null : value));
  return { ...armOf(options, name), options: hashOf(data, 16) };
}

function openingsIn({ sandbox, allow }: ClientProject['options']): string[] {
  if (sandbox === 'off') return ['The sandbox was off, so agents could read the repository as it is today.'];
  return allow?.hosts.length
    ? [`Jidoka cannot see what agents get from \`allow.hosts\`: ${allow.hosts.join(', ')}.`]
    : [];
}

async function pastCosts(client: JidokaClient, project: string): Promise<number[]> {
  const merged = (await allRecords(client, project)).filter((card) => mergeOf(card) && isOrdinary(card));
  if (merged.length > 0) return merged.slice(-RECENT_CARDS).map(({ costUsd }) => costUsd);
  const last = (await readLibrary(client.artifacts)).find((report) => report.backtest && report.project === project);
  return last?.backtest?.cards.map(({ spentUsd }) => spentUsd) ?? [];
}

async function find(client: JidokaClient, order: FindOrder, following: Following): Promise<Found> {
  const found = await run<Found>(client, 'findCommits', order, following);
  if (found.commits.length > 0) return found;
  throw new PermanentError(
    paragraphs(
      `${order.project} has no commit to test on. A backtest needs one whose tests fail without its change to the source.`,
      found.passedOver.length > 0 && foundText(found),
    ),
  );
}

export async function backtest(
  client: JidokaClient,
  { order, wanted, again }: PreparedBacktest,
  following: Following = {},
): Promise<BacktestResult> {
  const { project, commits, passedOver } = order;
  client.require('operate', project);
  const { artifacts } = client;
  if (again) for (const { id } of cardsIn(order)) await artifacts.put(storedTrialRef(id), 'null');
  const candidates = order.candidates.map(({ name }) => name);
  await noteUnfinished(artifacts, project, { wanted, candidates, commits, passedOver });
  return withReport(client, await run(client, 'backtest', order, following));
}

/** A backtest goes on when its terminal is gone. This follows one that is under way, and gives null if none is. */
export async function rejoinBacktest(
  client: JidokaClient,
  project?: string,
  following: Following = {},
): Promise<BacktestResult | null> {
  const { name } = client.project(project);
  client.require('operate', name);
  const handle = client.gateway.client.workflow.getHandle(ids.backtest(client.gateway.factory, name));
  const described = await handle.describe().catch(nullIfGone);
  if (described?.status.name !== 'RUNNING') return null;
  if (described.type === 'backtest') {
    following.progress?.({
      text: 'Following the backtest that is under way.',
      spentUsd: Number(described.memo?.spentUsd ?? 0),
    });
    return withReport(client, await follow(client, handle.workflowId, following));
  }
  // Its host remembers the commits that it has found.
  await handle.terminate('Another search for commits takes its place.').catch(nullIfGone);
  return null;
}

async function withReport(client: JidokaClient, { report: id, ...ending }: Backtested): Promise<BacktestResult> {
  return { ...ending, report: (await readLibrary(client.artifacts)).find((report) => report.id === id) ?? null };
}

function nullIfGone(error: unknown): null {
  if (error instanceof WorkflowNotFoundError) return null;
  throw error;
}
