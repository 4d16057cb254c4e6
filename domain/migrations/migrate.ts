import { restoreStep, type SavedStep, saveStep } from '../card/begun.ts';
import { type Card, newCard } from '../card/state.ts';
import { PermanentError } from '../faults.ts';
import { NEW_PLAN } from '../plan/state.ts';
import { isCard, MIGRATIONS, type Migration, type Saved, type Signal, STATE_VERSION } from './versions.ts';

export class NewerStateError extends PermanentError {
  override name = 'NewerStateError';
}

export function refuseNewer(version: number, what: string): void {
  if (version <= STATE_VERSION) return;
  throw new NewerStateError(
    `A newer Jidoka wrote ${what}: its state has version ${version}, and this Jidoka reads up to ${STATE_VERSION}. ` +
      'Nothing was changed. Install the newer Jidoka here.',
  );
}

/** Brings what any released version stored to today's shape. A state of null stays null. */
export function migrate<State>(stored: Saved, what: string): Required<Saved<State>> {
  refuseNewer(stored.version, what);
  const whole = { results: [], signals: [], unsent: [], ...stored };
  const saved = MIGRATIONS.slice(stored.version - 1).reduce(applied, whole);
  const state = withCard(saved, withDefaults) as State;
  return { ...saved, version: STATE_VERSION, state };
}

/** For a card on its own, such as its record. */
export function migrateCard(card: Card): Card {
  const stored = { version: card.version, type: 'card', state: { card } };
  return migrate<{ card: Card }>(stored, `the card ${card.key}`).state.card;
}

function applied(saved: Required<Saved>, { card, state, signal, result }: Migration): Required<Saved> {
  const changed = card ? withCard(saved, card) : saved.state;
  const migrated = <S extends Signal>(old: S): S => (signal ? { ...old, args: signal(old.args, old.name) } : old);
  return {
    ...saved,
    state: state && changed ? state(changed, saved.type) : changed,
    results: saved.results.map((old) =>
      result && 'value' in old ? { ...old, value: result(old.value, old.name) } : old,
    ),
    signals: saved.signals.map(migrated),
    unsent: saved.unsent.map(migrated),
  };
}

/** A step under way knows the card as it was when the step began, and that is changed too. */
function withCard({ type, state }: Saved, change: (card: Card) => unknown): unknown {
  if (!state || !isCard(type)) return state;
  const { card: old, running } = state as { card: Card; running?: SavedStep | null };
  const card = change(old) as Card;
  if (!running) return { ...state, card };
  const begun = restoreStep(running, old);
  return { ...state, card, running: saveStep({ ...begun, card: change(begun.card) as Card }, card) };
}

/** A field that was added to cards or plans starts as it does in a new one, and so needs no migration. */
function withDefaults(card: Card): Card {
  const plan = card.plan && { ...NEW_PLAN, ...card.plan };
  return { ...newCard(card, card.life, card.startedAt), ...card, plan, version: STATE_VERSION };
}
