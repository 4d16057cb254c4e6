// Judging what a person says to a card or a plan.

import { replyDenial } from '../access/cards.ts';
import { nameOf, senderText } from '../access/identity.ts';
import { dollars } from '../budget/usage.ts';
import type { Approval, Guidance } from '../card/contract.ts';
import { byteLength, LIMITS, overLimit } from '../limits.ts';
import { refusal } from '../text/asks.ts';
import type { Ask, ParkReason } from './ask.ts';
import { endAsk } from './asks.ts';
import { feedbackSince, ON_ITS_WAY } from './deliveries.ts';
import { tell } from './history.ts';
import { accepted, type Outcome, type Reply, refused, type Sender } from './reply.ts';
import { dropped, interrupted, isDone, isPaused, isSpent, totalOf, UNSTOPPED, update, type WorkItem } from './state.ts';

const CANCELLED_BY = 'Cancelled by';

const REPLIES_KEPT = 200;

/** The item after a reply, what was done and what comes `next`, or why the reply is refused. */
export type Ruling<Item> = { item: Item; done: string; keepsAsk?: boolean; next?: string } | string;

/** The replies that mean one thing to a card, and another to a plan. */
export interface ReplyRules<Item extends WorkItem> {
  /** Null when an approval does not settle the ask. */
  approve(item: Item, ask: Ask, given: Omit<Approval, 'of'>): Ruling<Item> | null;
  /** The item has the answer among its guidance already. */
  answered(item: Item): Item;
  feedback(item: Item, given: Guidance): Item;
  editContract(item: Item, edit: Extract<Reply, { kind: 'contract' }>): Ruling<Item>;
  redraft(item: Item): Item;
  restart(item: Item): Ruling<Item>;
  retry(item: Item, reason: ParkReason): Item;
  take(item: Item, by: Sender): Ruling<Item>;
  /** Null when nobody has taken it. */
  giveBack(item: Item): Ruling<Item> | null;
}

/** Judges a reply once, and keeps the outcome for its sender. */
export function applyReply<Item extends WorkItem>(
  rules: ReplyRules<Item>,
  item: Item,
  reply: Reply,
  now: number,
): Item {
  if (item.replies.some(({ id }) => id === reply.id)) return item;
  const ruling = judge(rules, item, reply, now);
  const sender = senderText(reply.by);
  if (typeof ruling === 'string') {
    return keepOutcome(tell(item, now, `Refused a reply from ${sender}: ${ruling}`), reply.id, refused(ruling));
  }
  const settled = `${ruling.done} by ${sender}.`;
  const attended = update(ruling.item, { input: { outsideEdits: 0 } });
  const applied = ruling.keepsAsk ? attended : endAsk(attended, now, settled);
  return keepOutcome(tell(applied, now, settled), reply.id, accepted(`${ruling.done}. ${ruling.next ?? ''}`.trim()));
}

export function keepOutcome<Item extends WorkItem>(item: Item, id: string, outcome: Outcome): Item {
  return { ...item, replies: [...item.replies, { id, ...outcome }].slice(-REPLIES_KEPT) };
}

function judge<Item extends WorkItem>(rules: ReplyRules<Item>, item: Item, reply: Reply, now: number): Ruling<Item> {
  const { ask } = item.display;
  const unfit = replyDenial(item, reply.by, reply) ?? ('text' in reply && unfitText(item, reply.text));
  if (unfit) return unfit;
  const reported = item.outcome?.kind === 'reported';
  if (isDone(item) && reply.kind === 'feedback') {
    if (reply.unlessMerged) return (reported ? refusal.reportedMeanwhile : refusal.mergedMeanwhile)(item.key);
    const followUps = [...item.closing.followUps, guidanceOf(reply)];
    return { item: update(item, { closing: { followUps } }), done: 'Filed as a follow-up', keepsAsk: true };
  }
  const retries = reply.kind === 'control' && reply.action === 'retry' && ask;
  if (reported && !retries) return refusal.reported(item.key);
  if (item.outcome && !retries) return refusal.ended(item.key, isDone(item) ? 'done' : 'dropped');
  if (reply.askId !== null && reply.askId !== ask?.id) return refusal.stale(item);

  if (reply.kind === 'control') return control(rules, item, reply);
  if (reply.kind === 'contract') {
    const tooLong = overLimit('The contract', JSON.stringify(reply.draft), LIMITS.output);
    return tooLong ?? (hasRoomFor(item, '') ? rules.editContract(item, reply) : refusal.full(item));
  }
  if (reply.kind === 'feedback') {
    const given = rules.feedback(item, guidanceOf(reply));
    const next = feedbackSince(item, given).length > 0 ? `It ${ON_ITS_WAY}.` : undefined;
    return { item: given, done: 'Feedback given', next };
  }
  if (!ask) return refusal.nothingAsked(item);
  if (reply.askId === null) return refusal.unseen(item.key, ask);
  if (reply.kind === 'approve') {
    return rules.approve(item, ask, { by: reply.by, at: now, id: reply.id }) ?? refusal.wrongReply(item.key, ask);
  }
  if (ask.kind !== 'question') return refusal.wrongReply(item.key, ask);
  const guidance = [...item.guidance, { ...guidanceOf(reply), question: ask.text }];
  return { item: rules.answered({ ...item, guidance }), done: 'Answered' };
}

