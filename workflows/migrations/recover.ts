import type { Client } from '@temporalio/client';
import { applyDelta } from 'fossil-delta';
import { type CardOrPlan, rulesOf } from '../../domain/card-or-plan.ts';
import { migrate } from '../../domain/migrations/migrate.ts';
import { isCard, type Recorded, type Saved } from '../../domain/migrations/versions.ts';
import { keepAsk } from '../../domain/work-item/rules.ts';
import { update } from '../../domain/work-item/state.ts';
import { callKey, isSaved, isTakeover, JOBS, type RunMemo, type RunRef } from '../checkpoints.ts';
import type { ItemState } from '../work-item/state.ts';
import { stateOf010 } from './0.1.0.ts';
import { callsOf, fetchRun, type Run } from './history.ts';

/** Every other step of a long-lived workflow is safe to repeat, and its old result could be out of date. */
const NOT_REPEATED = ['turn', 'land', 'deploy'];

/** Gives a run of one workflow by its id. */
export type Runs = (runId: string) => Promise<Run>;

/** Where a run of any build stands, in today's shape. It reads histories, and runs no workflow. */
export async function recover(runs: Runs, runId: string, what: string): Promise<Required<Saved>> {
  let run = await runs(runId);
  while (run.next) run = await runs(run.next);
  const [input] = run.args;
  const { type, pending } = run;
  const checkpoint = lastCheckpoint(run);
  const carried = isSaved(input) ? (input as Saved) : null;
  const earlier = !checkpoint && isTakeover(input) ? await recover(runs, input.takeOver, what) : null;
  const base = migrate(checkpoint ?? earlier ?? carried ?? stateOf010(run), what);

  const calls = callsOf(run);
  const isJob = JOBS.includes(type);
  const unbegun = !checkpoint && (earlier || carried);
  const kept = isJob ? calls : pending.ended.filter(({ name }) => NOT_REPEATED.includes(name));
  const version = (checkpoint ?? earlier ?? carried)?.version ?? 1;
  // A call is known by its arguments as today's build would give them.
  const renamed = migrate({ version, type, state: null, signals: kept }, what).signals;
  const recorded = kept.flatMap(({ name, outcome }, at): Recorded[] =>
    outcome ? [{ name, key: callKey(name, renamed[at]?.args ?? []), ...outcome }] : [],
  );
  const since = migrate(
    {
      version,
      type,
      state: null,
      results: [...(earlier && isTakeover(input) ? (input.results ?? []) : []), ...recorded],
      signals: [...(isJob || unbegun ? run.tasks : []), pending].flatMap(({ signals }) => signals),
      // A job sends them again by itself.
      unsent: calls.flatMap(({ to, name, args, outcome }) => (to && !outcome && !isJob ? { to, name, args } : [])),
    },
    what,
  );
  return {
    ...base,
    ...(isCard(type) && { type: itemIn(base).kind, state: resumed(base.state as ItemState) }),
    results: [...base.results, ...since.results],
    signals: [...base.signals, ...since.signals],
    unsent: [...base.unsent, ...since.unsent],
  };
}

/** An empty `runId` is the latest run. */
export function recoverRun(client: Client, { workflowId, runId }: RunRef): Promise<Required<Saved>> {
  return recover((id) => fetchRun(client, { workflowId, runId: id }), runId, workflowId);
}

/** An ask keeps its id. A step starts again, and tells anew if it has to wait for a slot. */
function resumed(state: ItemState): ItemState {
  const item = update(state.item, { display: { waitsFor: null } });
  return { ...state, item: state.running ? item : keepAsk(rulesOf(item), item, Date.now()) };
}

export const itemIn = ({ state }: Saved): CardOrPlan => (state as ItemState).item;

function lastCheckpoint({ tasks }: Run): Saved | null {
  const memos = tasks.flatMap(({ commands }) => commands.filter((command) => command.kind === 'memo'));
  const deltas = memos.map(({ memo }) => (memo as RunMemo).checkpoint).filter((delta) => delta instanceof Uint8Array);
  if (deltas.length === 0) return null;
  const bytes = deltas.reduce((before, delta) => applyDelta(before, delta), new Uint8Array());
  return JSON.parse(new TextDecoder().decode(bytes));
}
