import { expect, it } from 'vitest';
import { costsCsv } from '../../api/overview.ts';
import { costsText } from '../../cli/commands/overview.ts';
import { addUsd } from '../../domain/budget/usage.ts';
import { costsOf, GROUPINGS, withPlanTotals } from '../../domain/overview/costs.ts';
import { readSince } from '../../domain/overview/since.ts';
import { at, HOUR, MARCH, RECORDS, record, turn } from './records.ts';

const now = at(32);
const costs = costsOf(RECORDS, { now });

it('keeps estimates and failed attempts apart, and every grouping adds up to the total', () => {
  expect(costs.total).toEqual({ turns: 6, reportedUsd: 4.3, estimatedUsd: 0.2, totalUsd: 4.5, failedUsd: 1 });
  for (const by of GROUPINGS) expect(costs.groups[by].reduce((sum, row) => addUsd(sum, row.totalUsd), 0)).toBe(4.5);
});

it.each([
  ['day', '2026-03-01 3.3, 2026-03-02 1.2'],
  ['card', 'B 3.7, A 0.5, A 0.3'],
  ['role', 'implement 3.2, repair 0.7, draft 0.6'],
  ['model', 'unknown 4.2, large 0.2, small 0.1'],
  ['project', 'shop 4, blog 0.5'],
] as const)('groups by %s', (by, rows) => {
  expect(costs.groups[by].map(({ name, totalUsd }) => `${name} ${totalUsd}`).join(', ')).toBe(rows);
});

it('holds a usage limit against neither the first pass nor people, and counts an open ask until now', () => {
  expect(costs).toMatchObject({ merged: 2, dropped: 1, firstPassRate: 0.5, usdPerMerge: 2 });
  expect(costs.parks.map(({ reason }) => reason)).toEqual(['gate_red', 'usage_limit']);
  expect(costs.waiting).toMatchObject({ asks: 3, total: 12 * HOUR, median: 4 * HOUR });
});

it('counts only what falls after `since`, but the whole cost of a card that merged then', () => {
  expect(costsOf(RECORDS, { since: at(26), now })).toMatchObject({
    total: { totalUsd: 0.5 },
    merged: 1,
    dropped: 0,
    usdPerMerge: 3.7,
    parks: [],
    waiting: { asks: 2, total: 9 * HOUR },
  });
});

it('prints a table, and says how to begin where there is nothing', () => {
  expect(costsText(costs, 'card')).toMatch(
    /shop\/B +3 +\$3\.70 +\$0\.00 +\$3\.70 +\$1\.00 +Title of B.*First pass +50% \(1 of 2\)/s,
  );
  const none = costsOf([], { now });
  expect(none).toMatchObject({ firstPassRate: null, usdPerMerge: null });
  expect(costsText(none, 'day')).toContain('jidoka add');
  expect(costsCsv(none, 'day')).toBe('day,turns,reportedUsd,estimatedUsd,totalUsd,failedUsd\n');
});

it("a plan's row includes its cards in any project, and not those of another project's plan with the same key", () => {
  const spent = (key, usd, more) => record(key, { turns: [turn('draft', usd, 1)], ...more });
  const records = [
    spent('P', 1),
    spent('A', 2, { filedBy: 'P' }),
    spent('B', 4, { project: 'blog', filedBy: 'P', planProject: 'shop' }),
    spent('C', 8, { project: 'blog', filedBy: 'P' }),
  ];
  const rows = withPlanTotals(costsOf(records, { now }).groups.card);
  expect(rows.map(({ name, totalUsd }) => `${name} ${totalUsd}`)).toEqual(['C 8', 'P 7', 'B 4', 'A 2']);
});

it.each([
  ['=1+1', "'=1+1"],
  [' \t@SUM(A1)', "'@SUM(A1)"],
  ['\u001b-2', "'-2"],
  ['a, "b"\n=c', '"a, ""b"" =c"'],
  ['a;=b', '"a;=b"'],
])('writes the title %j as a cell that is no formula', (title, cell) => {
  const report = costsOf([record('+1', { turns: [turn('draft', 1, 1)] }, title)], { now });
  expect(costsCsv(report, 'card').split('\n')[1]).toBe(`'+1,shop,${cell},1,1,0,1,0`);
});

it.each([
  ['12h', at(20)],
  ['90d', now - 90 * 24 * HOUR],
  ['2026-03-01', MARCH],
  ['2026-03-01T08:00+01:00', at(7)],
  ['2026-03-01 08:00', at(8)],
])('reads --since %s', (text, moment) => expect(readSince(text, now)).toBe(moment));

it.each(['', '7', 'yesterday', '-1d', '2026-02-30', '2026-13-01', '2027-01-01'])('refuses --since "%s"', (text) => {
  expect(() => readSince(text, now)).toThrow(/Give a/);
});
