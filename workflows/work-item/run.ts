// The loop of a card's or a plan's workflow: read the inbox, decide, take a step or wait.

import {
  CancellationScope,
  condition,
  isCancellation,
  log,
  setHandler,
  upsertMemo,
  upsertSearchAttributes,
} from '@temporalio/workflow';
import type { CardOrPlan } from '../../domain/card-or-plan.ts';
import type { CallOutcome } from '../../domain/migrations/versions.ts';
import { memoOf } from '../../domain/overview/views.ts';
import { feedbackSince } from '../../domain/work-item/deliveries.ts';
import { isLong, splitHistory } from '../../domain/work-item/history.ts';
import {
  begin,
  fold,
  isTurnNext,
  type Rules,
  read,
  readAll,
  ruleOf,
  updateStatus,
} from '../../domain/work-item/rules.ts';
import { isPaused, update } from '../../domain/work-item/state.ts';
import { type Next, type RunningStep, restoreStep, saveStep } from '../../domain/work-item/step.ts';
import { faultOf, historyIsLong, onControl } from '../calls.ts';
import { SEARCH_ATTRIBUTES, toCard } from '../messages.ts';
import { goOnAsNew, keep, on } from '../resumable.ts';
import { type Performers, perform, steer, tellProject } from './perform.ts';
import { CANCELLED, type ItemState } from './state.ts';
import { StatusWriter } from './status-writer.ts';

export class ItemRun<Item extends CardOrPlan> {
  item: Item;
  /** What it is telling another workflow. A run does not end before that has arrived. */
  sending: Promise<unknown> = Promise.resolve();
  private readonly reporter: StatusWriter;
  private running: RunningStep<Item> | null;
  /** The step is still asking for a host or for budget. That is no news for the tracker, and the answer may be no. */
  private asking = false;
  private shown = { memo: '', attributes: '' };

  constructor(
    private readonly rules: Rules<Item>,
    private readonly initial: ItemState<Item>,
    /** The steps that are not simply an activity on the host. */
    private readonly performers: Performers<Item>,
    private readonly onChange: () => void = () => {},
  ) {
    const { item, inbox, running, reporter } = initial;
    this.item = item;
    this.running = running && restoreStep(running, item);
    this.reporter = new StatusWriter(() => this.item, reporter);

    for (const [kind, signal] of Object.entries(toCard.replies)) on(signal, (body) => void inbox.push({ kind, body }));
    on(toCard.events, (events) => void inbox.push({ events }));
    setHandler(toCard.outcome, (id) => this.item.replies.find((reply) => reply.id === id) ?? null);
    setHandler(toCard.state, () => this.item);
    // Cancelling the workflow, as in the Temporal UI, drops the card in good order.
    CancellationScope.current().cancelRequested.catch((error) => {
      if (isCancellation(error)) inbox.push(CANCELLED);
    });
    keep(() => this.state);
  }

  get state(): ItemState<Item> {
    return { ...this.initial, item: this.item, running: this.running && saveStep(this.running, this.item) };
  }

  get hasUnread(): boolean {
    return this.initial.inbox.length > 0;
  }

  untilClosed(): Promise<void> {
    return CancellationScope.nonCancellable(() => this.loop());
  }

  private async loop(): Promise<void> {
    // A step that an earlier build began is seen through. Today's rules pick the next.
    if (this.running) await this.run(this.running);
    for (;;) {
      if (isLong(this.item.history)) await this.archive();
      const next = this.readInbox();
      if (next.kind === 'step') await this.start(next.name);
      else {
        this.show();
        if (next.kind !== 'close') await this.rest(next.until);
        else {
          await Promise.all([this.sending, this.reporter.stop()]);
          // A reply may have come meanwhile.
          if (!this.hasUnread) return;
          this.reporter.resume();
        }
      }

      if (historyIsLong()) {
        await Promise.all([this.sending, this.reporter.stop()]);
        await goOnAsNew();
      }
    }
  }

