// What the watchdog notices. It uses no model.

import { addUsd, dollars } from '../budget/usage.ts';
import { short } from '../card/work.ts';
import { clip } from '../limits.ts';
import type { CardRecord } from '../overview/record.ts';
import type { RedBase } from '../policy.ts';
import type { NewCard } from '../ports/tracker.ts';
import type { CardView } from '../schemas/views.ts';
import { code, durationText, fenced, oneLine, paragraphs, plural } from '../text/markdown.ts';
import { WAITING_FOR } from '../text/status.ts';
import { DAY } from '../time.ts';
import type { ParkReason } from '../work-item/ask.ts';
import { LABELS } from '../work-item/labels.ts';
import { hasEnded } from '../work-item/stage.ts';
import { type Complaint, cardsOf, complaintsIn, isOrdinary, topicsOf } from './complaints.ts';

const RECENT = 7 * DAY;
/** How many cards have to park for one reason before that is a pattern. */
const RECURRING = 3;
const SPEND = { times: 3, leastUsd: 5, leastDays: 3, days: 14 };
/** The parks whose cause may lie in the repository. Any other lies in the environment, where no agent can help. */
const IN_THE_CODE: ParkReason[] = ['gate_red', 'checks_red', 'conflict', 'out_of_scope', 'plan_wrong', 'review_failed'];

export type BaseHealth =
  | { kind: 'green'; commit: string; flaky: boolean }
  /** `cause` is the first bad commit, where a green one was found before it. */
  | { kind: 'red'; redBase: RedBase; cause: string | null }
  /** A commit that was green is red now, so no commit is to blame. */
  | { kind: 'environment'; redBase: RedBase };

export interface Signal {
  key: string;
  card: Omit<NewCard, 'id'>;
}

/** When the last card for a key ended. Only what is newer counts. */
export type FixedAt = (key: string) => number;

const cardWith = (title: string, body: string, ...labels: string[]): Signal['card'] => ({
  title,
  body: paragraphs(body, 'The watchdog filed this card.'),
  labels: [LABELS.upkeep, ...labels],
});

export function repairSignal({ redBase, cause }: { redBase: RedBase; cause: string | null }): Signal {
  const body = paragraphs(
    `The gate fails on the base, at ${redBase.commit}. Make it pass, without weakening a test.`,
    cause ? `The first bad commit is ${cause}. Keep what it meant to do.` : 'No green commit was found before it.',
    redBase.text,
  );
  return {
    key: 'base',
    card: cardWith(`Repair the base, red since ${short(cause ?? redBase.commit)}`, body, LABELS.repair),
  };
}

function parksIn(records: CardRecord[], since: (reason: ParkReason) => number) {
  const parks = records
    .filter(isOrdinary)
    .flatMap(({ key, asked }) =>
      asked.flatMap(({ reason, at }) => (reason && at > since(reason) ? { reason, card: key } : [])),
    );
  return [...new Set(parks.map(({ reason }) => reason))]
    .map((reason) => ({ reason, cards: cardsOf(parks.filter((park) => park.reason === reason)) }))
    .filter(({ cards }) => cards.length >= RECURRING);
}

/** A tree that was red only while the base was shows an outage, and no flaky test. */
const isFlaky = ({ flakyTrees, asked }: CardRecord): boolean =>
  flakyTrees.length > 0 && !asked.some(({ reason }) => reason === 'base_red');

