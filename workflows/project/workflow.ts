import { condition, log, sleep, upsertMemo } from '@temporalio/workflow';
import { EMPTY_LEDGER, raise } from '../../domain/budget/ledger.ts';
import { endTurn } from '../../domain/budget/waiting.ts';
import { afterReport } from '../../domain/gate/red-base.ts';
import { hashOf } from '../../domain/hash.ts';
import type { ProjectMemo } from '../../domain/overview/views.ts';
import { type Policy, type RedBase, type Settings, settingsFor } from '../../domain/policy.ts';
import { withSwap } from '../../domain/upkeep/swaps.ts';
import { faultOf, findHost, onHost } from '../calls.ts';
import { toProject } from '../messages.ts';
import { goOnAsNew, keep, on, resumable } from '../resumable.ts';
import { reservationsFor } from './budget.ts';
import { pollFor } from './poll.ts';
import type { Project } from './state.ts';

const RED_BASE_POLL = 2 * 60_000;

function initial({ name, policy }: { name: string; policy: Policy }): Project {
  const settings = { ...settingsFor(policy), epoch: Date.now() };
  return { name, settings, ledger: EMPTY_LEDGER, waiting: [], alarms: {}, cursor: null };
}

/** A project's intake, its one poll, its pause and its day's budget. */
export const project = resumable(initial, run);

async function run(state: Project): Promise<void> {
  const poll = pollFor(state);
  const reservations = reservationsFor(state);

  const show = (): void =>
    upsertMemo({ settings: state.settings, purse: state.ledger, alarms: state.alarms } satisfies ProjectMemo);
  /** The poll passes new settings on to every card, which also wakes those that are held. */
  function change(changes: Partial<Settings>): void {
    state.settings = { ...state.settings, ...changes, epoch: Math.max(state.settings.epoch + 1, Date.now()) };
    poll.now();
    show();
  }

  function noteBase(reported: RedBase | null): void {
    const redBase = afterReport(state.settings.redBase, reported);
    if (redBase !== state.settings.redBase) change({ redBase });
  }

  on(toProject.configure, (policy) => {
    // A worker has started, perhaps with a new credential.
    const stops = state.ledger.stops.filter(({ reason }) => reason !== 'credential');
    const mended = stops.length < state.ledger.stops.length;
    state.ledger = { ...state.ledger, stops };
    state.alarms = Object.fromEntries(
      Object.entries(state.alarms).filter(([source]) => policy.upkeep.includes(source)),
    );
    if (mended || hashOf(policy) !== hashOf(state.settings.policy)) change({ policy });
  });
  on(toProject.pause, (paused) => change({ paused }));
  on(toProject.raiseBudget, (budget, usd) => {
    state.ledger = raise(state.ledger, budget, usd, Date.now());
    reservations.serve();
    change({});
  });
  on(toProject.swap, (swap) => change({ swaps: withSwap(state.settings.swaps, swap) }));
  on(toProject.baseRed, noteBase);
  on(toProject.alarms, (source, alarms) => {
    if (hashOf(alarms) === hashOf(state.alarms[source] ?? [])) return;
    for (const alarm of alarms) log.warn(`${state.name}: ${alarm}`);
    state.alarms = { ...state.alarms, [source]: alarms };
    show();
  });
  on(toProject.settle, (settlement) => {
    const before = state.ledger;
    Object.assign(state, endTurn(state, settlement, state.settings, Date.now()));
    reservations.serve();
    const lifted = before.stops.some(
      (old) => !state.ledger.stops.some(({ account, reason }) => account === old.account && reason === old.reason),
    );
    if (lifted) change({});
    else show();
  });

  /** While the base is red, each new commit of it is gated. The same one is tried again ever more seldom. */
  async function watchRedBase(): Promise<void> {
    for (let gatedOn: string | null = null, since = Date.now(); ; ) {
      if (!state.settings.redBase) since = await condition(() => state.settings.redBase !== null).then(Date.now);
      const { policy } = state.settings;
      // Each look is billed on Temporal Cloud, and a base may stay red for a weekend.
      await sleep(Math.max(policy.poll, Math.min((Date.now() - since) / 20, RED_BASE_POLL)));
      try {
        const known = state.settings.redBase;
        // Set-up may be broken on one host alone.
        gatedOn = known && (await findHost({ project: state.name, policy }, known.foundBy?.host ?? gatedOn));
        if (known && gatedOn) noteBase(await onHost(gatedOn, policy, 'Gating the base.').gateBase(state.name, known));
      } catch (error) {
        log.warn(`${state.name}: could not gate the base: ${faultOf(error).message}`);
      }
    }
  }

  keep(() => state);
  show();
  await Promise.race([poll.run(), reservations.run(), watchRedBase()]);
  await reservations.delivered();
  await goOnAsNew();
}