  /** A tracker or a chat that keeps failing makes even a waiting card's Temporal history grow. */
  private async rest(until: number | null): Promise<void> {
    const roused = (): boolean => this.hasUnread || historyIsLong();
    await (until === null ? condition(roused) : condition(roused, Math.max(1, until - Date.now())));
  }

  /** Each message is judged against the ask as the one before left it. */
  private readInbox(): Next {
    for (;;) {
      const next = this.rules.decide(this.item, Date.now());
      this.item = updateStatus(this.rules, this.item, next, Date.now());
      const message = this.initial.inbox.shift();
      if (!message) return next;
      this.item = read(this.rules, this.item, message, Date.now());
    }
  }

  /** If the store is down, the history stays where it is until the next step or message. */
  private async archive(): Promise<void> {
    const { project, key, runId, settings, history } = this.item;
    const { older, newest } = splitHistory(history);
    try {
      const archive = await onControl(settings.policy, 'Archiving history.').archive({ project, key, runId }, older);
      this.item = update(this.item, { history: { ...newest, archive } });
    } catch (error) {
      log.warn(`${key}: could not archive its history: ${faultOf(error).message}`);
    }
  }

  private start(name: string): Promise<void> {
    const running = begin(this.rules, this.item, name, Date.now());
    this.item = running.began;
    return this.run(running);
  }

  private async run(running: RunningStep<Item>): Promise<void> {
    this.running = running;
    const ended = await this.performWhileReading(running);
    this.running = null;
    this.asking = false;
    const before = this.item;
    this.item = fold(this.rules, this.item, running, ended, Date.now());
    const rule = ruleOf(this.rules, running.name);
    const turnIsNext = Boolean(rule.role) && isTurnNext(this.rules, this.item, Date.now());
    await tellProject(rule, running, ended, [before, this.item], turnIsNext);
  }

  /**
   * Replies are judged at once. Feedback goes on to a writing turn, and those that interrupt cancel the step. So does a
   * pause, while it waits for a slot.
   */
  private async performWhileReading({ name, began }: RunningStep<Item>): Promise<CallOutcome> {
    const rule = ruleOf(this.rules, name);
    const scope = new CancellationScope();
    let ended: CallOutcome | undefined;
    this.asking = name === 'findHost' || Boolean(rule.role);
    const performers = { end: () => this.reporter.writeEnding(), ...this.performers };
    scope.run(async () => {
      ended = await perform(name, rule, began, performers, () => {
        this.asking = false;
      });
    });
    for (let steered = 0; ; ) {
      const { control, display } = this.item;
      const feedback = feedbackSince(began, this.item);
      if (feedback.length > steered) steer(began, feedback);
      steered = feedback.length;
      const unwanted = control.interrupts !== began.control.interrupts || (display.waitsFor && isPaused(this.item));
      if (rule.interruptible && (unwanted || rule.isUnwanted?.(this.item, began))) scope.cancel();
      this.show();
      const { asking } = this;
      await condition(() => ended !== undefined || this.hasUnread || this.asking !== asking);
      this.item = readAll(this.rules, this.item, this.initial.inbox.splice(0), Date.now());
      if (ended) return ended;
    }
  }

  /** Lists read only the memo and the search attributes, so they need no worker. */
  private show(): void {
    const memo = memoOf(this.item, this.running !== null);
    const attributes = [
      { key: SEARCH_ATTRIBUTES.stage, value: memo.view.stage },
      { key: SEARCH_ATTRIBUTES.ask, value: memo.view.ask?.kind ?? null },
      { key: SEARCH_ATTRIBUTES.cost, value: memo.view.costUsd },
    ];
    const shown = { memo: JSON.stringify(memo), attributes: JSON.stringify(attributes) };
    if (shown.memo !== this.shown.memo) upsertMemo({ ...memo });
    if (shown.attributes !== this.shown.attributes)
      upsertSearchAttributes(attributes as Parameters<typeof upsertSearchAttributes>[0]);
    this.shown = shown;
    if (!this.asking) this.reporter.notice(this.running !== null);
    this.onChange();
  }
}
