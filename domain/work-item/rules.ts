// How a card's or a plan's rules are applied: decide, begin a step, fold its result, read a message.
import type { Usage } from '../budget/usage.ts';
import type { CallOutcome } from '../migrations/versions.ts';
import { backoff } from '../policy.ts';
import type { Fault } from '../steps.ts';
import { say } from '../text/asks.ts';
import { statusLine } from '../text/status.ts';
import type { TurnResult, TurnStep } from '../turn/step.ts';
import { aboutOf, endAsk, raiseAsk } from './asks.ts';
import type { CardEvent } from './events.ts';
import { tell } from './history.ts';
import { foundRedBase } from './holds.ts';
import { applyReply, keepOutcome, type ReplyRules } from './replies.ts';
import { readReply, refused } from './reply.ts';
import { parked, update, type WorkItem } from './state.ts';
import type { Next, RunningStep, StepRule, StepRules } from './step.ts';
import { bookTurn, stepLog } from './turns.ts';

export interface Rules<Item extends WorkItem> {
  steps: StepRules<Item>;
  replies: ReplyRules<Item>;
  decide(item: Item, now: number): Next;
  applyEvent(item: Item, event: CardEvent, now: number): Item;
}

/** A signal as it came. */
export type Message = { kind: string; body: unknown } | { events: CardEvent[] };

export function ruleOf<Item extends WorkItem>({ steps }: Rules<Item>, name: string): StepRule<Item, unknown> {
  // A step that an earlier build began may be gone from today's rules. Nothing is left to do for it.
  return (steps[name] as StepRule<Item, unknown> | undefined) ?? { status: null };
}

/** Brings the stage, the status and the ask into line with what the item does next. */
export function updateStatus<Item extends WorkItem>(rules: Rules<Item>, item: Item, next: Next, now: number): Item {
  if (next.kind === 'ask') return raiseAsk(item, next, now);
  const status = next.kind === 'step' ? ruleOf(rules, next.name).status : statusLine(item, next);
  return status === null ? item : endAsk(update(item, { display: { stage: next.stage, status } }), now);
}

/** After an upgrade, new rules may word the same ask anew. It keeps its id, so that buttons and links still work. */
export function keepAsk<Item extends WorkItem>(rules: Rules<Item>, item: Item, now: number): Item {
  const { ask } = item.display;
  const next = rules.decide(item, now);
  if (!ask || next.kind !== 'ask' || next.ask.kind !== ask.kind || next.ask.reason !== ask.reason) return item;
  return update(item, { display: { lastAsk: { id: ask.id, about: aboutOf(next) } } });
}

export function isTurnNext<Item extends WorkItem>(rules: Rules<Item>, item: Item, now: number): boolean {
  const next = rules.decide(item, now);
  return next.kind === 'step' && Boolean(ruleOf(rules, next.name).role);
}

export function begin<Item extends WorkItem>(
  rules: Rules<Item>,
  item: Item,
  name: string,
  now: number,
): RunningStep<Item> {
  const rule = ruleOf(rules, name);
  const counted = update(item, { control: { steps: item.control.steps + 1, hold: null } });
  const began = rule.begin?.(counted, now) ?? counted;
  if (!rule.log) return { name, at: now, began };
  const log = stepLog(began, rule.log);
  return { name, at: now, began: tell(update(began, { display: { log } }), now, began.display.status, log) };
}

export function fold<Item extends WorkItem>(
  rules: Rules<Item>,
  current: Item,
  running: RunningStep<Item>,
  ended: CallOutcome,
  now: number,
): Item {
  const rule = ruleOf(rules, running.name);
  let item = update(current, { display: { log: null, waitsFor: null } });
  // One that has ended asks nothing more, so the cards that wait behind its ask must not.
  if (item.outcome && foundRedBase(item)) item = update(item, { settings: { redBase: null } });
  const turn = ('fault' in ended ? ended.fault : ended.value) as TurnResult | { usage: Usage };
  if (rule.role && turn.usage) item = bookTurn(item, rule.input?.(running.began) as TurnStep, running, turn, now);

  if ('fault' in ended && rule.optional) return item;
  if ('fault' in ended) return faulted(rule.undo?.(item) ?? item, running.name, Boolean(rule.role), ended.fault, now);
  // Finding a host, or being refused budget, says nothing of the step that has failed.
  const untried = running.name === 'findHost' || (rule.role && (turn as TurnResult).outcome.kind === 'held');
  if (!untried) item = update(item, { control: { faults: 0 } });
  return rule.fold?.(item, ended.value, running, now) ?? item;
}

/** Takes the host as the answer to `findHost`, where that is the next step. Any later, the host may be gone. */
export function withHost<Item extends WorkItem>(
  rules: Rules<Item>,
  item: Item,
  host: string | null | undefined,
  now: number,
): Item {
  const next = rules.decide(item, now);
  if (!host || next.kind !== 'step' || next.name !== 'findHost') return item;
  const running = begin(rules, item, next.name, now);
  return fold(rules, running.began, running, { value: host }, now);
}

function faulted<Item extends WorkItem>(item: Item, name: string, isTurn: boolean, fault: Fault, now: number): Item {
  const { policy } = item.settings;
  if (fault.kind === 'interrupted') return item;
  if (fault.kind === 'hostLost') {
    const lost = update(item, { placement: { host: null }, control: { lostTurn: isTurn && item.control.faults > 0 } });
    return tell(lost, now, `The host ${item.placement.host} is not accepting work.`);
  }

  const faults = item.control.faults + 1;
  const told = tell(update(item, { control: { faults } }), now, `That failed: ${fault.message}`);
  const hopeless = fault.kind === 'permanent' || faults >= policy.retry.attempts;
  if (hopeless && item.outcome?.kind === 'dropped' && name === 'finish') {
    return update(told, { control: { faults: 0 }, closing: { cleanedUp: true } });
  }
  if (fault.kind === 'permanent' && !item.outcome) return parked(told, 'failed', fault.message);
  if (faults === 1 && !hopeless) return told;
  // Trying again costs nothing, since a turn is answered from the journal. So it goes on after a person is told.
  const text = hopeless ? say.keepsTrying(fault.message) : say.triesAgain(fault.message);
  const hold = { reason: hopeless ? ('failed' as const) : null, text, until: now + backoff(policy, faults) };
  return update(told, { control: { hold } });
}

/** Folds one signal into the item. A malformed one is recorded and ignored. */
export function read<Item extends WorkItem>(rules: Rules<Item>, item: Item, message: Message, now: number): Item {
  if ('events' in message) {
    try {
      return message.events.reduce((informed, event) => rules.applyEvent(informed, event, now), item);
    } catch {
      return tell(item, now, 'Ignored a malformed `events` signal.');
    }
  }
  const body: Record<string, unknown> = Object(message.body);
  const reply = readReply(message.kind, body);
  if (typeof reply !== 'string') return applyReply(rules.replies, item, reply, now);
  const text = `Ignored a malformed \`${message.kind}\` signal: ${reply}`;
  const told = tell(item, now, text);
  return typeof body.id === 'string' ? keepOutcome(told, body.id.slice(0, 200), refused(text)) : told;
}

export function readAll<Item extends WorkItem>(rules: Rules<Item>, item: Item, messages: Message[], now: number): Item {
  return messages.reduce((reading, message) => read(rules, reading, message, now), item);
}
