import { hashOf } from '../hash.ts';
import { statusLine } from '../text/status.ts';
import type { Ask } from '../work-item/ask.ts';
import { decide } from './decide.ts';
import type { Next } from './next.ts';
import { type Card, tell, troubled } from './state.ts';

const ASKS_KEPT = 200;
/** Parks that an agent's own work causes, and that no repair or finding has told of already. */
const TEACHING: Ask['reason'][] = ['plan_wrong', 'disagreement', 'out_of_scope', 'conflict'];

/** Brings what people see of a card into line with what it does next: its stage, its status and its ask. */
export function present(card: Card, next: Next, now: number): Card {
  const shown = { ...card, stage: next.stage, status: statusLine(card, next) };
  // Telling its cards takes a plan a moment, and changes nothing of what it asks.
  if (next.kind === 'direct') return card;
  if (next.kind !== 'ask') return endAsk(shown, now);

  const about = hashOf([next.ask.kind, next.about], 16);
  const raised = card.plan ? { ...next.ask, of: 'plan' as const } : next.ask;
  if (card.lastAsk?.about === about) {
    const { id } = card.lastAsk;
    const asked = card.asked.map((entry) => (entry.id === id ? { ...entry, endedAt: null } : entry));
    return { ...shown, ask: { id, ...raised }, asked };
  }
  const serial = Number(card.asked.at(-1)?.id.split('-').at(-1) ?? 0) + 1;
  const ask: Ask = { id: `${next.ask.kind}-${hashOf(card.life, 4)}-${serial}`, ...raised };
  const entry = { id: ask.id, kind: ask.kind, reason: ask.reason, at: now, endedAt: null, settled: null };
  const asked = [...endAsk(card, now).asked, entry].slice(-ASKS_KEPT);
  const told = tell({ ...shown, ask, lastAsk: { id: ask.id, about }, asked }, now, shown.status);
  return ask.reason && TEACHING.includes(ask.reason) ? troubled(told, 'park', `${ask.reason}: ${ask.text}`, now) : told;
}

/** After an upgrade, new rules may word the same ask anew. It keeps its id, so that buttons and links still work. */
export function keepAsk(card: Card, now: number): Card {
  const { ask } = card;
  const next = decide(card, now);
  if (!ask || next.kind !== 'ask' || next.ask.kind !== ask.kind || next.ask.reason !== ask.reason) return card;
  return { ...card, lastAsk: { id: ask.id, about: hashOf([next.ask.kind, next.about], 16) } };
}

/** Takes the ask down. `settled` says how a person settled it. */
export function endAsk(card: Card, now: number, settled: string | null = null): Card {
  const { ask } = card;
  if (!ask) return card;
  const asked = card.asked.map((entry) => (entry.id === ask.id ? { ...entry, endedAt: now, settled } : entry));
  return { ...card, ask: null, asked, lastAsk: settled ? null : card.lastAsk };
}

/** Whether the card still wants this ticket merged. The merge queue asks at the last moment. */
export function standsBy(card: Card, ticketId: string, now: number): boolean {
  if (card.ticket?.id !== ticketId) return false;
  const unqueued = { ...card, ticket: null, hold: null };
  return !card.ticket.withdrawing && decide(unqueued, now).kind === 'enqueue';
}
