// A card of Jidoka 0.1.0, rebuilt from its history. What 0.1.0 decided is read there: the steps from its calls, and the
// asks from its memos. Today's folds take in the results and the replies, so none of its rules are kept.
import { type Begun, type Result, saveStep } from '../../domain/card/begun.ts';
import { decide } from '../../domain/card/decide.ts';
import { type Message, read } from '../../domain/card/inbox.ts';
import type { News } from '../../domain/card/news.ts';
import { type Action, wait } from '../../domain/card/next.ts';
import { keepAsk, present } from '../../domain/card/present.ts';
import { begin, fold } from '../../domain/card/results.ts';
import { type Card, newCard } from '../../domain/card/state.ts';
import { type CardView, reportMark } from '../../domain/card/view.ts';
import { hashOf } from '../../domain/hash.ts';
import { migrate } from '../../domain/migrations/migrate.ts';
import type { Saved } from '../../domain/migrations/versions.ts';
import type { CardStart } from '../../domain/ports/gateway.ts';
import type { LandResult, TurnStep } from '../../domain/steps.ts';
import { type CardState, messagesIn, readAll } from '../card/state.ts';
import { ids } from '../messages.ts';
import { type Call, callsOf, type MemoChange, type Run, succeeded, type Task, valueIn } from './history.ts';

type View = Pick<CardView, 'stage' | 'status' | 'ask' | 'working'>;

/** For each call that was a step: the step's kind, and the field of its result that takes the call's value. */
const STEPS: Record<string, [Action['kind'], string?]> = {
  place: ['place', 'host'],
  turn: ['turn', 'turn'],
  verify: ['verify', 'verified'],
  publish: ['publish', 'published'],
  enqueue: ['enqueue'],
  withdraw: ['withdraw'],
  land: ['trace'],
  followUp: ['followUp', 'key'],
  finish: ['finish', 'finished'],
  wish: ['release'],
  found: ['found'],
  file: ['file', 'filed'],
  prove: ['prove', 'proved'],
};

/** These made no call, and left only their status. */
const SILENT_STEPS: Record<string, 'adopt' | 'replan' | 'mend' | 'conclude'> = {
  'Taking up the plan.': 'adopt',
  'Going back to the plan.': 'replan',
  'Planning a repair.': 'mend',
  'Closing the proof.': 'conclude',
};

interface Running {
  begun: Begun;
  calls: Call[];
}

