// Jidoka 0.1.0 wrote no checkpoints. The state of its runs is read off their input, their memos and their calls.

import type { Need } from '../../domain/fleet.ts';
import { isCard, type Saved, STATE_VERSION } from '../../domain/migrations/versions.ts';
import type { CardId } from '../../domain/work-item/names.ts';
import type { JobState } from '../checkpoints.ts';
import { ids } from '../messages.ts';
import { cardStateOf } from './0.1.0-card.ts';
import { pairsOf } from './0.1.0-trials.ts';
import { callsOf, type Run, succeeded, type Task, valueIn } from './history.ts';

// The parts of version 1 that are read here. They stay as they are when today's types change.
type Ticket = CardId & { id: string };
type Entry = { ticket: Ticket; policy: unknown; inDoubt?: boolean; withdrawing?: boolean };
type Queue = { entries: Entry[]; window: number | null };
type Waiting = { card: CardId; need: Need };
type Request = CardId & { commit: string };
type Attempt = { move: { commit: string }; wishes: Request[]; failure: string | null };
type Releases = {
  waiting: Request[];
  failed: (Request & { text: string })[];
  live: string | null;
  attempt: Attempt | null;
};

const READERS: Record<string, (run: Run) => unknown> = {
  project,
  fleet,
  landing,
  release,
  learn: trials,
  evaluate: trials,
};

export function stateOf010(run: Run): Saved {
  const { type } = run;
  if (!isCard(type)) return { version: 1, type, state: (READERS[type] ?? job)(run) };
  return { version: STATE_VERSION, type, state: cardStateOf(run) };
}

const same = (a: CardId, b: CardId): boolean => a.project === b.project && a.key === b.key;
const signalsNamed = ({ tasks }: Run, wanted: string): unknown[][] =>
  tasks.flatMap(({ signals }) => signals.filter(({ name }) => name === wanted).map(({ args }) => args));

function job({ args: [input], firstRunId: runId, startedAt, tasks }: Run): JobState {
  return { input, runId, startedAt, begunAt: tasks[0]?.at ?? null };
}

function trials(run: Run): JobState {
  return { ...job(run), input: { ...Object(run.args[0]), earlier: pairsOf(run) } };
}

function project(run: Run): unknown {
  const input = run.args[0] as { name: string; cursor?: string | null };
  const { settings, purse, alarms } = run.memo;
  const cursors = callsOf(run).flatMap((call) => (call.name === 'watch' && valueIn<string>(call)) || []);
  const shown = run.tasks.length > 0 && { settings, purse, alarms };
  return { ...input, ...shown, policy: undefined, cursor: cursors.at(-1) ?? input.cursor ?? null };
}

function fleet(run: Run): unknown {
  const input = run.args[0] as { hosts: unknown[]; waiting: Waiting[] } | undefined;
  const waiting = new Map(input?.waiting.map((each) => [ids.card(run.taskQueue, each.card), each]));
  for (const call of callsOf(run)) {
    const [need, card] = call.args as [Need, CardId | null];
    if (call.to) waiting.delete(call.to);
    if (call.name !== 'place' || !card) continue;
    if (valueIn(call)) waiting.delete(ids.card(run.taskQueue, card));
    else waiting.set(ids.card(run.taskQueue, card), { card, need });
  }
  return { hosts: (run.tasks.length > 0 ? run.memo.hosts : input?.hosts) ?? [], waiting: [...waiting.values()] };
}

/** The memo names the cards in their order, and a card has one ticket at a time. Holds and candidates start again. */
function landing(run: Run): unknown {
  const [queue = { entries: [], window: null }, withdrawals = []] = run.args as [Queue?, unknown[]?];
  const joined = signalsNamed(run, 'enqueue').map(([ticket, policy]) => ({ ticket, policy }) as Entry);
  const known = [...queue.entries, ...joined];
  const tried = callsOf(run).flatMap(({ name, args }) => (name === 'land' ? (args[0] as Ticket).id : []));
  const leaving = signalsNamed(run, 'withdraw').map(([, ticket]) => ticket);
  const begun = run.tasks.length > 0;
  const cards = begun ? (run.memo.queue as CardId[]) : queue.entries.map(({ ticket }) => ticket);
  const entries = cards.flatMap((card) => {
    const entry = known.findLast(({ ticket }) => same(ticket, card));
    if (!entry) return [];
    const unconfirmed = Boolean(entry.inDoubt) || tried.includes(entry.ticket.id);
    const withdrawing = Boolean(entry.withdrawing) || leaving.includes(entry.ticket.id);
    return {
      ticket: entry.ticket,
      policy: entry.policy,
      candidate: null,
      heldUntil: 0,
      holds: 0,
      faults: 0,
      unconfirmed,
      withdrawing,
    };
  });
  const window = begun ? (run.memo.window ?? null) : queue.window;
  return { queue: { entries, window }, withdrawals: begun ? [] : withdrawals };
}

/** A card waits from its request until it is told how that ended. */
function release(run: Run): unknown {
  const none: Releases = { waiting: [], failed: [], live: null, attempt: null };
  const input = run.args[0] as { state: Releases; policy: unknown; host: string | null } | undefined;
  let { policy = null, host = null } = input ?? {};
  let { waiting, failed, live, attempt } = input?.state ?? none;
  let surveyed = waiting;
  // A release that had ended must not run again because no task had heard of it.
  const unheard: Task = {
    at: 0,
    signals: [],
    ended: run.pending.ended.filter(({ name }) => name === 'deploy'),
    commands: [],
  };

  for (const { signals, ended, commands } of [...run.tasks, unheard]) {
    for (const { args } of signals.filter(({ name }) => name === 'wish')) {
      const request = args[0] as Request;
      waiting = [...waiting.filter((other) => !same(other, request)), request];
      policy = args[1];
    }
    for (const call of ended.filter(succeeded)) {
      const text = valueIn<string | null>(call) ?? null;
      const survey = call.name === 'survey' && valueIn<{ live: string | null } | null>(call);
      if (call.name === 'place') host = text ?? host;
      if (survey) [live, attempt] = [survey.live ?? live, null];
      if (call.name !== 'deploy' || !attempt) continue;
      if (text) attempt = { ...attempt, failure: text };
      else [live, attempt] = [attempt.move.commit, null];
    }
    for (const call of commands.filter((command) => command.kind !== 'memo')) {
      if (call.name === 'survey') surveyed = waiting;
      if (call.name === 'deploy') {
        const wishes = surveyed.filter((request) => waiting.some((other) => same(other, request)));
        attempt = { move: call.args[0] as Attempt['move'], wishes, failure: null };
      }
      if (!call.to) continue;
      const [{ failure }] = call.args[0] as [{ failure: string | null }];
      const isTold = (request: Request): boolean => ids.card(run.taskQueue, request) === call.to;
      const told = failure ? waiting.filter(isTold).map((request) => ({ ...request, text: failure })) : [];
      waiting = waiting.filter((request) => !isTold(request));
      failed = [...failed.filter((request) => !isTold(request)), ...told];
      attempt = null;
    }
  }
  const renamed = attempt && { deployment: attempt.move, requests: attempt.wishes, failure: attempt.failure };
  const blamed = [...failed, ...(attempt?.failure ? attempt.wishes : [])];
  const suspects = [...new Map(blamed.map(({ key, commit }) => [key, { key, commit }])).values()];
  return { state: { waiting, failed, live, suspects, attempt: renamed }, policy, host };
}
