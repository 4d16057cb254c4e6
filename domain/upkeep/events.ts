// What routines can react to. Events are read from the cards' records, so none is lost to a kill and the past has them too.
import { hashOf } from '../hash.ts';
import type { CardRecord } from '../overview/record.ts';
import { readAll, readRecords } from '../overview/records.ts';
import { type Artifacts, readJson } from '../ports/artifacts.ts';
import { bullets, paragraphs } from '../text/markdown.ts';
import type { ParkReason } from '../work-item/ask.ts';
import { slugOf } from '../work-item/names.ts';
import { mergeOf } from '../work-item/state.ts';
import { depthIn } from './chain.ts';

export const EVENTS = ['merged', 'parked', 'release_failed', 'base_red', 'webhook'] as const;

export interface Happened {
  /** The same at every reading. */
  id: string;
  kind: (typeof EVENTS)[number];
  at: number;
  /** The card's, or empty for a webhook. */
  key: string;
  title: string;
  text: string;
  paths?: string[];
  reason?: ParkReason;
  /** How many reactions in a row have led to it. */
  depth: number;
}

export function eventsIn(records: CardRecord[]): Happened[] {
  const byKey = new Map(records.map((card) => [card.key, card]));
  const parks = records.flatMap(({ asked }) => asked.filter(({ reason }) => reason === 'base_red'));
  /** Many cards park for one red base. */
  const beginsRed = (at: number): boolean => !parks.some((park) => park.at < at && (park.endedAt ?? at) >= at);

  return records.flatMap((card) => {
    const { key, runId, source } = card;
    const depth = Math.max(depthIn(source.body), depthIn(byKey.get(card.filedBy ?? '')?.source.body));
    const about = { key, title: source.title, depth };
    const events: Happened[] = [];
    const merge = mergeOf(card);
    if (merge && !merge.earlier) {
      const paths = card.overview?.files.map(({ path }) => path) ?? [];
      const text = paragraphs(`${key} was merged as ${merge.commit}.`, bullets(paths));
      events.push({ ...about, id: `merged ${merge.commit}`, kind: 'merged', at: merge.at, text, paths });
    }
    for (const { id, reason, at } of card.asked) {
      if (!reason) continue;
      const text = paragraphs(`${key} parked as ${reason}.`, card.ask?.id === id && card.ask.text);
      const park = { ...about, id: `parked ${hashOf([key, runId, id, at], 16)}`, at, text, reason };
      events.push({ ...park, kind: 'parked' });
      if (reason === 'release_failed') events.push({ ...park, kind: reason });
      if (reason === 'base_red' && beginsRed(at)) events.push({ ...park, kind: reason });
    }
    return events;
  });
}

const deliveriesOf = (project: string, routine: string): string =>
  `upkeep/deliveries/${slugOf({ project, key: routine })}/`;

/** Only the body is signed, so that alone tells a delivery from a repeat. */
export async function keepDelivery(
  artifacts: Artifacts,
  project: string,
  routine: string,
  text: string,
  at: number,
): Promise<void> {
  const hash = hashOf(text, 32);
  const ref = `${deliveriesOf(project, routine)}${hash}.json`;
  const event: Happened = { id: `webhook ${hash}`, kind: 'webhook', at, key: '', title: '', text, depth: 0 };
  if (!(await artifacts.read(ref))) await artifacts.put(ref, JSON.stringify(event));
}

export async function readEvents(
  artifacts: Artifacts,
  project: string,
  routine: string,
  kind: Happened['kind'],
): Promise<Happened[]> {
  if (kind !== 'webhook') return eventsIn(await readRecords(artifacts, project));
  return readAll(artifacts, await artifacts.list(deliveriesOf(project, routine)), readJson<Happened>, () => true);
}
