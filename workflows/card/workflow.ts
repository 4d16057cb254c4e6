import { getExternalWorkflowHandle, setHandler, workflowInfo } from '@temporalio/workflow';
import { releaseWanted, ticketFor } from '../../domain/card/merge.ts';
import { awaitedCard } from '../../domain/card/needed-card.ts';
import { CARD_RULES, progressOf, standsBy } from '../../domain/card/rules.ts';
import { type Card, type NeededCard, newCard } from '../../domain/card/state.ts';
import type { CARD_STEPS } from '../../domain/card/steps.ts';
import { swapOf } from '../../domain/card/swap.ts';
import { planFrom } from '../../domain/plan/state.ts';
import { say } from '../../domain/text/asks.ts';
import { contestNamed } from '../../domain/upkeep/swaps.ts';
import { planOf } from '../../domain/work-item/assignment.ts';
import { withHost } from '../../domain/work-item/rules.ts';
import { type CardStart, mergeOf } from '../../domain/work-item/state.ts';
import { stepLog } from '../../domain/work-item/turns.ts';
import { mendedBy } from '../../domain/work-item/undoing.ts';
import { factory, inform, onControl } from '../calls.ts';
import { ids, toCard, toLanding, toProject, toRelease } from '../messages.ts';
import { goOnAsNew, resumable } from '../resumable.ts';
import type { Performers } from '../work-item/perform.ts';
import { ItemRun } from '../work-item/run.ts';
import { stateFor } from '../work-item/state.ts';
import { Beside } from './beside.ts';

const projectOf = ({ project }: Card) => getExternalWorkflowHandle(ids.project(factory(), project));
const landingOf = ({ settings }: Card) => getExternalWorkflowHandle(ids.landing(factory(), settings.policy.landing));

const PERFORMERS: Performers<Card, typeof CARD_STEPS> = {
  weighSwap: ({ project, source, settings, display }) =>
    onControl(settings.policy, display.status).weighSwap(project, contestNamed(source) ?? ''),
  swap: (card) => projectOf(card).signal(toProject.swap, swapOf(card)),
  enqueue: (card) => landingOf(card).signal(toLanding.enqueue, ticketFor(card), card.settings.policy),
  withdraw(card) {
    const { project, key, merge } = card;
    return landingOf(card).signal(toLanding.withdraw, { project, key }, merge.ticket?.id ?? '');
  },
  release(card) {
    const { project, key, settings } = card;
    const { commit = '', earlier } = mergeOf(card) ?? {};
    const { again, red } = releaseWanted(card);
    const mends = mendedBy(card.source);
    const lost = earlier && !again ? say.releaseUnknown(earlier) : undefined;
    const request = { project, key, commit, again, red, mends, lost, log: stepLog(card, 'release') };
    return getExternalWorkflowHandle(ids.release(factory(), project)).signal(
      toRelease.request,
      request,
      settings.policy,
    );
  },
};

/** One card, from its tracker to its ending. */
export const card = resumable(
  (start: CardStart) => {
    const created = newCard(start, workflowInfo().firstExecutionRunId, Date.now());
    return stateFor(withHost(CARD_RULES, created, start.host, Date.now()), start.quietUntil);
  },
  async (state) => {
    const beside = new Beside((event) => void state.inbox.push({ events: [event] }));
    const run: ItemRun<Card> = new ItemRun(CARD_RULES, state, PERFORMERS, () => {
      beside.notice(run.item);
      tellPlan();
      announceWait();
    });
    setHandler(toCard.standsBy, (ticket) => !run.hasUnread && standsBy(run.item, ticket, Date.now()));
    let reported = '';
    let announced: NeededCard | null = null;

    /** The next poll would find it too, only later. */
    function announceWait(): void {
      const needs = awaitedCard(run.item);
      if (needs && !announced)
        projectOf(run.item)
          .signal(toProject.poll)
          .catch(() => {});
      announced = needs;
    }

    /** One signal at a time, so that the plan hears the last word last. */
    function tellPlan(): void {
      const { assignment } = run.item;
      const event = assignment && ({ kind: 'progress', progress: progressOf(run.item) } as const);
      if (!event || JSON.stringify(event) === reported) return;
      reported = JSON.stringify(event);
      run.sending = run.sending.then(() => inform(planOf(run.item, assignment), event));
    }

    await run.untilClosed();
    if (run.item.becomesPlan) await goOnAsNew('plan', { ...run.state, item: planFrom(run.item) });
  },
);
