import type { CardOrPlan } from '../../domain/card-or-plan.ts';
import type { Signal } from '../../domain/migrations/versions.ts';
import type { CardEvent } from '../../domain/work-item/events.ts';
import type { Message } from '../../domain/work-item/rules.ts';
import type { SavedStep } from '../../domain/work-item/step.ts';
import { CANCEL } from '../checkpoints.ts';
import { toCard } from '../messages.ts';

/** What the workflow of a card or a plan keeps. */
export interface ItemState<Item = CardOrPlan> {
  item: Item;
  inbox: Message[];
  running: SavedStep | null;
  reporter: StatusWriterState;
}

export interface StatusWriterState {
  /** The mark of what each was last told. */
  told: Record<'tracker' | 'chat', string>;
  chatMemory: string | null;
  quietUntil?: number;
}

export function stateFor<Item>(item: Item, quietUntil?: number): ItemState<Item> {
  const reporter = { told: { tracker: '', chat: '' }, chatMemory: null, quietUntil };
  return { item, inbox: [], running: null, reporter };
}

export const CANCELLED: Message = { events: [{ kind: 'withdrawn', why: 'Its workflow was cancelled.' }] };

export function messagesIn(signals: Signal[]): Message[] {
  return signals.flatMap(({ name, args: [body] }) => {
    if (name === CANCEL) return CANCELLED;
    if (name === toCard.events.name) return { events: body as CardEvent[] };
    return Object.hasOwn(toCard.replies, name) ? { kind: name, body } : [];
  });
}
