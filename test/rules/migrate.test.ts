import { expect, it, onTestFinished } from 'vitest';
import { CARD_RULES } from '../../domain/card/rules.ts';
import { newCard } from '../../domain/card/state.ts';
import { migrate, migrateItem, migrateRecord } from '../../domain/migrations/migrate.ts';
import { MIGRATIONS, STATE_VERSION } from '../../domain/migrations/versions.ts';
import { settingsFor } from '../../domain/policy.ts';
import { recordOf } from '../../domain/reports/record.ts';
import { keepAsk, updateStatus } from '../../domain/work-item/rules.ts';
import { parked, update } from '../../domain/work-item/state.ts';

const source = { title: 'A card', body: '', priority: 0, blockedBy: [], labels: [], trusted: true };
const card = newCard({ project: 'shop', key: 'A', source, settings: settingsFor({}) }, 'run', 1);
const withSteps = (item, steps: number) => update(item, { control: { steps } });

it('a card gets the parts and the fields that it lacks from a new card, and keeps all that it has', () => {
  const { review, ...old } = { ...card, control: { steps: 7 } };
  expect(migrateItem(old)).toEqual(withSteps(card, 7));
});

it.each([migrateItem, migrateRecord])('newer state is refused, with the cure', (open) => {
  expect(() => open({ ...card, version: STATE_VERSION + 1 })).toThrow(/newer Jidoka wrote the card A.*Install/);
});

it('a migration reaches the card, the rest of the state, signals, results and records', () => {
  MIGRATIONS.push({
    item: (old) => withSteps(old, old.control.steps + 1),
    state: (state, type) => ({ ...state, type }),
    record: (old) => ({ ...old, restarts: 9 }),
    signal: ({ name, args }) => ({ name: `${name}!`, args: [name, ...args] }),
    result: (value, name) => `${name} ${value}`,
  });
  onTestFinished(() => void MIGRATIONS.pop());
  const fault = { name: 'turn', key: 'b', fault: { kind: 'passing', message: 'No.' } };
  const running = (steps: number) => ({
    name: 'verify',
    at: 1,
    guidanceCount: 0,
    was: { control: withSteps(card, steps).control },
  });
  const saved = {
    version: STATE_VERSION,
    type: 'card',
    state: { item: card, running: running(5) },
    signals: [{ name: 'events', args: [1] }],
    unsent: [{ name: 'settle', args: [2], to: 'project' }],
    results: [{ name: 'turn', key: 'a', value: 'ended' }, fault],
  };
  expect(migrate(saved, 'it')).toEqual({
    version: STATE_VERSION,
    type: 'card',
    state: { item: withSteps(card, 1), running: running(6), type: 'card' },
    signals: [{ name: 'events!', args: ['events', 1] }],
    unsent: [{ name: 'settle!', args: ['settle', 2], to: 'project' }],
    results: [{ name: 'turn', key: 'a', value: 'turn ended' }, fault],
  });
  expect(migrateRecord(recordOf(card))).toEqual({ ...recordOf(card), restarts: 9 });
});

it("renames the fields of 0.1.0's signals, and no file of the same name", () => {
  const ticket = { key: 'A', life: 'run', frozen: { life: 'blob' } };
  const signals = [{ name: 'news', args: [[{ kind: 'landing', result: { kind: 'hostLost', doubt: ticket } }]] }];
  const unconfirmed = { key: 'A', runId: 'run', frozen: { life: 'blob' } };
  expect(migrate({ version: 1, type: 'card', state: null, signals }, 'it').signals).toEqual([
    { name: 'events', args: [[{ kind: 'landing', result: { kind: 'hostLost', unconfirmed } }]] },
  ]);
});

it('an ask that new rules word anew keeps its id, and one for another reason does not', () => {
  const shown = (state) => updateStatus(CARD_RULES, state, CARD_RULES.decide(state, 2), 2);
  const before = shown(parked(card, 'failed', 'Old words.'));
  const after = (reason, text) => shown(keepAsk(CARD_RULES, parked(before, reason, text), 2)).display.ask;
  expect(after('failed', 'New words.')).toMatchObject({ id: before.display.ask.id, text: 'New words.' });
  expect(after('conflict', 'Old words.').id).not.toBe(before.display.ask.id);
});
