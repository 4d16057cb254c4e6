import {
  CancellationScope,
  condition,
  isCancellation,
  setHandler,
  upsertMemo,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import { type Begun, type Result, restoreStep, saveStep } from '../../domain/card/begun.ts';
import { decide } from '../../domain/card/decide.ts';
import { type Message, read } from '../../domain/card/inbox.ts';
import { costOf } from '../../domain/card/money.ts';
import { isStep, type Next, type Step } from '../../domain/card/next.ts';
import { present, standsBy } from '../../domain/card/present.ts';
import { begin, fold } from '../../domain/card/results.ts';
import { type Card, newCard } from '../../domain/card/state.ts';
import { memoOf } from '../../domain/card/view.ts';
import { progressOf } from '../../domain/plan/orders.ts';
import type { CardStart } from '../../domain/ports/gateway.ts';
import { historyIsLong, inform } from '../calls.ts';
import { SEARCH_ATTRIBUTES, toCard } from '../messages.ts';
import { goOnAsNew, keep, on, resumable } from '../resumable.ts';
import { Mirrors } from './reporter.ts';
import { CANCELLED, type CardState, readAll } from './state.ts';
import { perform, tellProject } from './steps.ts';

function initial(start: CardStart): CardState {
  const card = newCard(start, workflowInfo().firstExecutionRunId, Date.now());
  return { card, inbox: [], running: null, mirrors: { told: { tracker: '', chat: '' }, chatMemory: null } };
}

/** One card, from its tracker to its ending. */
export const card = resumable(initial, async (state) => {
  // Cancelling the workflow, as in the Temporal UI, drops the card in good order.
  const outer = CancellationScope.current();
  const run = new CardRun(state);
  outer.cancelRequested.catch((error) => {
    if (isCancellation(error)) run.post(CANCELLED);
  });
  await CancellationScope.nonCancellable(() => run.toItsEnd());
});

/** A plan is a card whose contract is a set of other cards. It has a type of its own so that lists can tell them apart. */
export const plan = card;

class CardRun {
  private card: Card;
  private readonly inbox: Message[];
  private readonly mirrors: Mirrors;
  private running: Begun | null;
  private shown = { memo: '', attributes: '' };
  private reported = { progress: '', sending: Promise.resolve(true) };

  constructor({ card, inbox, running, mirrors }: CardState) {
    this.card = card;
    this.inbox = inbox;
    this.running = running && restoreStep(running, card);
    this.mirrors = new Mirrors(() => this.card, mirrors);

    for (const [kind, signal] of Object.entries(toCard.replies)) on(signal, (body) => this.post({ kind, body }));
    on(toCard.news, (news) => this.post({ news }));
    setHandler(toCard.outcome, (id) => this.card.outcomes.find((outcome) => outcome.id === id) ?? null);
    setHandler(toCard.state, () => this.card);
    setHandler(toCard.standsBy, (ticket) => this.inbox.length === 0 && standsBy(this.card, ticket, Date.now()));
    keep(
      (): CardState => ({
        card: this.card,
        inbox,
        running: this.running && saveStep(this.running, this.card),
        mirrors,
      }),
    );
  }

  post(message: Message): void {
    this.inbox.push(message);
  }

  async toItsEnd(): Promise<void> {
    // A step that an earlier build began is seen through. Today's rules pick the next.
    if (this.running) await this.run(this.running);
    for (;;) {
      const next = this.readInbox();
      if (!isStep(next)) this.show();
      if (isStep(next)) await this.start(next);
      else if (next.kind !== 'close') await this.rest(next.until);
      else {
        await this.reported.sending;
        // A reply may have come meanwhile.
        if (this.inbox.length === 0) return;
      }

      if (historyIsLong()) {
        await this.reported.sending;
        await this.mirrors.stop();
        await goOnAsNew();
      }
    }
  }

  /** A tracker or a chat that keeps failing makes even a waiting card's history grow. */
  private async rest(until: number | null): Promise<void> {
    const roused = (): boolean => this.inbox.length > 0 || historyIsLong();
    await (until === null ? condition(roused) : condition(roused, Math.max(1, until - Date.now())));
  }

  /** Each message is judged against the ask as the one before left it. */
  private readInbox(): Next {
    for (;;) {
      const next = decide(this.card, Date.now());
      this.card = present(this.card, next, Date.now());
      const message = this.inbox.shift();
      if (!message) return next;
      this.card = read(this.card, message, Date.now());
    }
  }

  private start(step: Step): Promise<void> {
    const begun = begin(this.card, step, Date.now());
    this.card = begun.card;
    return this.run(begun);
  }

  private async run(begun: Begun): Promise<void> {
    this.running = begun;
    const result = await this.performWhileReading(begun);
    this.running = null;
    const spentBefore = costOf(this.card);
    this.card = fold(this.card, begun, result, Date.now());
    await tellProject(begun, result, costOf(this.card) - spentBefore);
  }

  /** Replies are judged at once, and those that interrupt cancel the step. */
  private async performWhileReading(begun: Begun): Promise<Result> {
    const scope = new CancellationScope();
    const interruptible = begun.step.kind === 'turn' || begun.step.kind === 'verify';
    let result: Result | undefined;
    scope.run(async () => {
      result = await perform(begun, this.mirrors);
    });
    for (;;) {
      if (interruptible && this.card.interrupts !== begun.card.interrupts) scope.cancel();
      this.show();
      await condition(() => result !== undefined || this.inbox.length > 0);
      this.card = readAll(this.card, this.inbox.splice(0), Date.now());
      if (result) return result;
    }
  }

  /** Lists read only the memo and the search attributes, so they need no worker. */
  private show(): void {
    const memo = memoOf(this.card, this.running !== null);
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
    this.mirrors.notice(this.running !== null);
    this.tellPlan();
  }

  /** One signal at a time, so that the plan hears the last word last. */
  private tellPlan(): void {
    const { project, assignment } = this.card;
    if (!assignment) return;
    const news = { kind: 'progress', progress: progressOf(this.card) } as const;
    const progress = JSON.stringify(news);
    if (progress === this.reported.progress) return;
    const sending = this.reported.sending.then(() => inform({ project, key: assignment.plan }, news));
    this.reported = { progress, sending };
  }
}
