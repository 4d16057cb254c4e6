import { condition } from '@temporalio/workflow';
import { expiringAt, reservationTime } from '../../domain/budget/ledger.ts';
import { apply, nextExpiry, serve } from '../../domain/budget/waiting.ts';
import { inform, WOKEN_AT_ONCE } from '../calls.ts';
import { toProject } from '../messages.ts';
import { on } from '../resumable.ts';
import type { Project } from './state.ts';

export interface Reservations {
  /** Wakes the cards whose wait is over. */
  serve(): void;
  /** Does so whenever a reservation expires or the day ends. */
  run(): Promise<never>;
  /** Temporal drops the signals of a run that has ended, so the run waits for its wakes to arrive. */
  delivered(): Promise<void>;
}

/** Reserves budget for turns, and keeps the list of the cards that wait for it. */
export function reservationsFor(state: Project): Reservations {
  let waking = 0;
  function serveWaiting(): void {
    const [budget, served] = serve(state, state.settings, Date.now(), WOKEN_AT_ONCE - waking);
    const elsewhere = new Map(state.waiting.flatMap(({ card, from }) => (from ? [[card, from]] : [])));
    Object.assign(state, budget);
    waking += served.length;
    for (const key of served) {
      inform(elsewhere.get(key) ?? { project: state.name, key }, { kind: 'wake' }).then((running) => {
        if (!running) state.ledger = expiringAt(state.ledger, key, 0);
        if (--waking === 0) serveWaiting();
      });
    }
  }

  on(toProject.admit, (applications) =>
    applications.map((application) => {
      const [budget, admission] = apply(state, application, state.settings, Date.now());
      Object.assign(state, budget);
      return admission;
    }),
  );
  on(toProject.renew, (turn) => {
    state.ledger = expiringAt(state.ledger, turn, Date.now() + reservationTime(state.settings.policy));
  });

  async function run(): Promise<never> {
    for (;;) {
      serveWaiting();
      await condition(() => state.waiting.length > 0);
      const due = nextExpiry(state.ledger);
      await condition(() => nextExpiry(state.ledger) < due, Math.max(1, due - Date.now()));
    }
  }
  return { serve: serveWaiting, run, delivered: () => condition(() => waking === 0) };
}
