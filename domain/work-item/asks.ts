// Raising an ask and taking it down. An ask keeps its id for as long as it is about the same thing.

import { hashOf } from '../hash.ts';
import { revealed, withoutColours } from '../text/markdown.ts';
import { statusLine } from '../text/status.ts';
import type { Ask } from './ask.ts';
import { type Asked, append, tell, troubled } from './history.ts';
import { update, type WorkItem } from './state.ts';
import type { Next } from './step.ts';

/** Parks that an agent's own work causes, and that no repair or finding has told of already. */
const TEACHING: Ask['reason'][] = ['plan_wrong', 'disagreement', 'out_of_scope', 'conflict'];

type Asking = Extract<Next, { kind: 'ask' }>;

export const aboutOf = ({ ask, about }: Asking): string => hashOf([ask.kind, about], 16);

export function raiseAsk<Item extends WorkItem>(item: Item, next: Asking, now: number): Item {
  const [about, status, { stage }] = [aboutOf(next), statusLine(item, next), next];
  // A terminal and Slack would drop what is hidden, and it would be approved unseen. A park may quote coloured output.
  const shown = {
    ...next.ask,
    text: revealed(next.ask.kind === 'park' ? withoutColours(next.ask.text) : next.ask.text),
  };
  const raised = item.kind === 'plan' ? { ...shown, of: 'plan' as const } : shown;
  const { lastAsk } = item.display;
  if (lastAsk?.about === about) {
    const display = { stage, status, ask: { id: lastAsk.id, ...raised } };
    return update(amendAsked(item, lastAsk.id, { endedAt: null }), { display });
  }

  const serial = Number(item.history.asked.at(-1)?.id.split('-').at(-1) ?? 0) + 1;
  // After a restore from a backup, the same serial comes again for something else.
  const ask: Ask = { id: `${raised.kind}-${hashOf([item.runId, about, raised.text], 6)}-${serial}`, ...raised };
  const { id, kind, reason } = ask;
  const noted = append(endAsk(item, now), 'asked', { id, kind, reason, at: now, endedAt: null, settled: null });
  const told = tell(update(noted, { display: { stage, status, ask, lastAsk: { id, about } } }), now, status);
  return reason && TEACHING.includes(reason) ? troubled(told, 'park', `${reason}: ${ask.text}`, now) : told;
}

/** `settled` says how a person settled it. */
export function endAsk<Item extends WorkItem>(item: Item, now: number, settled: string | null = null): Item {
  const { ask, lastAsk } = item.display;
  if (!ask) return item;
  const display = { ask: null, lastAsk: settled ? null : lastAsk };
  return update(amendAsked(item, ask.id, { endedAt: now, settled }), { display });
}

export function amendAsked<Item extends WorkItem>(item: Item, id: string, changes: Partial<Asked>): Item {
  const asked = item.history.asked.map((entry) => (entry.id === id ? { ...entry, ...changes } : entry));
  return update(item, { history: { asked } });
}
