import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { admit, EMPTY_LEDGER, type Ledger, settle } from '../../domain/budget/ledger.ts';
import * as waiting from '../../domain/budget/waiting.ts';
import { settingsFor } from '../../domain/policy.ts';
import { POLICY } from './simulation.ts';

const NOON = 20_000.5 * 86_400_000;
const MIDNIGHT = 20_001 * 86_400_000;
const settings = settingsFor({ ...POLICY, budget: { ...POLICY.budget, dayUsd: 50 } });
const asking = (card: string, rank = 3) => ({
  card,
  turn: card,
  account: 'main',
  capUsd: 20,
  funds: [],
  manualRetry: false,
  rank,
});
const apply = (ledger: Ledger, key: string, now = NOON, changes = {}) =>
  admit(ledger, { ...asking(key), ...changes }, settings, now);

it('turns side by side cannot pass the cap of the day together', () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.nat(5), fc.nat(100)), { minLength: 30 }), (moves) => {
      let ledger = EMPTY_LEDGER;
      const running = new Map<string, number>();
      for (const [card, percent] of moves) {
        const key = `card-${card}`;
        const cap = running.get(key);
        if (cap === undefined) {
          const [reserved, admission] = apply(ledger, key);
          ledger = reserved;
          if (admission.kind === 'go') running.set(key, admission.capUsd);
        } else {
          ledger = settle(ledger, { key, turn: key, usd: (cap * percent) / 100, funds: [] }, NOON);
          running.delete(key);
        }
        expect([...running.values()].reduce((a, b) => a + b, ledger.spentUsd)).toBeLessThan(50.0001);
      }
    }),
    { seed: 3 },
  );
});

it('the last turn gets what is left, and the next one waits for midnight', () => {
  const nearly = settle(EMPTY_LEDGER, { key: 'a', turn: 'a', usd: 45, funds: [] }, NOON);
  const [reserved, admission] = apply(nearly, 'b');
  expect(admission).toMatchObject({ kind: 'go', capUsd: 5, whenCapped: { reason: 'budget', until: MIDNIGHT } });
  expect(apply(reserved, 'c')[1]).toMatchObject({ hold: { reason: null, until: null, queued: true } });
  const spent = settle(reserved, { key: 'b', turn: 'b', usd: 5, funds: [] }, NOON);
  expect(apply(spent, 'c')[1]).toMatchObject({ hold: { reason: 'budget', until: MIDNIGHT } });
  expect(apply(spent, 'c', MIDNIGHT)[1]).toMatchObject({ kind: 'go', capUsd: 20 });
});

it('a usage limit holds its own account until the reset', () => {
  const stop = { reason: 'usage_limit', text: 'Limit.', resetsAt: NOON + 5000 } as const;
  const ledger = settle(
    EMPTY_LEDGER,
    { key: 'a', turn: 'a', usd: 0, funds: [], account: { name: 'main', stop } },
    NOON,
  );
  expect(apply(ledger, 'b')[1]).toMatchObject({ hold: { reason: 'usage_limit', until: NOON + 5000 } });
  expect(apply(ledger, 'b', NOON, { account: 'other' })[1].kind).toBe('go');
  expect(apply(ledger, 'b', NOON + 5000)[1].kind).toBe('go');
});

it('a bad credential parks the first card alone', () => {
  const account = { name: 'main', stop: { reason: 'credential', text: 'Refused.' } } as const;
  const ledger = ['a', 'b'].reduce(
    (before, key) => settle(before, { key, turn: key, usd: 0, account, funds: [] }, NOON),
    EMPTY_LEDGER,
  );
  expect(['a', 'b', 'c'].map((key) => apply(ledger, key)[1])).toMatchObject([
    { hold: { reason: 'failed' } },
    { hold: { reason: null } },
    { hold: { reason: null } },
  ]);
  expect(apply(ledger, 'a', NOON, { manualRetry: true })[1].kind).toBe('go');
});

describe('cards that wait for reserved budget', () => {
  const queue = (...applications) =>
    applications.reduce((budget, asked) => waiting.apply(budget, asked, settings, NOON)[0], {
      ledger: EMPTY_LEDGER,
      waiting: [],
    });
  const settled = (budget, key: string, usd = 1) => ({
    ...budget,
    ledger: settle(budget.ledger, { key, turn: key, usd, funds: [] }, NOON),
  });
  const served = (budget, now = NOON) => waiting.serve(budget, settings, now)[1];
  const full = queue(asking('a'), asking('b'), asking('late'), asking('later'), asking('urgent', 1), asking('late'));

  it('are woken one for each turn that ends, by rank and then in the order in which they came', () => {
    expect(served(full)).toEqual([]);
    expect(served(settled(full, 'a'))).toEqual(['urgent']);
    expect(served(settled(settled(full, 'a'), 'b'))).toEqual(['urgent', 'late']);
  });

  it('find their budget kept from a newcomer, and lose it if they do not come for it', () => {
    const [kept] = waiting.serve(settled(full, 'a'), settings, NOON);
    expect(waiting.apply(kept, asking('new', 0), settings, NOON)[1].kind).toBe('hold');
    expect(waiting.apply(kept, { ...asking('urgent'), turn: 'after feedback' }, settings, NOON)[1].kind).toBe('go');
    expect(served(kept, waiting.nextExpiry(kept.ledger))).toEqual(['late']);
  });

  describe('and a card that goes straight on to its next turn', () => {
    const ended = (budget, usd = 1) =>
      waiting.endTurn(
        budget,
        { key: 'a', turn: asking('a').turn, usd, funds: [], next: { capUsd: 20, rank: 3 } },
        settings,
        NOON,
      );
    const asksAgain = (budget) => waiting.apply(budget, { ...asking('a'), turn: 'next' }, settings, NOON)[1].kind;
    const equals = queue(asking('a'), asking('b'), asking('late'));

    it('wait behind it, unless their rank is better', () => {
      expect([served(ended(equals)), asksAgain(ended(equals))]).toEqual([[], 'go']);
      expect(served(ended(full))).toEqual(['urgent']);
    });

    it('are not passed with money that its last turn has spent', () => {
      expect(asksAgain(ended(equals, 15))).toBe('hold');
    });

    it('get its budget if it does not come for it', () => {
      expect(served(ended(equals), waiting.nextExpiry(ended(equals).ledger))).toEqual(['late']);
    });
  });

  it('are all woken to park when the day is spent', () => {
    expect(served(settled(settled(full, 'a', 25), 'b', 25))).toEqual(['urgent', 'late', 'later']);
  });
});
