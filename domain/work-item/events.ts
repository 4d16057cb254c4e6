import { isTrusted, withSource } from '../access/cards.ts';
import type { Failure } from '../card/work.ts';
import type { ProbeResult } from '../evidence/probe.ts';
import type { LandResult } from '../merge-steps.ts';
import { OUTSIDE_EDITS, type Settings } from '../policy.ts';
import type { PullRequest } from '../ports/code-host.ts';
import { say } from '../text/asks.ts';
import type { Assignment, Progress } from './assignment.ts';
import { delivered } from './deliveries.ts';
import { tell } from './history.ts';
import type { WaitEnding } from './stage.ts';
import {
  dropped,
  interrupted,
  parked,
  type Shortage,
  type Source,
  textHash,
  update,
  type WorkItem,
  withRequesters,
} from './state.ts';

/** What the project, the fleet, a host, the merge queue, the release, a plan and its cards tell a card or a plan. */
export type CardEvent =
  | { kind: 'source'; source: Source }
  | { kind: 'withdrawn'; why: string }
  /** These accounts asked for it. */
  | { kind: 'requested'; requesters: string[] }
  | { kind: 'settings'; settings: Settings }
  | { kind: 'wake' }
  /** It has come back from a backup, so the tracker and the chat may show a later state. */
  | { kind: 'restored'; at: number }
  /** This account has stopped waiting to hear what became of its reply, and is told in chat if that was refused. */
  | { kind: 'unheard'; reply: string; account: string }
  /** The step that writes to `log` waits for a slot. Null: it has one now. */
  | { kind: 'slot'; log: string; waitsFor: Shortage | null }
  /** A writing turn's model has been given this feedback. */
  | { kind: 'delivered'; ids: string[] }
  | { kind: 'pull'; pull: PullRequest }
  /** Where the card's refs are. */
  | { kind: 'refs'; tips: Record<string, string> }
  | { kind: 'checks'; head: string; failure: Failure | null }
  /** What the test probe has found so far in one change. */
  | { kind: 'probe'; of: string; result: ProbeResult }
  /** The pull request's description has been brought up to date. */
  | { kind: 'described'; shows: string }
  | { kind: 'landing'; ticket: string; result: LandResult }
  /** `failure` is null when the card's commit is live. `undone`: it is live with a later one that undoes it. */
  | { kind: 'released'; failure: string | null; undone?: boolean; turnedOff?: boolean }
  /** What has become of the card that a writing turn asked to wait for. */
  | { kind: 'waitEnded'; key: string; ending: WaitEnding }
  | { kind: 'assignment'; assignment: Assignment }
  | { kind: 'progress'; progress: Progress };

/** The events that mean the same to a card and a plan. Each ignores those that are only for the other. */
export function applySharedEvent<Item extends WorkItem>(
  item: Item,
  event: CardEvent,
  redraft: (item: Item) => Item,
  now: number,
): Item {
  switch (event.kind) {
    case 'source':
      return edited(item, event.source, redraft, now);
    case 'withdrawn':
      return dropped(item, event.why);
    case 'requested':
      return withRequesters(item, event.requesters);
    case 'settings':
      return withSettings(item, event.settings);
    case 'wake':
      return woken(item);
    case 'restored':
      return update(item, { display: { restoredAt: event.at } });
    case 'unheard':
      return owing(item, event.reply, event.account);
    case 'slot':
      return event.log === item.display.log ? update(item, { display: { waitsFor: event.waitsFor } }) : item;
    case 'delivered':
      return delivered(item, event.ids, now);
    case 'pull':
    case 'refs':
    case 'checks':
    case 'probe':
    case 'described':
    case 'landing':
    case 'released':
    case 'waitEnded':
    case 'assignment':
    case 'progress':
      return item;
    default:
      throw new TypeError('The kind of event is unknown.');
  }
}

export const woken = <Item extends WorkItem>(item: Item): Item =>
  update(item, { control: { hold: null, wakes: item.control.wakes + 1 } });

function owing<Item extends WorkItem>(item: Item, id: string, owedTo: string): Item {
  const isOwed = (outcome: WorkItem['replies'][number]): boolean => outcome.id === id && outcome.status === 'refused';
  return { ...item, replies: item.replies.map((outcome) => (isOwed(outcome) ? { ...outcome, owedTo } : outcome)) };
}

function edited<Item extends WorkItem>(item: Item, source: Source, redraft: (item: Item) => Item, now: number): Item {
  // What could not be read is no edit: the last good text stays until the card is mended.
  if (source.problem) return update(item, { source: { problem: source.problem } });
  const seen = withSource(item, source);
  // An outsider's file reaches the agents as their words do, so it needs the same approval.
  const hasNewFile = !isTrusted(seen) && source.uploads?.some((upload) => !item.source.uploads?.includes(upload));
  if (item.outcome || (textHash(source) === textHash(item.source) && !hasNewFile)) return seen;

  const outsideEdits = isTrusted(seen) ? 0 : (item.input.outsideEdits ?? 0) + 1;
  const next = tell(
    update(withSource(redraft(item), source), { input: { outsideEdits } }),
    now,
    hasNewFile ? 'A file was attached to the card.' : 'The card was edited.',
  );
  return outsideEdits > OUTSIDE_EDITS ? parked(next, 'failed', say.keepsChanging) : next;
}

function withSettings<Item extends WorkItem>(item: Item, settings: Settings): Item {
  if (!settings.policy) throw new TypeError('The settings have no policy.');
  // A poll that began before a change may still be telling cards what it knew.
  if (settings.epoch < item.settings.epoch) return item;
  const stops = settings.paused === 'now' && item.settings.paused !== 'now';
  return { ...woken(stops ? interrupted(item) : item), settings };
}
