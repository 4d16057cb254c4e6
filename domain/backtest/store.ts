// What a backtest keeps among the artifacts: its cards, its report, and its commits for as long as it is unfinished.

import { sumUsd } from '../budget/usage.ts';
import { hashOf } from '../hash.ts';
import { type Artifacts, nullIfDamaged, readJson } from '../ports/artifacts.ts';
import { readLibrary, storeReport } from '../report/library.ts';
import { ownReport } from '../report/report.ts';
import type { BacktestCard } from '../schemas/backtest.ts';
import { backtestText } from '../text/backtest.ts';
import { plural } from '../text/markdown.ts';
import { readStoredTrial, type StoredTrial } from '../upkeep/trial-card.ts';
import { slugOf } from '../work-item/names.ts';
import { type Backtested, type BacktestOrder, cardsIn, type Found } from './order.ts';
import { scoreOf } from './results.ts';

/** The base may move before it is resumed, and it would then find other commits. */
export interface Unfinished extends Found {
  wanted: number;
  candidates: string[];
}

const unfinishedRef = (project: string): string => `backtests/${slugOf({ project, key: 'unfinished' })}.json`;

export const readUnfinished = (artifacts: Artifacts, project: string): Promise<Unfinished | null> =>
  readJson<Unfinished>(artifacts, unfinishedRef(project)).catch(nullIfDamaged);

export const noteUnfinished = (artifacts: Artifacts, project: string, unfinished: Unfinished | null): Promise<void> =>
  artifacts.put(unfinishedRef(project), JSON.stringify(unfinished));

/** Those of the order's cards that have been begun. */
export async function storedCards(artifacts: Artifacts, order: BacktestOrder): Promise<StoredTrial<BacktestCard>[]> {
  const stored = [];
  for (const { id } of cardsIn(order)) stored.push(await readStoredTrial<BacktestCard>(artifacts, id));
  return stored.filter((trial) => trial !== null);
}

/** The same commits and candidates give the same key, and more results give a new revision. Null while there are none. */
export async function reportBacktest(
  artifacts: Artifacts,
  order: BacktestOrder,
  ending: Omit<Backtested, 'report'>,
  now: number,
): Promise<string | null> {
  const { project, commits, candidates } = order;
  if (!ending.stopped && ending.notRun.length === 0) await noteUnfinished(artifacts, project, null);
  const cards = (await storedCards(artifacts, order)).flatMap((stored) => ('result' in stored ? stored.result : []));
  if (cards.length === 0) return null;

  const scores = candidates.flatMap(({ name }) => {
    const own = cards.filter(({ candidate }) => candidate === name);
    return own.length > 0 ? scoreOf(name, own) : [];
  });
  const backtest = { scores, cards };
  const key = `backtest-${hashOf(
    cardsIn(order).map(({ id }) => id),
    6,
  )}`;
  const last = (await readLibrary(artifacts)).find((report) => report.backtest && report.key === key);
  if (last && hashOf(last.backtest?.cards) === hashOf(cards)) return last.id;

  const id = hashOf(['backtest', key, last?.id, cards], 16);
  const text = {
    title: `Backtest on ${plural(commits.length, 'past commit')}`,
    question: '',
    report: backtestText(backtest, order, ending),
    commit: commits[0]?.commit ?? '',
  };
  await storeReport(artifacts, {
    id,
    project,
    key,
    ...ownReport(text, last),
    costUsd: sumUsd(cards.map(({ spentUsd }) => spentUsd)),
    at: now,
    backtest,
  });
  return id;
}