/** `flakyBase` is a commit of the base that was both red and green just now. */
export function signalsIn(records: CardRecord[], flakyBase: string | null, fixedAt: FixedAt, now: number): Signal[] {
  const since = (key: string): number => Math.max(fixedAt(key), now - RECENT);
  const complaints = complaintsIn(records);
  const madeOn = (cards: string[], kind: Complaint['kind']): Complaint[] => {
    const keys = new Set(cards);
    return complaints.filter((complaint) => complaint.kind === kind && keys.has(complaint.card));
  };
  const quoted = (found: { card: string; text: string }[]): string =>
    paragraphs(...found.slice(-5).map(({ card, text }) => `On ${code(card)}:\n${fenced(text)}`));

  const flaky = records.filter((card) => isOrdinary(card) && isFlaky(card) && card.startedAt > since('flaky'));
  const flakyOn = [...flaky.map(({ key }) => code(key)), ...(flakyBase ? [`the base at ${short(flakyBase)}`] : [])];
  const flakiness = cardWith(
    'Make the gate give the same result every time',
    paragraphs(
      `The same tree was both red and green on ${flakyOn.join(', ')}. Find the cause. Do not retry or skip a test.`,
      quoted(
        madeOn(
          flaky.map(({ key }) => key),
          'repair',
        ),
      ),
    ),
  );

  const parks = parksIn(records, (reason) => since(`park-${reason}`))
    .filter(({ reason }) => IN_THE_CODE.includes(reason))
    .map(({ reason, cards }) => {
      const body = `${cards.map(code).join(', ')} all parked as ${code(reason)}. If that has one cause in the repository, remove it.`;
      return {
        key: `park-${reason}`,
        card: cardWith(`Find why cards keep parking as ${reason}`, paragraphs(body, quoted(madeOn(cards, 'park')))),
      };
    });

  const friction = topicsOf(complaints.filter(({ kind }) => kind === 'friction')).flatMap((topic) => {
    const key = `friction-${topic.key}`;
    const fresh = topic.complaints.filter(({ at }) => at > fixedAt(key));
    if (cardsOf(fresh).length < 2) return [];
    const body = paragraphs(
      'Agents on different cards say that this slowed them down. Check that, and remove the cause.',
      quoted(fresh),
    );
    return { key, card: cardWith(`Friction: ${clip(oneLine(fresh[0]?.text ?? ''), 100)}`, body) };
  });
  return [...(flakyOn.length > 0 ? [{ key: 'flaky', card: flakiness }] : []), ...parks, ...friction];
}

/** What only a person can look into. */
export function alarmsIn(records: CardRecord[], running: CardView[], stuckAfter: number, now: number): string[] {
  const parks = parksIn(records, () => now - DAY).filter(
    ({ reason }) => !IN_THE_CODE.includes(reason) && reason !== 'base_red',
  );
  const waitsForOthers = ({ kind, stage, working, status }: CardView): boolean =>
    !working &&
    (kind === 'plan' ||
      stage === 'todo' ||
      (Object.values(WAITING_FOR).includes(status) && status !== WAITING_FOR.disk));
  const stuck = running.filter(
    (card) => !hasEnded(card.stage) && !card.ask && !waitsForOthers(card) && now - card.changedAt > stuckAfter,
  );
  return [
    ...parks.map(({ reason, cards }) => `${plural(cards.length, 'card')} parked as ${reason} within a day.`),
    ...unusualSpend(records, now),
    ...stuck
      .slice(0, 10)
      .map(({ key, status }) => `${key} has not moved for over ${durationText(stuckAfter)}: ${status}`),
  ];
}

function unusualSpend(records: CardRecord[], now: number): string[] {
  const byAge = new Map<number, number>();
  for (const { endedAt, costUsd } of records.flatMap(({ turns }) => turns)) {
    const age = Math.floor(now / DAY) - Math.floor(endedAt / DAY);
    if (age <= SPEND.days) byAge.set(age, addUsd(byAge.get(age) ?? 0, costUsd));
  }
  const today = byAge.get(0) ?? 0;
  const earlier = [...byAge].flatMap(([age, usd]) => (age > 0 ? usd : [])).sort((a, b) => a - b);
  const usual = earlier[Math.floor(earlier.length / 2)] ?? 0;
  if (earlier.length < SPEND.leastDays || today < SPEND.leastUsd || today <= SPEND.times * usual) return [];
  return [`Today's spend is ${dollars(today)}, and a usual day's is ${dollars(usual)}.`];
}
