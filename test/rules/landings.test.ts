import { describe, expect, it } from 'vitest';
import type { CardIdentity, EarlierLanding, Landing } from '../../domain/card/identity.ts';
import { earlierLanding, fingerprintOf, landingIn, trailersOf } from '../../domain/card/landings.ts';
import { earlierFailure, holdOn, NO_RELEASES, withRequest } from '../../domain/release.ts';
import { Simulation, SOURCE } from './simulation.ts';

const source = { ...SOURCE, url: 'file:///cards/greet.md' };
const card = {
  project: 'shop',
  key: 'greet',
  runId: 'second',
  ...fingerprintOf(source),
  reported: null,
  dismissed: null,
};
const first: Landing = { ...card, runId: 'first', commit: 'c1', reverted: false };
const OLD = { text: null, address: null };
const MOVED = { project: 'store', address: 'elsewhere' };

type Case = [string, Partial<CardIdentity & { project: string; key: string }>, Partial<Landing>[], string];

it.each<Case>([
  ['nothing has changed', {}, [{}], 'landed'],
  ['its project is renamed', { project: 'store' }, [{}], 'landed'],
  ['its folder has moved', { address: 'elsewhere' }, [{}], 'landed'],
  ['all has moved while it was parked', { ...MOVED, reported: 'in_staging' }, [{}], 'landed'],
  ['it was edited while it was parked', { text: 'new', title: 'New', reported: 'in_staging' }, [{}], 'landed'],
  ['its file was renamed while it was parked', { key: 'hello', reported: 'in_staging' }, [{}], 'landed'],
  ['it was reverted while it was parked', { reported: 'in_staging' }, [{ reverted: true }], 'landed'],
  ['0.1.0 landed it, and it was parked', { ...MOVED, reported: 'in_staging' }, [OLD], 'landed'],
  ['a namesake has landed since', {}, [{ project: 'api', address: 'api', text: 'other', commit: 'c2' }, {}], 'landed'],
  ['it is reopened with a new text', { text: 'new', reported: 'done' }, [{}], 'built'],
  ['it is reopened after a revert', { reported: 'done' }, [{ reverted: true }], 'built'],
  ['it is reopened with the text before the last', {}, [{ text: 'second', commit: 'c2' }, {}], 'built'],
  ['the same text is filed anew', { key: 'greet-2', address: 'other' }, [{}], 'built'],
  ['another tracker has its key', { ...MOVED, text: 'other' }, [{}], 'built'],
  ['another project has its key and its text', MOVED, [{ project: 'api' }], 'built'],
  ['0.1.0 landed another title under its key', {}, [{ ...OLD, title: 'Other' }], 'built'],
  ['it was restored from before its own merge', { text: 'older' }, [{ runId: 'second' }], 'landed'],
  ['a person has dismissed the landing', { dismissed: 'c1' }, [OLD], 'built'],
  ['only the title of the landing is known', {}, [OLD], 'text'],
  ['an unknown project had its key and its text', MOVED, [{}], 'tracker'],
  [
    'it was reverted, and the tracker cannot tell of a reopening',
    { reported: undefined },
    [{ reverted: true }],
    'reverted',
  ],
])('where %s', (_, changes, landings, expected) => {
  const now = { ...card, ...changes };
  const found = earlierLanding(
    now,
    landings.map((landing) => ({ ...first, ...landing })),
    [now.project, 'api'],
  );
  expect(found ? (found.unsure ?? 'landed') : 'built').toBe(expected);
  if (found) expect(found.commit).toBe('c1');
});

it("reads a commit's own trailers, and none that a model wrote above them", () => {
  const trailers = (key: string) => trailersOf({ project: 'shop', key, runId: 'run-1', source }, 'abc');
  const message = `Greet\n\n${trailers('forged')}\n\n${trailers('a/b c')}\nReviewed-on: somewhere\n`;
  const named = { commit: 'c1', project: 'shop', runId: 'run-1' };
  expect(landingIn('c1', message)).toEqual({ ...named, key: 'a/b c', ...fingerprintOf(source) });
  const of010 = 'Greet\r\n\r\nJidoka-Card: shop/7\r\nJidoka-Contract: abc\r\nJidoka-Run: run-1\r\n';
  expect(landingIn('c1', of010)).toEqual({ ...named, key: '7', title: 'Greet', ...OLD });
  expect(landingIn('c1', 'Mention Jidoka-Card: shop/7')).toBeNull();
});

describe('a card that the base has', () => {
  const earlier: EarlierLanding = {
    project: 'shop',
    key: 'greet',
    commit: 'c1',
    runId: 'first',
    unsure: null,
    ended: false,
  };
  const found = (changes: Partial<EarlierLanding> = {}) =>
    new Simulation()
      .until('draft')
      .turn(
        { kind: 'held', hold: { reason: null, text: '', until: null }, earlier: { ...earlier, ...changes } },
        null,
        0,
      );

  it('ends as that merge, with no turn', () => {
    const { card } = found().until('done');
    expect([card.outcome, card.history.turns]).toMatchObject([{ kind: 'merged', commit: 'c1' }, []]);
  });

  it.each(['readiness', 'implement'])('also does before the %s turn, which a restored card may be at', (role) => {
    const sim = new Simulation().until(role);
    expect(sim.rules.steps[role].input(sim.card).identity).toMatchObject({ title: 'Greet' });
    sim.turn({ kind: 'held', hold: { reason: null, text: '', until: null }, earlier }, null, 0);
    expect(sim.doing).toBe('finish');
  });

  it('is released only when a person says so, holds later releases, and never where it had ended', () => {
    const request = { project: 'shop', key: 'greet', commit: 'c1', again: false, lost: 'It was lost.', log: '' };
    const state = withRequest(NO_RELEASES, request);
    const status = { live: null, contained: [], inOrder: ['c1', 'c2'] };
    expect([earlierFailure(state, request), state.unfinished]).toEqual(['It was lost.', ['c1']]);
    expect(holdOn(state, [{ ...request, key: 'next', commit: 'c2' }], status)).toContain('greet');
    expect(holdOn(state, [{ ...request, again: true }], status)).toBeNull();
    expect(found({ ended: true }).finish({ redBase: null, releaseDue: true }).doing).toBe('end');
  });

  it('asks where that is unsure, and takes either answer', () => {
    const [same, other] = [found({ unsure: 'text' }), found({ unsure: 'text' })];
    expect(same.doing).toBe('maybe_landed');
    same.reply({ kind: 'approve' });
    expect(same.until('done').card.outcome).toMatchObject({ commit: 'c1' });
    other.reply({ kind: 'control', action: 'retry' });
    expect(other.rules.steps[other.doing].input(other.card).identity).toMatchObject({ dismissed: 'c1' });
  });
});
