// A card of Jidoka 0.1.0, rebuilt from its history. What 0.1.0 decided is read there: the steps from its calls, and the
// asks from its memos. Today's folds take in the results and the replies, so none of its rules are kept.
import { type CardOrPlan, newItem, rulesOf } from '../../domain/card-or-plan.ts';
import { hashOf } from '../../domain/hash.ts';
import { byteLength, LIMITS } from '../../domain/limits.ts';
import { migrate } from '../../domain/migrations/migrate.ts';
import type { CallOutcome, Saved } from '../../domain/migrations/versions.ts';
import { statusMark } from '../../domain/overview/views.ts';
import type { Told } from '../../domain/plan/members.ts';
import { planFrom } from '../../domain/plan/state.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import type { TurnStep } from '../../domain/turn/step.ts';
import { aboutOf, amendAsked, endAsk, raiseAsk } from '../../domain/work-item/asks.ts';
import { labelled } from '../../domain/work-item/labels.ts';
import { begin, fold, keepAsk, type Message, read, ruleOf, updateStatus } from '../../domain/work-item/rules.ts';
import { type CardStart, update } from '../../domain/work-item/state.ts';
import { type RunningStep, saveStep } from '../../domain/work-item/step.ts';
import { ids } from '../messages.ts';
import { type ItemState, messagesIn, stateFor } from '../work-item/state.ts';
import { type Call, callsOf, type MemoChange, type Run, succeeded, type Task, valueIn } from './history.ts';

type View = Pick<CardView, 'stage' | 'status' | 'ask' | 'working'>;

/** Today's step for each call that was one. */
const STEPS: Record<string, string> = {
  place: 'findHost',
  verify: 'verify',
  publish: 'publish',
  enqueue: 'enqueue',
  withdraw: 'withdraw',
  land: 'confirmMerge',
  followUp: 'followUp',
  finish: 'finish',
  wish: 'release',
  found: 'ensureBase',
  file: 'fileCards',
  prove: 'prove',
};

/** These made no call, and left only their status. */
const SILENT_STEPS: Record<string, string> = {
  'Taking up the plan.': 'adopt',
  'Going back to the plan.': 'replan',
  'Planning a repair.': 'planRepair',
  'Closing the proof.': 'conclude',
};

type Running = RunningStep<CardOrPlan> & { calls: Call[] };

export function cardStateOf(run: Run): ItemState {
  const migrated = (parts: Partial<Saved>): Required<Saved<ItemState>> =>
    migrate({ version: 1, type: run.type, state: null, ...parts }, 'a card');
  const start = run.continued ? migrated({ state: run.args[0] }).state : stateFor(firstItem(run));
  const { reporter, inbox } = start;
  const ended = new Set<Call>();
  let { item } = start;
  let running = null as Running | null;
  let view = null as View | null;
  let shown = false;

  function startStep(name: string, now: number): Running {
    if (view) item = showing(item, view, now);
    const rules = rulesOf(item);
    // Whatever today's folds would park a card for, it went on.
    const wentOn = ruleOf(rules, name).role || ['verify', 'publish', 'enqueue'].includes(name);
    const step = begin(rules, wentOn ? update(item, { control: { park: null } }) : item, name, now);
    item = step.began;
    return { ...step, calls: [] };
  }

  function endStep(now: number): void {
    if (running) item = asItsKind(fold(rulesOf(item), item, running, outcomeOf(running), now));
    running = null;
    shown = false;
  }

  function outcomeOf({ name: step, began, calls }: Running): CallOutcome {
    if (step === 'informCards') return { value: calls.map((call) => toldBy(call, began, run)) };
    const [{ name, outcome } = { name: '', outcome: undefined }] = calls;
    return migrated({ results: [{ name, key: '', ...(outcome ?? { value: null }) }] }).results[0] as CallOutcome;
  }

  /** No memo shows a card between two messages of one task. Only there do today's rules say what it asked. */
  function readAtRest(message: Message, now: number): void {
    const rules = rulesOf(item);
    const before = rules.decide(item, now);
    item = asItsKind(readAs010(shown ? item : withAskIdOf010(updateStatus(rules, item, before, now)), message, now));
    shown = hashOf(rulesOf(item).decide(item, now)) === hashOf(before);
  }

  function follow(command: Task['commands'][number], later: Task['commands'], now: number): void {
    if (command.kind === 'memo') {
      view = viewIn(command);
      if (running?.name === 'end' && !view.working) endStep(now);
      if (running) return;
      const silent = view.working && SILENT_STEPS[view.status];
      if (silent) running = startStep(silent, now);
      else item = showing(item, view, now);
      shown = true;
      if (silent) endStep(now);
      return;
    }
    const step = stepOf(command);
    const target = ({ report: 'tracker', chat: 'chat' } as const)[command.name];
    if (target && !step && succeeded(command)) reporter.told[target] = statusMark(item, Boolean(running));
    if (!step) return;
    if (step !== 'informCards' || !running) {
      if (running) endStep(now);
      // A step's memo follows its call, unless nothing in it has changed.
      const memo = later.find((each) => each.kind === 'memo');
      view = memo ? viewIn(memo) : view;
      running = startStep(step, now);
    }
    running.calls.push(command);
  }

  for (const task of run.tasks) {
    const messages = [...inbox.splice(0), ...messagesIn(migrated({ signals: task.signals }).signals)];
    for (const call of task.ended) ended.add(call);
    if (running) {
      for (const message of messages) item = readAs010(item, message, task.at);
      // An ending that the tracker has taken goes on with the chat.
      const goesOn = running.name === 'end' && 'value' in outcomeOf(running);
      if (!goesOn && running.calls.every((call) => ended.has(call))) endStep(task.at);
    } else for (const message of messages) readAtRest(message, task.at);
    for (const [at, command] of task.commands.entries()) follow(command, task.commands.slice(at + 1), task.at);
  }

  const chat = callsOf(run).findLast((call) => call.name === 'chat' && succeeded(call));
  if (chat) reporter.chatMemory = valueIn<string>(chat) ?? null;
  if (!running) return { item: onRedBase(item), inbox, running, reporter };
  return { item, inbox, running: saveStep(running, item), reporter };
}

