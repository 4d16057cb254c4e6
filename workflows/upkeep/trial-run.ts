// The loop of one trial. It takes a card's steps as a card's workflow does, and stores the card after each turn, so that
// a later run goes on from there.

import { CancellationScope, condition, isCancellation, workflowInfo } from '@temporalio/workflow';
import { upkeepFund } from '../../domain/budget/fund.ts';
import { addUsd } from '../../domain/budget/usage.ts';
import { cardStep } from '../../domain/card/inputs.ts';
import { CARD_RULES } from '../../domain/card/rules.ts';
import type { Card } from '../../domain/card/state.ts';
import { writes } from '../../domain/turn/roles.ts';
import type { TurnResult, TurnStep } from '../../domain/turn/step.ts';
import {
  newTrial,
  nextMove,
  type Parked,
  resumedTrial,
  type StoredTrial,
  type Trial,
  type TrialOrder,
  withoutWork,
} from '../../domain/upkeep/trial-card.ts';
import type { CardEvent } from '../../domain/work-item/events.ts';
import { trialRunId } from '../../domain/work-item/names.ts';
import { begin, fold, read, ruleOf } from '../../domain/work-item/rules.ts';
import { update } from '../../domain/work-item/state.ts';
import { placed } from '../../domain/work-item/steps.ts';
import { onHost } from '../calls.ts';
import { Beside } from '../card/beside.ts';
import { perform } from '../work-item/perform.ts';
import { onUpkeep } from './calls.ts';
import type { Trials } from './trials.ts';

/** Says what came of a trial that has ended. Its host still has its work. */
export type Scoring<Result> = (trial: Trial, parked: Parked | null) => Result | Promise<Result>;

/** With this run's id, so that what an earlier run had read is no answer. */
export function storedTrial<Result>({ input }: Trials, id: string): Promise<StoredTrial<Result> | null> {
  return onUpkeep(input).storedTrial(id, workflowInfo().runId) as Promise<StoredTrial<Result> | null>;
}

/** Throws where it could not be seen through. Its host then keeps its work, unless nothing can resume it. */
export async function runTrial<Result extends { costUsd: number }>(
  trials: Trials,
  order: TrialOrder,
  score: Scoring<Result>,
): Promise<Result> {
  const { policy } = trials.input;
  const stored = await storedTrial<Result>(trials, order.id);
  if (stored && 'result' in stored) {
    trials.spentUsd = addUsd(trials.spentUsd, stored.result.costUsd);
    return stored.result;
  }
  const trial = stored
    ? resumedTrial(stored.trial, order, policy)
    : newTrial(order, policy, trialRunId(trials.runId, order.id), Date.now());
  trials.spentUsd = addUsd(trials.spentUsd, trial.card.spend.usd);
  return new TrialRun(trials, order, trial).toEnd(score);
}

class TrialRun {
  private readonly events: CardEvent[] = [];
  private readonly beside = new Beside((event) => void this.events.push(event));

  constructor(
    private readonly trials: Trials,
    private readonly order: TrialOrder,
    private trial: Trial,
  ) {}

  private get card(): Card {
    return this.trial.card;
  }

  private set card(card: Card) {
    this.trial = { ...this.trial, card };
  }

  async toEnd<Result>(score: Scoring<Result>): Promise<Result> {
    try {
      const parked = await this.loop().finally(() =>
        this.beside.notice(update(this.card, { placement: { host: null } })),
      );
      // Scoring brings the hidden tests to its host, so no later run may take another step.
      await this.store({ trial: this.trial });
      const result = await score(this.trial, parked);
      await this.store({ result });
      await this.discard();
      return result;
    } catch (error) {
      if (this.order.firstPass) await this.discard();
      throw error;
    }
  }

  private async loop(): Promise<Parked | null> {
    const { trials, order, events } = this;
    for (;;) {
      if (CancellationScope.current().consideredCancelled) await CancellationScope.current().cancelRequested;
      if (!this.card.placement.host && !trials.stopped) await this.place();
      this.card = read(CARD_RULES, this.card, { events: events.splice(0) }, Date.now());
      // What has stopped the others may be what holds this one, and that is no ask of its own.
      if (trials.stopped && (this.card.control.hold || !this.card.placement.host)) throw new Error(trials.stopped);
      const move = nextMove(this.trial, Boolean(order.firstPass), Date.now());
      this.trial = move.trial;
      if (move.kind === 'end') return move.parked;
      if (move.kind === 'blocked') throw move.all ? trials.stop(move.text) : new Error(move.text);
      if (trials.stopped) throw new Error(trials.stopped);

      this.beside.notice(this.card);
      const hasNews = (): boolean => events.length > 0;
      if (move.kind === 'step') await this.take(move.name);
      else await (move.until === null ? condition(hasNews) : condition(hasNews, Math.max(1, move.until - Date.now())));
    }
  }

