import fc from 'fast-check';
import { expect, test } from 'vitest';
import { newCard } from '../../domain/card/state.ts';
import { type CardRecord, recordOf } from '../../domain/overview/record.ts';
import { memoOf } from '../../domain/overview/views.ts';
import { settingsFor } from '../../domain/policy.ts';
import { calibrate, kappaOf, type Rating } from '../../domain/upkeep/calibration.ts';
import { topicsOf } from '../../domain/upkeep/complaints.ts';
import { afterTrial, type Lesson } from '../../domain/upkeep/lessons.ts';
import { alarmsIn, signalsIn } from '../../domain/upkeep/signals.ts';
import { chooseCases, standingOf, studiesFor } from '../../domain/upkeep/studies.ts';
import { compare } from '../../domain/upkeep/trials.ts';
import { POLICY } from './simulation.ts';

const DAY = 86_400_000;
const NOW = 100 * DAY + DAY / 2;
const source = { title: 'A', body: '', url: null, priority: 3, blockedBy: [], trusted: true };
const card = (key: string) =>
  newCard({ project: 'shop', key, source, settings: settingsFor(POLICY) } as never, key, NOW - 10);
const record = (key: string, more: Partial<CardRecord>) => ({
  ...recordOf(card(key)),
  ...more,
});
const times = <T>(count: number, value: T) => Array.from({ length: count }, () => value);

// The worked examples of Wikipedia's article "Cohen's kappa": yes-yes, yes-no, no-yes, no-no.
test.each([
  [[20, 5, 10, 15], 0.4],
  [[45, 15, 25, 15], 0.1304],
  [[25, 35, 5, 35], 0.2593],
])('kappa of %j is %d', (counts, kappa) => {
  const cells: Rating[] = [
    [true, true],
    [true, false],
    [false, true],
    [false, false],
  ];
  expect(kappaOf(cells.flatMap((cell, n) => times(counts[n] ?? 0, cell)))).toBeCloseTo(kappa, 4);
});

test('kappa is not defined with no case, or with one answer throughout', () => {
  expect([kappaOf([]), kappaOf(times(9, [false, false]))]).toEqual([null, null]);
});

test.each([
  [29, 0],
  [30, 1],
])('a better shadow on %d cases gives %d recommendations', (cases, advised) => {
  const records = times(cases, 0).map((_, n) => {
    const sound = n % 2 === 0;
    const vote = { id: '1', of: 'x', notExercised: [] };
    const findings = sound ? [] : [{ severity: 'major' as const, file: 'a', text: 'Wrong.' }];
    const votes = [
      { ...vote, name: 'easy', shadow: false, findings: [] },
      { ...vote, name: 'keen', shadow: true, findings },
    ];
    return record(`c${n}`, { votes, rulings: [{ of: 'x', sound }] });
  });
  const { reviewers, advice } = calibrate(records, []);
  expect(reviewers).toMatchObject([
    { reviewer: 'easy', cases, kappa: expect.closeTo(0) },
    { reviewer: 'keen', cases, kappa: 1 },
  ]);
  expect(advice).toHaveLength(advised);
});

const [RED, GREEN, DEAR] = [
  { green: false, blocking: 0, costUsd: 1 },
  { green: true, blocking: 0, costUsd: 1 },
  { green: true, blocking: 0, costUsd: 9 },
];
const pair = (first: typeof RED, second: typeof RED, heldOut = true) => ({
  card: 'a',
  heldOut,
  attempts: [first, second] as [typeof RED, typeof RED],
});

test.each([
  ['three wins', times(3, pair(RED, GREEN)), 'too_few'],
  ['wins with one card held out', [...times(5, pair(RED, GREEN, false)), pair(RED, GREEN)], 'too_few'],
  ['a lead of one', [pair(RED, GREEN), ...times(3, pair(GREEN, GREEN))], 'tie'],
  [
    'wins only where it was drawn from',
    [...times(4, pair(RED, GREEN, false)), pair(GREEN, RED), pair(GREEN, GREEN)],
    'tie',
  ],
  ['wins at many times the cost', [...times(2, pair(RED, DEAR)), ...times(2, pair(GREEN, DEAR))], 'tie'],
  ['a lead of two', [...times(2, pair(RED, GREEN)), ...times(2, pair(GREEN, GREEN))], 'second'],
  ['two losses', [...times(2, pair(GREEN, RED)), ...times(2, pair(GREEN, GREEN))], 'first'],
])('the verdict on %s', (_, pairs, verdict) => {
  expect(compare(['a', 'b'], pairs, []).verdict).toBe(verdict);
});

const troubled = (key: string, kind: 'friction' | 'repair', text: string, at = NOW - 5) =>
  record(key, { troubles: [{ kind, text, at }] });

