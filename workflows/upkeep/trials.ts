import {
  ApplicationFailure,
  CancellationScope,
  condition,
  getExternalWorkflowHandle,
  isCancellation,
  sleep,
  upsertMemo,
} from '@temporalio/workflow';
import type { HostActivities } from '../../activities/types.ts';
import { upkeepFund } from '../../domain/budget/fund.ts';
import { addUsd, NO_USAGE } from '../../domain/budget/usage.ts';
import { backoff, LONGEST_BACKOFF } from '../../domain/policy.ts';
import type { HostStep } from '../../domain/steps.ts';
import type { TurnResult, TurnStep } from '../../domain/turn/step.ts';
import type { TrialProgress, TrialsInput } from '../../domain/upkeep/inputs.ts';
import { LAST } from '../../domain/upkeep/trial-card.ts';
import type { Turn } from '../../domain/work-item/history.ts';
import { logRef, trialRunId } from '../../domain/work-item/names.ts';
import { factory, faultOf, findHost, onHost } from '../calls.ts';
import { ids, toProject } from '../messages.ts';
import { budgetedTurn } from '../turn.ts';
import { onUpkeep, retried } from './calls.ts';

/** What the trials of one run share: the upkeep budget, the progress that is shown, and the reason to stop. */
export class Trials {
  spentUsd = 0;
  /** Why no more turns can be had, such as a budget that is spent. */
  stopped: string | null = null;
  /** That reason is a pause or a cancel, which says nothing of what was on trial. */
  paused = false;
  private named = 0;
  private settled = 0;

  constructor(
    readonly input: TrialsInput,
    /** That of the job's first run, so that its trials and their turns keep their ids in a later one. */
    readonly runId: string,
  ) {}

  say(text: string): void {
    upsertMemo({ text, spentUsd: this.spentUsd } satisfies TrialProgress);
  }

  newId(): string {
    return trialRunId(this.runId, this.named++);
  }

  /** A workspace of its own, with no ref to push to. */
  stepFor(key: string): HostStep {
    const [card, runId] = [{ project: this.input.project, key }, this.newId()];
    return { ...card, runId, priority: LAST, ref: '', log: logRef(card, runId, 'trial') };
  }

  /** The host that has a trial's work may only be starting again, so it is waited for before another is taken. */
  async host(prefer: string | null = null): Promise<string> {
    const { policy } = this.input;
    for (let attempt = 1; ; attempt++) {
      const host = await this.retried(() => findHost(this.input, prefer));
      const isLast = attempt >= policy.retry.attempts;
      if (host && (isLast || !prefer || host === prefer)) return host;
      if (isLast) throw this.stop('No host can take the project.');
      await sleep(backoff(policy, attempt));
    }
  }

  /** For a call that costs nothing. With no `host`, any will do. */
  onHost<T>(host: string | null, summary: string, call: (host: HostActivities) => Promise<T>): Promise<T> {
    return this.retried(async () => call(onHost(host ?? (await this.host()), this.input.policy, summary)));
  }

  private retried<T>(call: () => Promise<T>): Promise<T> {
    return retried(this.input, call, () => this.stopped !== null);
  }

  /** Why a part of the run has failed. A cancel stops the run, which then gives what it has. */
  problemOf(error: unknown): string {
    if (!isCancellation(error)) return faultOf(error).message;
    this.paused = true;
    return this.stop('It was stopped.').message;
  }

  stop(why: string): Error {
    this.stopped ??= why;
    return ApplicationFailure.nonRetryable(why);
  }

  /** Cards get budget first, so a turn that has to wait for it asks again now and then. The caller books what it cost. */
  async turn(host: HostActivities, step: TurnStep, waited: (time: number) => void = () => {}): Promise<TurnResult> {
    for (let asked = 1; ; asked++) {
      const { settled } = this;
      const result = await budgetedTurn(host, this.input.policy, step, null);
      const { outcome } = result;
      if (outcome.kind === 'accountStopped') this.stop(outcome.stop.text);
      if (outcome.kind === 'capped' && outcome.hold) this.stop(outcome.hold.text);
      if (outcome.kind !== 'held' || outcome.redBase || this.stopped) return result;
      if (!outcome.hold.queued) {
        this.paused = outcome.hold.reason === null && !outcome.hold.account;
        this.stop(outcome.hold.text);
        return result;
      }
      const began = Date.now();
      await condition(() => this.settled !== settled, Math.min(1000 * 2 ** asked, LONGEST_BACKOFF) / 2);
      waited(Date.now() - began);
    }
  }

  /** Frees what was reserved for a turn. `usd` is what it has spent beyond what was booked for it before. */
  book({ key, id, funds }: Pick<TurnStep, 'key' | 'id' | 'funds'>, usd: number, turn?: Turn): Promise<void> {
    const { project } = this.input;
    this.spentUsd = addUsd(this.spentUsd, usd);
    if (usd > 0) upsertMemo({ spentUsd: this.spentUsd } satisfies Partial<TrialProgress>);
    return CancellationScope.nonCancellable(async () => {
      const ledger = getExternalWorkflowHandle(ids.project(factory(), project));
      await ledger.signal(toProject.settle, { key, turn: id, usd, funds });
      this.settled++;
      if (turn) await onUpkeep(this.input).noteTrial({ version: 1, project, turn });
    });
  }

  /** One turn on today's base, which belongs to no card. */
  async ask(order: Pick<TurnStep, 'role' | 'title' | 'body'>): Promise<TurnResult['outcome']> {
    const { policy } = this.input;
    const { role } = order;
    const at = this.stepFor(role);
    const id = `${at.runId}-${role}`;
    const step = {
      ...at,
      ...order,
      id,
      capUsd: policy.budget.turnUsd,
      funds: [upkeepFund(policy)],
      manualRetry: false,
    };
    const startedAt = Date.now();
    const book = ({ usage, agent }: Pick<TurnResult, 'usage'> & Pick<Turn, 'agent'>, ending: string): Promise<void> =>
      this.book(
        step,
        usage.costUsd,
        ending === 'held' ? undefined : { ...usage, id, role, agent, ending, startedAt, endedAt: Date.now() },
      );

    const result = await this.turn(onHost(await this.host(), policy, 'Studying.'), step).catch(async (error) => {
      await book({ usage: faultOf(error).usage ?? NO_USAGE, agent: null }, 'lost');
      throw error;
    });
    const { outcome } = result;
    await book(result, outcome.kind);
    if (outcome.kind === 'held') this.stop(outcome.hold.text);
    if (outcome.kind === 'interrupted') this.stop('It was interrupted.');
    if (this.stopped) throw new Error(this.stopped);
    if (outcome.kind === 'failed' || outcome.kind === 'overloaded') throw new Error(outcome.message);
    if (outcome.kind === 'capped') throw new Error('A turn reached `budget.turnUsd`.');
    return outcome;
  }
}
