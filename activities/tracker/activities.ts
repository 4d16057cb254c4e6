import { startRequested } from '../../domain/access/requesters.ts';
import { reportOf } from '../../domain/card/report.ts';
import type { CardOrPlan } from '../../domain/card-or-plan.ts';
import { recordOf } from '../../domain/overview/record.ts';
import { asEnded, statusUpdateOf, viewOf } from '../../domain/overview/views.ts';
import { factsFromAnswers, storeFact } from '../../domain/recall/facts.ts';
import { storeReport } from '../../domain/report/library.ts';
import { archiveHistory, withWholeHistory } from '../../domain/work-item/archive.ts';
import { followUpOf } from '../../domain/work-item/follow-up.ts';
import { type CardId, recordRef } from '../../domain/work-item/names.ts';
import { sourceOf } from '../../domain/work-item/state.ts';
import { withHeartbeat } from '../heartbeat.ts';
import type { ControlActivities } from '../types.ts';
import type { Control } from './control.ts';
import { fileCards, fileSteward } from './plan.ts';
import { weighSwap } from './swaps.ts';
import { watch } from './watch.ts';

export function createControlActivities(control: Control): ControlActivities {
  const { gateway, artifacts, mask } = control;

  /** No card cancels these, and each heartbeat is a write to Temporal's database. */
  const uncancelled = <T>(job: (signal: AbortSignal) => Promise<T>): Promise<T> =>
    withHeartbeat(mask, ({ signal }) => job(signal), 'slow');

  /** The card is asked for its state, which keeps that out of its history and always gives the newest. */
  function withCard<T>(id: CardId, ended: boolean, job: (card: CardOrPlan) => Promise<T>): Promise<T> {
    return uncancelled(async (signal) => {
      const card = await withWholeHistory(artifacts, await gateway.state(id, signal));
      return job(ended ? asEnded(card, Date.now()) : card);
    });
  }

  async function keepReport(card: CardOrPlan): Promise<void> {
    const report = card.kind === 'card' && reportOf(card);
    if (report) await storeReport(artifacts, report);
  }

  return {
    watch: (order) => withHeartbeat(mask, ({ signal }) => watch(control, order, signal), 'seldom'),
    place: (need, card) => uncancelled((signal) => gateway.fleet.place(need, card, signal)),
    reserve: (application, { project, role, agentName }) =>
      uncancelled(async (signal) => {
        const account = control.project(project).accountFor(role, agentName);
        return gateway.admit(project, { ...application, account }, signal);
      }),
    weighSwap: (project, contest) => uncancelled(() => weighSwap(control, project, contest)),
    archive: (card, older) => uncancelled(() => archiveHistory(artifacts, card, older)),

    report: (id, ended) =>
      withCard(id, ended, async (card) => {
        await keepReport(card);
        const scope = (card.kind === 'card' && card.draft.contract?.scope.in) || [];
        for (const fact of factsFromAnswers(card, scope, Date.now())) await storeFact(artifacts, fact);
        await artifacts.put(recordRef(card, card.runId), JSON.stringify(recordOf(card)));
        await control.project(id.project).tracker.ensureReport(statusUpdateOf(card));
      }),

    chat: (id, memory, ended) =>
      withCard(
        id,
        ended,
        async (card) => (await control.project(id.project).chat?.ensureThread(statusUpdateOf(card), memory)) ?? null,
      ),

    followUp: (id) =>
      withCard(id, false, async (card) => {
        const [feedback] = card.closing.followUps;
        if (!feedback) return '';
        // A revision may start before this card has ended.
        await keepReport(card);
        const release = card.kind === 'card' ? card.merge.release : null;
        const followUp = followUpOf(viewOf(card), feedback, release?.state === 'failed' ? release.text : '');
        const made = await control.project(id.project).tracker.ensureCard(followUp);
        const start = { ...id, key: made.key, source: sourceOf(made), settings: card.settings };
        const requesters = feedback.account ? [feedback.account] : [];
        if (made.state === 'open') await startRequested(control, { ...start, requesters });
        return made.key;
      }),

    fileCards: (id) => withCard(id, false, async (card) => (card.kind === 'plan' ? fileCards(control, card) : [])),
    fileSteward: (id) =>
      withCard(id, false, async (card) => (card.kind === 'plan' ? fileSteward(control, card) : null)),
    policyOf: async (project) => control.project(project).policy,
  };
}
