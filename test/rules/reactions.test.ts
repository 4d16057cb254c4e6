import { expect, it } from 'vitest';
import type { CardRecord } from '../../domain/overview/record.ts';
import { chainNote } from '../../domain/upkeep/chain.ts';
import { eventsIn } from '../../domain/upkeep/events.ts';
import { type Rule, rehearse, unhandled } from '../../domain/upkeep/reactions.ts';

const DAY = 86_400_000;
const rule = (changes: Partial<Rule>): Rule => ({
  event: 'merged',
  maxDepth: 1,
  maxPerDay: 10,
  enabled: true,
  ...changes,
});
const card = (key: string, more: object, body = '') =>
  ({ key, runId: key, source: { title: `Card ${key}`, body }, asked: [], ...more }) as unknown as CardRecord;
const merged = (at: number, path = 'src/a.ts') => ({
  outcome: { kind: 'merged', commit: `c${at}`, at },
  overview: { files: [{ path }] },
});
const parked = (reason: string, at: number, endedAt: number | null) => ({
  asked: [{ id: 'ask', kind: 'park', reason, at, endedAt }],
});

const events = eventsIn([
  card('a', merged(1)),
  card('b', merged(2, 'docs/b.md')),
  card('c', merged(DAY + 5)),
  card('plan', {}, chainNote('other', 1)),
  card('d', { ...merged(DAY + 6), filedBy: 'plan' }),
  card('e', parked('base_red', 10, 20)),
  card('f', parked('base_red', 15, 20)),
  card('g', parked('base_red', 30, null)),
  card('h', parked('release_failed', 40, null)),
]);

it.each<[Partial<Rule>, string]>([
  [{}, 'a b c !d'],
  [{ maxDepth: 2 }, 'a b c d'],
  [{ maxPerDay: 1 }, 'a !b c !d'],
  [{ paths: ['docs/**'] }, 'b'],
  [{ matching: '^card [ac]$' }, 'a c'],
  [{ event: 'parked' }, 'e f g h'],
  [{ event: 'parked', reasons: ['release_failed'] }, 'h'],
  [{ event: 'release_failed' }, 'h'],
  [{ event: 'base_red' }, 'e g'],
])('the rule %j files for, or stops at: %s', (changes, wanted) => {
  const done = rehearse(rule(changes), events, 0).map(({ event, stopped }) => (stopped ? '!' : '') + event.key);
  expect(done.join(' ')).toBe(wanted);
});

it('leaves out events from before the rule, those that were handled, and those too old to be remembered', () => {
  const keys = (since: number, now: number) =>
    unhandled(rule({}), events, [{ event: `merged c${DAY + 6}`, at: now }], since, now).map(({ key }) => key);
  expect([keys(0, DAY), keys(2, DAY), keys(0, 8 * DAY)]).toEqual([['a', 'b', 'c'], ['b', 'c'], ['c']]);
});