export function cardStateOf(run: Run): CardState {
  const migrated = (parts: Partial<Saved>): Required<Saved<CardState>> =>
    migrate({ version: 1, type: run.type, state: null, ...parts }, 'a card');
  const start = run.continued ? migrated({ state: run.args[0] }).state : null;
  const mirrors = start?.mirrors ?? { told: { tracker: '', chat: '' }, chatMemory: null };
  const inbox = start?.inbox ?? [];
  const ended = new Set<Call>();
  let card = start?.card ?? newCard(run.args[0] as CardStart, run.firstRunId, run.tasks[0]?.at ?? run.startedAt);
  let running = null as Running | null;
  let view = null as View | null;
  let shown = false;

  function startStep(action: Action, now: number): Running {
    if (view) card = showing(card, view, now);
    // Whatever today's folds would park a card for, it went on.
    const unparked = ['turn', 'verify', 'publish', 'enqueue'].includes(action.kind) ? { ...card, park: null } : card;
    const begun = begin(unparked, { ...action, stage: card.stage }, now);
    card = begun.card;
    return { begun, calls: [] };
  }

  function endStep(now: number): void {
    if (running) card = fold(card, running.begun, resultOf(running), now);
    running = null;
    shown = false;
  }

  function resultOf({ begun: { step, card: before }, calls }: Running): Result {
    if (step.kind === 'direct') return { kind: 'direct', told: calls.map((call) => toldBy(call, before, run)) };
    const [{ name, outcome } = { name: '', outcome: undefined }] = calls;
    if (outcome && 'fault' in outcome) return { kind: 'fault', fault: outcome.fault };
    const [recorded] = migrated({ results: [{ name, key: '', value: outcome?.value }] }).results;
    const { value } = recorded as { value: unknown };
    const landed = value as LandResult | undefined;
    if (step.kind === 'trace') return { kind: 'trace', commit: landed?.kind === 'merged' ? landed.commit : null };
    const field = STEPS[name]?.[1];
    return { kind: step.kind, ...(field && { [field]: value }) } as Result;
  }

  /** No memo shows a card between two messages of one task. Only there do today's rules say what it asked. */
  function readAtRest(message: Message, now: number): void {
    const before = decide(card, now);
    card = read(shown ? card : present(card, before, now), message, now);
    shown = hashOf(decide(card, now)) === hashOf(before);
  }

  function follow(command: Task['commands'][number], later: Task['commands'], now: number): void {
    if (command.kind === 'memo') {
      view = viewIn(command);
      if (running?.begun.step.kind === 'end' && !view.working) endStep(now);
      if (running) return;
      const silent = view.working && SILENT_STEPS[view.status];
      if (silent) running = startStep({ kind: silent }, now);
      else card = showing(card, view, now);
      shown = true;
      if (silent) endStep(now);
      return;
    }
    const action = actionOf(command);
    const mirror = ({ report: 'tracker', chat: 'chat' } as const)[command.name];
    if (mirror && !action && succeeded(command)) mirrors.told[mirror] = reportMark(card, Boolean(running));
    if (!action) return;
    if (action.kind !== 'direct' || !running) {
      if (running) endStep(now);
      // A step's memo follows its call, unless nothing in it has changed.
      const memo = later.find((each) => each.kind === 'memo');
      view = memo ? viewIn(memo) : view;
      running = startStep(action, now);
    }
    running.calls.push(command);
  }

  for (const task of run.tasks) {
    const messages = [...inbox.splice(0), ...messagesIn(migrated({ signals: task.signals }).signals)];
    for (const call of task.ended) ended.add(call);
    if (running) {
      card = readAll(card, messages, task.at);
      const { begun, calls } = running;
      // An ending that the tracker has taken goes on with the chat.
      const goesOn = begun.step.kind === 'end' && resultOf(running).kind === 'end';
      if (!goesOn && calls.every((call) => ended.has(call))) endStep(task.at);
    } else for (const message of messages) readAtRest(message, task.at);
    for (const [place, command] of task.commands.entries()) follow(command, task.commands.slice(place + 1), task.at);
  }

  const chat = callsOf(run).findLast((call) => call.name === 'chat' && succeeded(call));
  if (chat) mirrors.chatMemory = valueIn<string>(chat) ?? null;
  if (!running) return { card: onRedBase(card), inbox, running, mirrors };
  return { card, inbox, running: saveStep(running.begun, card), mirrors };
}

/** 0.1.0 took any red gate on a red base for the base's fault, and paid for no repair. Such a card stays parked. */
function onRedBase(card: Card): Card {
  if (!card.gate?.failure || !card.settings.redBase) return card;
  return { ...card, gate: { ...card.gate, onBaseToo: true }, repairedOnRedBase: true };
}

const viewIn = ({ memo }: MemoChange): View => memo.view as View;

function actionOf({ name, args: [first, second] }: Call): Action | null {
  if (name === 'turn') return { kind: 'turn', role: (first as TurnStep).role };
  if (name === 'report') return second ? { kind: 'end' } : null;
  // A card's own news is its progress, for its plan.
  if (name === 'news') return (first as News[])[0]?.kind === 'progress' ? null : { kind: 'direct' };
  const [kind] = STEPS[name] ?? [];
  return kind ? ({ kind } as Action) : null;
}

function toldBy(call: Call, plan: Card, { taskQueue }: Run): { key: string; mark: string; heard: boolean } {
  const member = plan.plan?.members.find(({ key }) => ids.card(taskQueue, { ...plan, key }) === call.to);
  const [news] = call.args[0] as News[];
  return { key: member?.key ?? '', mark: hashOf(news, 16), heard: succeeded(call) };
}

/** The card with the stage, the status and the ask that people saw. */
function showing(card: Card, { stage, status, ask }: View, now: number): Card {
  if (!ask) return { ...present(card, wait(stage, status), now), status };
  if (ask.id === card.ask?.id) return { ...card, stage, status, ask };
  const { id, ...raised } = ask;
  // An ask that was raised before comes back under its id.
  const lastAsk = card.asked.some((entry) => entry.id === id) ? { id, about: hashOf([ask.kind, id], 16) } : null;
  const asking = present({ ...card, lastAsk }, { kind: 'ask', stage, ask: raised, about: id, until: null }, now);
  const asked = asking.asked.map((entry) => (entry.id === asking.ask?.id ? { ...entry, id } : entry));
  return keepAsk({ ...asking, status, ask, asked, lastAsk: asking.lastAsk && { ...asking.lastAsk, id } }, now);
}
