import { expect, it } from 'vitest';
import { verify } from '../../domain/card/gate.ts';
import { CARD_RULES } from '../../domain/card/rules.ts';
import { currentChange } from '../../domain/card/state.ts';
import { update } from '../../domain/work-item/state.ts';
import { RULES, simulate } from './lives.ts';

it('two thousand cards and plans keep the promises, whatever befalls them', () => {
  const { failure, lives, merged, proved } = simulate(2000, 1);
  expect(failure?.text, failure?.story.join('\n')).toBeUndefined();
  expect([merged > lives / 2, proved > 50]).toEqual([true, true]);
});

it('it finds a rule that lets an approval pass to a later change, and tells that in a short story', () => {
  const fold: typeof verify.fold = (...given) => {
    const card = verify.fold(...given);
    const { approval } = card.merge;
    return update(card, { merge: { approval: approval && { ...approval, of: currentChange(card) ?? '' } } });
  };
  const card = { ...CARD_RULES, steps: { ...CARD_RULES.steps, verify: { ...verify, fold } } };
  const { failure } = simulate(2000, 1, { ...RULES, card });

  expect(failure?.text).toMatch(/^Approval binds. .* merges a change that nobody approved/);
  expect(failure?.disturbances).toBeLessThan(10);
});

it('it finds a rule that takes no notice of a merge once the card is cancelled', () => {
  const applyEvent: typeof CARD_RULES.applyEvent = (card, event, now) => {
    const isLate = card.outcome && event.kind === 'landing';
    return CARD_RULES.applyEvent(card, isLate ? { ...event, result: { kind: 'withdrawn' } } : event, now);
  };
  const { failure } = simulate(20_000, 1, { ...RULES, card: { ...CARD_RULES, applyEvent } });
  expect(failure?.text).toMatch(/^The repository is the witness/);
});
