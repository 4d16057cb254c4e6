import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { afterReport, chooseHost, type Host, isDue, type Need } from '../../domain/fleet.ts';

const NEED: Need = { project: 'shop', labels: [], prefer: null };
const ONE = { slots: 4, busy: 1 };
const DAY = 86_400_000;

function host(id: string, changes: Partial<Host> = {}): Host {
  const idle = { slots: 4, busy: 0 };
  const report = { labels: [], projects: ['shop'], agents: idle, gates: idle, worktrees: 0, warnings: [] };
  return { id, ...report, interval: 1000, reportedAt: 0, draining: false, refusing: false, placed: 0, ...changes };
}

describe('placing a card', () => {
  const busy = host('busy', { agents: { slots: 4, busy: 9 }, labels: ['gpu', 'arm'] });

  it.each<[string, Partial<Host>, Partial<Need>, string | undefined]>([
    ['takes the host with the most room', {}, {}, 'other'],
    ['counts the cards placed since the last report', { placed: 10 }, {}, 'busy'],
    ['stays with the worktree, even on a full host', {}, { prefer: 'busy' }, 'busy'],
    ['needs every label', { labels: ['gpu'] }, { labels: ['gpu', 'arm'] }, 'busy'],
    ['needs the project', { projects: ['docs'] }, { prefer: 'other' }, 'busy'],
    ['bears two missed reports', { reportedAt: -2999, gates: ONE }, {}, 'other'],
    ['leaves a busy host that missed three', { reportedAt: -3000, gates: ONE }, { prefer: 'other' }, 'busy'],
    ['bears the long silence of an idle host', { reportedAt: -32_999 }, {}, 'other'],
    ['leaves an idle host that is overdue', { reportedAt: -33_000 }, { prefer: 'other' }, 'busy'],
    ['leaves a host that missed a roll call', { silent: true }, { prefer: 'other' }, 'busy'],
    ['leaves a host that has stopped', { interval: 0 }, { prefer: 'other' }, 'busy'],
    ['leaves a draining host', { draining: true }, { prefer: 'other' }, 'busy'],
    ['waits until a host has heard that its drain is over', { refusing: true }, {}, 'busy'],
    ['finds none where none fits', {}, { labels: ['mac'] }, undefined],
  ])('%s', (_, other, need, expected) => {
    expect(chooseHost([busy, host('other', other)], { ...NEED, ...need }, 0)?.id).toBe(expected);
  });

  it('shares a burst out by slots', () => {
    const sizes = fc.array(fc.integer({ min: 1, max: 16 }), { minLength: 1, maxLength: 6 });
    fc.assert(
      fc.property(sizes, fc.integer({ min: 1, max: 4 }), (slots, rounds) => {
        const hosts = slots.map((count, n) => host(`h${n}`, { agents: { slots: count, busy: 0 } }));
        for (let left = rounds * slots.reduce((a, b) => a + b); left > 0; left--) {
          (chooseHost(hosts, NEED, 0) as Host).placed++;
        }
        expect(hosts.map(({ placed }) => placed)).toEqual(slots.map((count) => count * rounds));
      }),
    );
  });
});

describe('a report', () => {
  const { reportedAt, draining, refusing, placed, ...idle } = host('a');

  it.each<[string, Partial<Host>, boolean]>([
    ['is left out while an idle host has no news', { reportedAt: -29_999 }, false],
    ['is due after thirty intervals', { reportedAt: -30_000 }, true],
    ['is due when the host has changed', { worktrees: 1 }, true],
    ['is due after a drain', { draining: true }, true],
    ['is due after a card was placed', { placed: 1 }, true],
    ['is due when the host was taken for lost', { silent: true }, true],
  ])('%s', (_, known, due) => expect(isDue(idle, false, host('a', known), 0)).toBe(due));

  it('is always due from a busy host, and from one that the fleet does not know', () => {
    expect(isDue({ ...idle, gates: ONE }, false, host('a', { gates: ONE }), 0)).toBe(true);
    expect(isDue(idle, false, undefined, 0)).toBe(true);
  });

  it('keeps a drain, and starts the count of placed cards again', () => {
    const hosts = afterReport([host('a', { draining: true, placed: 3 })], host('a'), 5);
    expect(hosts).toMatchObject([{ draining: true, refusing: true, placed: 0, reportedAt: 5 }]);
  });

  it('keeps the hosts by name, and forgets one that has been silent for a week', () => {
    const hosts = [host('b', { reportedAt: DAY }), host('c')];
    expect(afterReport(hosts, host('a'), 7 * DAY).map(({ id }) => id)).toEqual(['a', 'b']);
  });
});
