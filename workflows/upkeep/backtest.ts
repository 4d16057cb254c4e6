import { CancellationScope, isCancellation } from '@temporalio/workflow';
import {
  type Backtested,
  type BacktestOrder,
  cardsIn,
  type Examined,
  type FindOrder,
  type Found,
  type PastCard,
} from '../../domain/backtest/order.ts';
import { resultOf } from '../../domain/backtest/results.ts';
import { addUsd } from '../../domain/budget/usage.ts';
import { cardStep } from '../../domain/card/inputs.ts';
import { short } from '../../domain/card/work.ts';
import { hashOf } from '../../domain/hash.ts';
import { excerpt } from '../../domain/limits.ts';
import type { BacktestCard } from '../../domain/schemas/backtest.ts';
import { oneLine } from '../../domain/text/markdown.ts';
import { faultOf, historyIsLong } from '../calls.ts';
import { type FirstRun, goOnAsNew, job } from '../resumable.ts';
import { onUpkeep } from './calls.ts';
import { allEnded, runTrial, storedTrial } from './trial-run.ts';
import { Trials } from './trials.ts';

/** The default budget for upkeep has room for two turns, and the smallest host for two gates. */
const AT_ONCE = 2;
/** How many commits are tried for each that is wanted, and beyond that. */
const TRIED = { each: 4, more: 20 };

/** Finds past commits whose tests are red without their change and green with it. */
export const findCommits = job(async ({ wanted, ...input }: FindOrder, { runId }): Promise<Found> => {
  const trials = new Trials(input, runId);
  const found: Found = { commits: [], passedOver: [] };
  const [history, most] = [trials.stepFor('backtest'), wanted * TRIED.each + TRIED.more];
  trials.say('Reading the history.');
  // One host, since it remembers what it has examined.
  const host = await trials.host();
  const likely = await trials.onHost(host, 'Reading the history.', (on) => on.likelyCommits(history, most));

  async function examine(commit: string): Promise<[string, Examined]> {
    const step = trials.stepFor('backtest');
    try {
      return [commit, await trials.onHost(host, `Trying ${short(commit)}.`, (on) => on.examineCommit(step, commit))];
    } catch (error) {
      if (isCancellation(error) || faultOf(error).kind === 'hostLost') throw error;
      return [commit, { kind: 'environment', detail: problemOf(error) }];
    }
  }

  while (likely.length > 0 && found.commits.length < wanted) {
    const some = likely.splice(0, Math.min(AT_ONCE, wanted - found.commits.length));
    trials.say(
      `Found ${found.commits.length} of ${wanted} commits. Trying the tests of ${some.map(short).join(' and ')}.`,
    );
    for (const [commit, examined] of await Promise.all(some.map(examine))) {
      if (examined.kind === 'usable') found.commits.push({ commit, title: examined.title, charter: examined.charter });
      else found.passedOver.push({ commit, why: examined.kind, detail: examined.detail });
    }
  }
  return found;
});

/** A command's output ends with its cause, or with what the sandbox refused it. */
const problemOf = (error: unknown): string => oneLine(excerpt(faultOf(error).message, 400));

/** Runs a card for each commit and candidate. It keeps nothing itself: each trial is stored as it goes. */
export const backtest = job(runAll);

async function runAll(order: BacktestOrder, first: FirstRun): Promise<Backtested> {
  const { project, policy, sofar = { cards: 0, spentUsd: 0, notRun: [] } } = order;
  const trials = new Trials({ project, policy }, first.runId);
  trials.spentUsd = sofar.spentUsd;
  const cards = cardsIn(order);
  const texts = new Map<string, Promise<PastCard>>();
  const notRun = [...sofar.notRun];
  let begun = sofar.cards;

  async function run({ commit, candidate, id }: (typeof cards)[number]): Promise<void> {
    const stored = await storedTrial<BacktestCard>(trials, id);
    if (stored && 'result' in stored) {
      trials.spentUsd = addUsd(trials.spentUsd, stored.result.spentUsd);
      return;
    }
    // Not the commit's own hash, which an agent could look up.
    const key = `backtest-${hashOf(commit, 8)}`;
    const step = trials.stepFor(key);
    const text = texts.get(commit) ?? trials.onHost(null, 'Writing its card.', (on) => on.pastCard(step, commit));
    texts.set(commit, text);
    const past = await text;
    await runTrial(trials, { ...past, id, project, key, arm: candidate }, (trial, parked) =>
      resultOf({ commit, candidate: candidate.name, past }, trial, parked, (head) =>
        trials.onHost(trial.card.placement.host, "Running the commit's own tests.", (on) =>
          on.hiddenTests(cardStep(trial.card, 'hidden-tests'), commit, head),
        ),
      ),
    );
  }

  async function lane(): Promise<void> {
    for (let card = cards[begun]; card && !trials.stopped; card = historyIsLong() ? undefined : cards[begun]) {
      const name = `${short(card.commit)}, ${card.candidate.name}`;
      trials.say(`Card ${++begun} of ${cards.length}: ${name}.`);
      await run(card).catch((error) => {
        if (isCancellation(error)) throw error;
        if (!trials.stopped) notRun.push(`${name}: ${problemOf(error)}`);
      });
    }
  }

  await allEnded(Array.from({ length: AT_ONCE }, lane)).catch(() => trials.stop('It was stopped.'));
  if (begun < cards.length && !trials.stopped) {
    const input: BacktestOrder = { ...order, sofar: { cards: begun, spentUsd: trials.spentUsd, notRun } };
    await goOnAsNew('backtest', { ...first, input });
  }
  const ending = { stopped: trials.stopped, notRun };
  return {
    ...ending,
    report: await CancellationScope.nonCancellable(() => onUpkeep(order).reportBacktest(order, ending)),
  };
}
