// What a tracker cannot know of a card's blockers: those in other projects, written as `PROJECT/KEY`, and those that changed no code.
import { LRUCache } from 'lru-cache';
import { latestRecord } from '../../domain/overview/records.ts';
import { POLL_SHIFT } from '../../domain/policy.ts';
import type { Blocker, Tracker, TrackerCard } from '../../domain/ports/tracker.ts';
import { withCycles } from '../../domain/work-item/blockers.ts';
import { labelled } from '../../domain/work-item/labels.ts';
import { type CardId, cardNamed, nameIn, slugOf } from '../../domain/work-item/names.ts';
import type { Control, ControlledProject } from './control.ts';

/** So many cards of other projects are read in one pass, in search of a circle. */
const MOST_READ = 200;

const readings = new WeakMap<Tracker, LRUCache<string, { card: TrackerCard | null | undefined }>>();

/** No more often than that project polls, since it is its quota. Undefined while its tracker fails, which must not stop this project. */
async function readLately(
  { tracker, policy }: ControlledProject,
  key: string,
): Promise<TrackerCard | null | undefined> {
  const known = readings.get(tracker) ?? new LRUCache({ max: 10_000, ttl: policy.poll });
  readings.set(tracker, known);
  const reading = known.get(key) ?? { card: await tracker.read(key).catch(() => undefined) };
  if (!known.has(key)) known.set(key, reading);
  return reading.card;
}

const asExpected = new WeakMap<object, LRUCache<string, true>>();

/** Whoever made a card a blocker expected a change of it, unless it was filed as a question. */
async function isUnaskedReport({ artifacts }: Control, id: CardId): Promise<boolean> {
  const known = asExpected.get(artifacts) ?? new LRUCache({ max: 10_000, ttl: POLL_SHIFT });
  asExpected.set(artifacts, known);
  if (known.has(slugOf(id))) return false;
  const record = await latestRecord(artifacts, id);
  if (record?.outcome?.kind === 'reported' && !labelled(record.source, 'report')) return true;
  known.set(slugOf(id), true);
  return false;
}

/** The project's cards with the states of those blockers, and with a problem on each that waits for itself. */
export async function withBlockers(control: Control, own: string, cards: TrackerCard[]): Promise<TrackerCard[]> {
  const elsewhere = new Map<string, TrackerCard | null>();

  const unread = new Set<string>();

  /** Names the blocker as the own project's cards do. */
  async function resolved(blocker: Blocker, of: string): Promise<Blocker> {
    const named = cardNamed(blocker.key, of, control.projects);
    const isNamed = blocker.state === 'unknown' && named.key !== blocker.key;
    const { project, key } = isNamed ? named : { project: of, key: blocker.key };
    if (!isNamed && of === own) return blocker;
    const name = nameIn(own, { project, key });
    if (!isNamed && (blocker.state !== 'open' || elsewhere.size >= MOST_READ)) return { ...blocker, key: name };
    if (!elsewhere.has(name)) await follow(project, key, name);
    const state = elsewhere.get(name)?.state ?? (isNamed && !unread.has(name) ? 'unknown' : 'open');
    return { key: name, state: state === 'withdrawn' ? 'open' : state };
  }

  async function follow(project: string, key: string, name: string): Promise<void> {
    const card = await readLately(control.project(project), key);
    if (card === undefined) return void unread.add(name);
    elsewhere.set(name, card);
    if (card?.state === 'open' && project !== own)
      elsewhere.set(name, { ...(await withResolved(card, project)), key: name });
  }

  async function withResolved(card: TrackerCard, of: string): Promise<TrackerCard> {
    const blockedBy: Blocker[] = [];
    for (const given of card.blockedBy) {
      const blocker = await resolved(given, of);
      const id = cardNamed(blocker.key, own, control.projects);
      const reported = blocker.state === 'done' && (await isUnaskedReport(control, id));
      blockedBy.push(reported ? { ...blocker, state: 'reported' } : blocker);
    }
    return { ...card, blockedBy };
  }

  const listed: TrackerCard[] = [];
  for (const card of cards) listed.push(card.blockedBy.length > 0 ? await withResolved(card, own) : card);
  const others = [...elsewhere].flatMap(([name, card]) =>
    card && card.key === name && name.includes('/') ? card : [],
  );
  return withCycles([...listed, ...others]).slice(0, cards.length);
}
