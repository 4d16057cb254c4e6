import { expect, it, onTestFinished } from 'vitest';
import { decide } from '../../domain/card/decide.ts';
import { keepAsk, present } from '../../domain/card/present.ts';
import { newCard } from '../../domain/card/state.ts';
import { migrate, migrateCard } from '../../domain/migrations/migrate.ts';
import { MIGRATIONS, STATE_VERSION } from '../../domain/migrations/versions.ts';
import { NEW_PLAN } from '../../domain/plan/state.ts';
import { settingsFor } from '../../domain/policy.ts';

const source = { title: 'A card', body: '', priority: 0, blockedBy: [], labels: [], trusted: true };
const card = newCard({ project: 'shop', key: 'A', source, settings: settingsFor({}) }, 'life', 1);

it('a card gets the fields that it lacks from a new card, and keeps all that it has', () => {
  const { repairs, flakyTrees, ...old } = { ...card, version: 1, steps: 7, plan: { founded: true } };
  expect(migrateCard(old)).toEqual({ ...card, steps: 7, plan: { ...NEW_PLAN, founded: true } });
});

it('newer state is refused, with the cure', () => {
  expect(() => migrateCard({ ...card, version: STATE_VERSION + 1 })).toThrow(/newer Jidoka wrote the card A.*Install/);
});

it('a migration reaches the card, the rest of the state, signals and results, and runs only on older state', () => {
  MIGRATIONS.push({
    card: (old) => ({ ...old, steps: old.steps + 1 }),
    state: (state, type) => ({ ...state, type }),
    signal: (args, name) => [name, ...args],
    result: (value, name) => `${name} ${value}`,
  });
  onTestFinished(() => void MIGRATIONS.pop());
  const fault = { name: 'turn', key: 'b', fault: { kind: 'passing', message: 'No.' } };
  const saved = {
    version: 1,
    type: 'card',
    state: { card },
    signals: [{ name: 'news', args: [1] }],
    unsent: [{ name: 'settle', args: [2], to: 'project' }],
    results: [{ name: 'turn', key: 'a', value: 'ended' }, fault],
  };
  expect(migrate(saved, 'it')).toEqual({
    version: STATE_VERSION,
    type: 'card',
    state: { card: { ...card, steps: 1 }, running: null, type: 'card' },
    signals: [{ name: 'news', args: ['news', 1] }],
    unsent: [{ name: 'settle', args: ['settle', 2], to: 'project' }],
    results: [{ name: 'turn', key: 'a', value: 'turn ended' }, fault],
  });
  const running = { step: { kind: 'verify' }, was: { steps: 5 } };
  const { state } = migrate({ version: 2, type: 'card', state: { card, running } }, 'it');
  expect([state.card.steps, state.running]).toEqual([1, { ...running, was: { steps: 6 } }]);
});

it('an ask that new rules word anew keeps its id, and one for another reason does not', () => {
  const shown = (state) => present(state, decide(state, 2), 2);
  const parked = shown({ ...card, park: { reason: 'failed', text: 'Old words.' } });
  const after = (park) => shown(keepAsk({ ...parked, park }, 2)).ask;
  expect(after({ reason: 'failed', text: 'New words.' })).toMatchObject({ id: parked.ask.id, text: 'New words.' });
  expect(after({ reason: 'conflict', text: 'Old words.' }).id).not.toBe(parked.ask.id);
});
