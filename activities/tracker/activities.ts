import { type Card, sourceOf, textOf } from '../../domain/card/state.ts';
import { asEnded, reportOf } from '../../domain/card/view.ts';
import { filingsOf } from '../../domain/plan/orders.ts';
import type { Filed } from '../../domain/plan/state.ts';
import { followUpOf } from '../../domain/work-item/follow-up.ts';
import { type CardId, recordRef } from '../../domain/work-item/names.ts';
import { withHeartbeat } from '../heartbeat.ts';
import type { ControlActivities } from '../types.ts';
import type { Control } from './control.ts';
import { watch } from './watch.ts';

export function createControlActivities(control: Control): ControlActivities {
  const { gateway, artifacts, mask } = control;

  /** The card is asked for its state, which keeps that out of its history and always gives the newest. */
  function withCard<T>(id: CardId, ended: boolean, job: (card: Card) => Promise<T>): Promise<T> {
    return withHeartbeat(mask, async ({ signal }) => {
      const card = await gateway.card(id, signal);
      return job(ended ? asEnded(card, Date.now()) : card);
    });
  }

  return {
    watch: (order) => withHeartbeat(mask, ({ signal }) => watch(control, order, signal), 'seldom'),
    place: (need, card) => withHeartbeat(mask, ({ signal }) => gateway.place(need, card, signal)),

    report: (id, ended) =>
      withCard(id, ended, async (card) => {
        await artifacts.put(recordRef(card, card.life), JSON.stringify(card));
        await control.project(id.project).tracker.ensureReport(reportOf(card));
      }),

    chat: (id, memory, ended) =>
      withCard(
        id,
        ended,
        async (card) => (await control.project(id.project).chat?.ensureThread(reportOf(card), memory)) ?? null,
      ),

    followUp: (id) =>
      withCard(id, false, async (card) => {
        const [feedback] = card.followUps;
        if (!feedback) return '';
        const followUp = followUpOf(
          reportOf(card),
          feedback,
          card.release?.state === 'failed' ? card.release.text : '',
        );
        return (await control.project(id.project).tracker.ensureCard(followUp)).key;
      }),

    file: (id) =>
      withCard(id, false, async (card) => {
        const filed: Filed[] = [];
        // One by one, so that the tracker numbers them in the plan's order.
        for (const filing of card.plan ? filingsOf(card, card.plan) : []) {
          const made = await control.project(id.project).tracker.ensureCard(filing.card);
          await gateway.start({ ...id, key: made.key, source: sourceOf(made), settings: card.settings });
          filed.push({ planned: filing.planned, key: made.key, text: textOf(made) });
        }
        return filed;
      }),
  };
}