  private async place(): Promise<void> {
    const { trials, card } = this;
    const host = await trials.host(card.placement.lastHost);
    const head = card.change.work?.head;
    const isLost =
      head && !(await trials.onHost(host, 'Looking for its work.', (on) => on.hasWork(cardStep(card, 'trial'), head)));
    if (isLost) this.trial = withoutWork(this.trial, Date.now());
    if (card.control.steps === 0 && !this.order.firstPass) await this.requireGreenBase(host);
    this.card = placed(this.card, host, { name: 'findHost', at: Date.now(), began: this.card }, Date.now());
  }

  /** Before any turn is paid for: the gate may need what a trial is refused. This fills the trial's cache too. */
  private async requireGreenBase(host: string): Promise<void> {
    const step = cardStep(this.card, 'base');
    const red = await this.trials.onHost(host, 'Running the gate on its base.', (on) => on.gatePast(step));
    if (!red) return;
    await this.trials.onHost(host, 'Clearing up.', (on) => on.discardTrial(step));
    throw new Error(`The gate is red before any change. ${red.text}`);
  }

  private async take(name: string): Promise<void> {
    const running = begin(CARD_RULES, this.card, name, Date.now());
    const { began, at } = running;
    const rule = ruleOf(CARD_RULES, name);
    const funds = [upkeepFund(began.settings.policy)];
    const step = rule.role && { ...(rule.input?.(began) as TurnStep), funds, recalls: false };
    const turn = step && { [name]: () => this.turn(step) };
    const ended = await perform(name, rule, began, turn ?? {});
    const card = fold(CARD_RULES, began, running, ended, Date.now());
    this.trial = { ...this.trial, card, took: this.trial.took + Date.now() - at };
    if (!step) return;

    const outcome = 'value' in ended ? (ended.value as TurnResult).outcome : null;
    const held = outcome?.kind === 'held' && outcome;
    if (held && !held.redBase) return;
    await this.trials.book(
      step,
      addUsd(card.spend.usd, -began.spend.usd),
      card.history.turns.find(({ id }) => id === step.id),
    );
    if (held) throw new Error(`Set-up fails on its commit. ${held.redBase?.text}`);
    await this.store({ trial: this.trial });
  }

  private async turn(given: TurnStep): Promise<TurnResult> {
    const { agentName, instructions, rules = {} } = this.order.arm;
    const { placement, settings, display } = this.card;
    const host = onHost(placement.host ?? '', settings.policy, display.status);
    const step = { ...given };
    if (writes(step.role) && step.role !== 'test') Object.assign(step, { agentName, instructions });
    // No reviewer sees the rule that is on trial, so that it cannot win by instructing its own reviewer.
    const without = Object.fromEntries(Object.keys(rules).map((path) => [path, null]));
    if (step.role === 'review' && step.work && Object.keys(without).length > 0) {
      const plain = (commit: string): Promise<string> => host.withRules(cardStep(this.card, 'trial'), commit, without);
      step.work = { ...step.work, base: await plain(step.work.base), head: await plain(step.work.head) };
    }
    return this.trials.turn(host, step, (waited) => {
      this.trial = { ...this.trial, took: this.trial.took - waited };
    });
  }

  private store(stored: { trial: Trial } | { result: unknown }): Promise<void> {
    return CancellationScope.nonCancellable(() =>
      onUpkeep(this.trials.input).storeTrial(this.order.id, { version: 1, ...stored }),
    );
  }

  /** What a lost host keeps is swept up in time. */
  private async discard(): Promise<void> {
    const { placement, settings } = this.card;
    if (!placement.host) return;
    const host = onHost(placement.host, settings.policy, 'Clearing up.');
    await CancellationScope.nonCancellable(() => host.discardTrial(cardStep(this.card, 'teardown'))).catch(() => {});
  }
}

/** Every job has ended before this does, so that none goes on spending unseen. It throws only for a cancel. */
export async function allEnded<T>(jobs: Promise<T>[]): Promise<PromiseSettledResult<T>[]> {
  const results = await Promise.allSettled(jobs);
  for (const result of results) if (result.status === 'rejected' && isCancellation(result.reason)) throw result.reason;
  return results;
}