function firstItem({ args, firstRunId, tasks, startedAt }: Run): CardOrPlan {
  const start = args[0] as CardStart;
  return newItem(labelled(start.source, 'plan') ? 'plan' : 'card', start, firstRunId, tasks[0]?.at ?? startedAt);
}

/** 0.1.0 let a plan hold as much guidance as a card. So that today's lower limit refuses none of it, it is not counted. */
function readAs010(item: CardOrPlan, message: Message, now: number): CardOrPlan {
  const rules = rulesOf(item);
  // 0.1.0 noted no deliveries, and all feedback was a part of a turn's id, which a running turn has to keep.
  if (item.kind === 'card') return { ...read(rules, item, message, now), deliveries: [] };
  const blank = item.guidance.map(({ id, by }) => ({ id, by, text: '' }));
  const next = read(rules, { ...item, guidance: blank }, message, now);
  const guidance = [...item.guidance, ...next.guidance.slice(blank.length)];
  return byteLength(JSON.stringify(guidance)) > LIMITS.guidance
    ? read(rules, item, message, now)
    : { ...next, guidance };
}

/** 0.1.0 made an ask's id from nothing of what it asked. */
function withAskIdOf010(item: CardOrPlan): CardOrPlan {
  const { ask, lastAsk } = item.display;
  if (!ask || !lastAsk) return item;
  const id = `${ask.kind}-${hashOf(item.runId, 4)}-${ask.id.split('-').at(-1)}`;
  return update(amendAsked(item, ask.id, { id }), { display: { ask: { ...ask, id }, lastAsk: { ...lastAsk, id } } });
}

/** 0.1.0 made a card a plan within the same run. */
const asItsKind = (item: CardOrPlan): CardOrPlan => (item.kind === 'card' && item.becomesPlan ? planFrom(item) : item);

/** 0.1.0 took any red gate on a red base for the base's fault, and paid for no repair. Such a card stays parked. */
function onRedBase(item: CardOrPlan): CardOrPlan {
  if (item.kind === 'plan' || !item.gate.result?.failure || !item.settings.redBase) return item;
  return update(item, { gate: { result: { ...item.gate.result, onBaseToo: true }, repairedOnRedBase: true } });
}

const viewIn = ({ memo }: MemoChange): View => memo.view as View;

function stepOf({ name, args: [first, second] }: Call): string | null {
  if (name === 'turn') return (first as TurnStep).role;
  if (name === 'report') return second ? 'end' : null;
  // A card's own news is its progress, for its plan.
  if (name === 'news') return (first as { kind: string }[])[0]?.kind === 'progress' ? null : 'informCards';
  return STEPS[name] ?? null;
}

function toldBy(call: Call, plan: CardOrPlan, { taskQueue }: Run): Told {
  const members = plan.kind === 'plan' ? plan.members : [];
  const member = members.find(({ key }) => ids.card(taskQueue, { project: plan.project, key }) === call.to);
  return { key: member?.key ?? '', hash: hashOf((call.args[0] as unknown[])[0], 16), delivered: succeeded(call) };
}

/** The item with the stage, the status and the ask that people saw. */
function showing(item: CardOrPlan, { stage, status, ask }: View, now: number): CardOrPlan {
  if (!ask) return update(endAsk(item, now), { display: { stage, status } });
  if (ask.id === item.display.ask?.id) return update(item, { display: { stage, status, ask } });
  const { id, ...raised } = ask;
  const next = { kind: 'ask', stage, ask: raised, about: id, until: null } as const;
  const lastAsk = { id, about: aboutOf(next) };
  // An ask that was raised before comes back under its id.
  const isBack = item.history.asked.some((entry) => entry.id === id);
  const asking = raiseAsk(update(item, { display: { lastAsk: isBack ? lastAsk : null } }), next, now);
  const named = amendAsked(asking, asking.display.ask?.id ?? id, { id });
  return keepAsk(rulesOf(item), update(named, { display: { status, ask, lastAsk } }), now);
}