function unfitText(item: WorkItem, text: string): string | null {
  if (!text.trim()) return 'The reply has no text.';
  return overLimit('The reply', text, LIMITS.reply) ?? (hasRoomFor(item, text) ? null : refusal.full(item));
}

/** Whatever could make a state grow without end asks this first. */
export function hasRoomFor({ history: _, ...item }: WorkItem, text: string): boolean {
  const fits = (value: unknown, limit: number): boolean => byteLength(JSON.stringify([value, text])) <= limit;
  return fits(item.guidance, LIMITS[item.kind === 'plan' ? 'decisions' : 'guidance']) && fits(item, LIMITS.state);
}

function guidanceOf({ id, by, text }: Extract<Reply, { text: string }>): Guidance {
  return { id, by: nameOf(by), ...(by.account && { account: by.account }), text: text.trim() };
}

/** What was drafted no longer counts. A park's text tells the next draft what went wrong. */
export function withNewInput<Item extends WorkItem>(item: Item): Item {
  const { ask } = item.display;
  const setback = ask?.kind === 'park' ? ask.text : item.input.setback;
  return update(item, { control: UNSTOPPED, input: { revision: item.input.revision + 1, setback } });
}

type Control = Extract<Reply, { kind: 'control' }>;

function control<Item extends WorkItem>(rules: ReplyRules<Item>, item: Item, reply: Control): Ruling<Item> {
  const paused = update(item, { control: { paused: true } });
  switch (reply.action) {
    case 'retry':
      return retry(rules, item, reply.cardUsd);
    case 'redraft':
      return { item: rules.redraft(item), done: 'Sent back to the contract' };
    case 'restart':
      return rules.restart(item);
    case 'cancel':
      return { item: dropped(item, `${CANCELLED_BY} ${nameOf(reply.by)}.`), done: 'Cancelled' };
    case 'pause':
      return { item: paused, done: 'Paused', keepsAsk: true };
    case 'pause_now':
      return { item: interrupted(paused), done: 'Paused', keepsAsk: true };
    case 'take':
      return rules.take(item, reply.by);
    case 'resume':
      return rules.giveBack(item) ?? resume(item);
  }
}

function resume<Item extends WorkItem>(item: Item): Ruling<Item> {
  if (!item.control.paused && isPaused(item)) return refusal.pausedAbove(item);
  return { item: update(item, { control: { paused: false } }), done: 'Resumed', keepsAsk: true };
}

function retry<Item extends WorkItem>(rules: ReplyRules<Item>, before: Item, capUsd?: number): Ruling<Item> {
  const item = update(before, { spend: { capUsd: capUsd ?? before.spend.capUsd } });
  const reason = item.display.ask?.reason;
  if ((capUsd || reason === 'budget') && isSpent(item)) return refusal.spent(item.key, totalOf(item));
  if (capUsd && item.display.ask?.daily) {
    return { item, done: `Cap set to ${dollars(capUsd)}`, keepsAsk: true, next: "The day's budget still holds it." };
  }
  if (!reason && capUsd) return { item, done: `Cap set to ${dollars(capUsd)}`, keepsAsk: true };
  if (!reason) return refusal.notParked(item);
  return { item: update(rules.retry(item, reason), { control: { ...UNSTOPPED, manualRetry: true } }), done: 'Retried' };
}

export const wasCancelled = ({ outcome }: Pick<WorkItem, 'outcome'>): boolean =>
  outcome?.kind === 'dropped' && outcome.why.startsWith(CANCELLED_BY);