test('a proposal that could not be tried comes after new ones', () => {
  const stuck = {
    id: 'old',
    text: 'A rule.',
    cards: [],
    state: 'untried' as const,
    comparison: null,
    filedAs: null,
    at: 0,
  };
  const records = ['a', 'b'].map((key) => troubled(key, 'repair', `lint fails in line ${key.charCodeAt(0)}`));
  const studies = studiesFor(records, [stuck], { cards: 6, retestAfter: DAY }, NOW);
  expect(studies.map(({ lesson }) => lesson.cards)).toEqual([['a', 'b'], []]);
});

test('friction becomes a card once different cards report it, and again only on evidence newer than the fix', () => {
  const first = troubled('a', 'friction', 'The test database takes 90 s to start');
  const second = troubled('b', 'friction', 'the test database takes ages to start.', NOW - 4);
  const keys = (records: CardRecord[], fixedAt = 0) =>
    signalsIn(records, null, () => fixedAt, NOW).map(({ key }) => key);
  expect(keys([first, first])).toEqual([]);
  expect(keys([first, second])).toHaveLength(1);
  expect(keys([first, second], NOW - 3)).toEqual([]);
  const later = ['c', 'd'].map((key) => troubled(key, 'friction', 'Test database takes long to start', NOW - 1));
  expect(keys([first, second, ...later], NOW - 3)).toEqual(keys([first, second]));
});

test('recurring parks go to an agent or a person by their cause, and flakiness to an agent', () => {
  const parked = (reason: 'gate_red' | 'credential') =>
    ['a', 'b', 'c'].map((key) =>
      record(key, { asked: [{ id: '1', kind: 'park', reason, at: NOW - 5, endedAt: null, settled: null }] }),
    );
  const records = [...parked('gate_red'), ...parked('credential'), record('d', { flakyTrees: ['f00'] })];
  expect(signalsIn(records, null, () => 0, NOW).map(({ key }) => key)).toEqual(['flaky', 'park-gate_red']);
  expect(alarmsIn(records, [], DAY, NOW)).toEqual(['3 cards parked as credential within a day.']);
});

test('unusual spend and a card that stands still raise alarms', () => {
  const turn = { id: '1', role: 'draft' as const, agent: null, ending: 'drafted', startedAt: 0 };
  const spending = [31, 10, 10, 10].map((costUsd, age) =>
    record(`c${age}`, { turns: [{ ...turn, costUsd, endedAt: NOW - age * DAY }] }),
  );
  const still = { ...memoOf(card('slow'), true).view, changedAt: NOW - 2 * DAY };
  expect(alarmsIn(spending, [still], DAY, NOW)).toEqual([
    "Today's spend is $31.00, and a usual day's is $10.00.",
    expect.stringContaining('slow has not moved'),
  ]);
});

test('a rule whose paid trials end with no verdict is tried twice, and unpaid ones do not count', () => {
  const fresh: Lesson = { id: 'x', text: 'Do.', cards: [], state: 'untried', comparison: null, filedAs: null, at: 0 };
  const after = (...paid: boolean[]) =>
    paid.reduce((lesson, each) => afterTrial(lesson, compare(['without', 'with'], [], []), 1, each), fresh);
  const again = (lesson: Lesson) => studiesFor([], [lesson], { cards: 4, retestAfter: 1 }, 2).length;
  expect([after(false, false, true), after(true, false, true)].map(again)).toEqual([1, 0]);
  fresh.state = 'adopted';
  expect([after(false, false, true), after(true, false, true)].map(again)).toEqual([1, 0]);
  expect(after(true, true).state).toBe('adopted');
});

test('a revert is no case for a trial, and takes back the rule whose card it undoes', () => {
  const merged = (key: string, body: string) =>
    record(key, {
      source: { ...source, body },
      outcome: { kind: 'merged', commit: key.repeat(40) },
      contract: {},
      work: {},
    } as never);
  const records = [merged('a', ''), merged('b', `Jidoka-Reverts: ${'a'.repeat(40)}`)];
  expect(chooseCases(records, 4).map(({ key }) => key)).toEqual(['a']);
  const lesson = { state: 'adopted', filedAs: 'a' } as Lesson;
  expect([records, records.slice(0, 1)].map((known) => standingOf([lesson], known)[0].state)).toEqual([
    'declined',
    'adopted',
  ]);
});

test('a complaint joins the first topic with which it shares half of the words', () => {
  const isAlike = (a: string[], b: string[]) => {
    const both = a.filter((word) => b.includes(word)).length;
    return 2 * both >= a.length + b.length - both;
  };
  const texts = fc.array(fc.subarray([...'abcdefghijklmnop'], { minLength: 1 }), { minLength: 40, maxLength: 80 });
  const grouping = fc.property(texts, (all) => {
    const expected: number[][] = [];
    all.forEach((words, at) => {
      const topic = expected.find(([first]) => isAlike(all[first], words));
      if (topic) topic.push(at);
      else expected.push([at]);
    });
    const topics = topicsOf(all.map((words, at) => ({ card: 'a', kind: 'feedback', text: words.join(' '), at })));
    expect(topics.map(({ complaints }) => complaints.map(({ at }) => at))).toEqual(expected);
  });
  fc.assert(grouping, { seed: 3 });
});
