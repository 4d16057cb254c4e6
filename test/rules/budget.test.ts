import fc from 'fast-check';
import { expect, it } from 'vitest';
import { admit, EMPTY_PURSE, type Purse, settle } from '../../domain/budget/ledger.ts';
import { settingsFor } from '../../domain/policy.ts';
import { POLICY } from './simulation.ts';

const NOON = 20_000.5 * 86_400_000;
const MIDNIGHT = 20_001 * 86_400_000;
const settings = settingsFor({ ...POLICY, budget: { ...POLICY.budget, dayUsd: 50 } });
const apply = (purse: Purse, key: string, now = NOON, changes = {}) =>
  admit(purse, { key, turn: key, account: 'main', capUsd: 20, funds: [], probe: false, ...changes }, settings, now);

it('turns side by side cannot pass the cap of the day together', () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.nat(5), fc.nat(100)), { minLength: 30 }), (moves) => {
      let purse = EMPTY_PURSE;
      const running = new Map<string, number>();
      for (const [card, percent] of moves) {
        const key = `card-${card}`;
        const cap = running.get(key);
        if (cap === undefined) {
          const [reserved, admission] = apply(purse, key);
          purse = reserved;
          if (admission.kind === 'go') running.set(key, admission.capUsd);
        } else {
          purse = settle(purse, { key, turn: key, usd: (cap * percent) / 100, funds: [] }, NOON);
          running.delete(key);
        }
        expect([...running.values()].reduce((a, b) => a + b, purse.spentUsd)).toBeLessThan(50.0001);
      }
    }),
    { seed: 3 },
  );
});

it('the last turn gets what is left, and the next one waits for midnight', () => {
  const nearly = settle(EMPTY_PURSE, { key: 'a', turn: 'a', usd: 45, funds: [] }, NOON);
  const [reserved, admission] = apply(nearly, 'b');
  expect(admission).toMatchObject({ kind: 'go', capUsd: 5, whenCapped: { reason: 'budget', until: MIDNIGHT } });
  expect(apply(reserved, 'c')[1]).toEqual({ kind: 'wait' });
  const spent = settle(reserved, { key: 'b', turn: 'b', usd: 5, funds: [] }, NOON);
  expect(apply(spent, 'c')[1]).toMatchObject({ hold: { reason: 'budget', until: MIDNIGHT } });
  expect(apply(spent, 'c', MIDNIGHT)[1]).toMatchObject({ kind: 'go', capUsd: 20 });
});

it('a usage limit holds its own account until the reset', () => {
  const stop = { reason: 'usage_limit', text: 'Limit.', resetsAt: NOON + 5000 } as const;
  const purse = settle(EMPTY_PURSE, { key: 'a', turn: 'a', usd: 0, funds: [], account: { name: 'main', stop } }, NOON);
  expect(apply(purse, 'b')[1]).toMatchObject({ hold: { reason: 'usage_limit', until: NOON + 5000 } });
  expect(apply(purse, 'b', NOON, { account: 'other' })[1].kind).toBe('go');
  expect(apply(purse, 'b', NOON + 5000)[1].kind).toBe('go');
});

it('a bad credential parks the first card alone', () => {
  const account = { name: 'main', stop: { reason: 'credential', text: 'Refused.' } } as const;
  const purse = ['a', 'b'].reduce(
    (before, key) => settle(before, { key, turn: key, usd: 0, account, funds: [] }, NOON),
    EMPTY_PURSE,
  );
  expect(['a', 'b', 'c'].map((key) => apply(purse, key)[1])).toMatchObject([
    { hold: { reason: 'failed' } },
    { hold: { reason: null } },
    { hold: { reason: null } },
  ]);
  expect(apply(purse, 'a', NOON, { probe: true })[1].kind).toBe('go');
});
