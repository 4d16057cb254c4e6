import { expect, it } from 'vitest';
import { readUntil } from '../../domain/overview/since.ts';
import { chooseFacts, earlierAnswers, FACTS_ROOM, factLine } from '../../domain/recall/choice.ts';
import { changeThatEnds, checkWanted, newFact } from '../../domain/recall/facts.ts';
import { Past } from '../../domain/recall/past.ts';
import { bullets } from '../../domain/text/markdown.ts';

const card = { key: 'old', runId: 'old' };
const fact = (text: string, more = {}) =>
  newFact({ project: 'shop', text, source: 'person', by: 'ana', at: 1000, ...more });
const subject = { runId: 'new', text: 'Round the cart totals', scope: ['src/cart/**'], judges: false };

it('a turn gets the facts that matter to its card, and a judge no claim', () => {
  const facts = [
    fact('everywhere'),
    fact('in the scope', { paths: ['./src/cart/total.ts'] }),
    fact('above the scope', { paths: ['src/**/*.ts'] }),
    fact('beside the scope', { paths: ['src/cartoons'] }),
    fact('Cart totals are cents', { paths: ['docs'] }),
    fact('a claim', { source: 'agent', card, paths: ['src/cart'] }),
    fact('its own', { source: 'agent', card: { key: 'new', runId: 'new' }, paths: ['src/cart'] }),
    fact('Blue', { source: 'answer', card, question: 'Which colour?', paths: ['src/**'] }),
    fact('Half up', { source: 'answer', card, question: 'How do we round?', paths: ['src/**'] }),
  ];
  const chosen = (more = {}) =>
    chooseFacts(facts, { ...subject, ...more })
      .map(({ text }) => text)
      .sort();
  const judged = ['Cart totals are cents', 'Half up', 'above the scope', 'everywhere', 'in the scope'];
  expect([chosen({ judges: true }), chosen()]).toEqual([judged, [...judged, 'a claim'].sort()]);
  expect(factLine(facts[5])).toContain('An agent claims on old, unconfirmed');
});

it('any number of facts fits in the same room, the weightiest first', () => {
  const many = Array.from({ length: 1000 }, (_, n) => fact(`Rule ${n} ${'x'.repeat(n % 400)}`));
  const chosen = chooseFacts([...many, fact('Round cart totals down')], subject);
  expect([chosen[0].text, bullets(chosen.map(factLine)).length <= FACTS_ROOM]).toEqual([
    'Round cart totals down',
    true,
  ]);
});

it('a path with backslashes is refused, since no change would ever end its fact', () => {
  expect(() => checkWanted('It is slow.', ['src\\a.txt'])).toThrow('with / between');
});

it('a later change to its paths ends a fact, unless it has a date or the change is its own card', () => {
  const ends = (more: object, change = {}) =>
    Boolean(
      changeThatEnds(fact('x', { paths: ['src/cart'], ...more }), [
        { commit: 'a', at: 2000, runId: 'old', paths: ['src/cart/a.ts'], ...change },
      ]),
    );
  expect([
    ends({}),
    ends({}, { at: 999 }),
    ends({}, { paths: ['src/carts'] }),
    ends({ until: 9999 }),
    ends({ card }),
  ]).toEqual([true, false, false, false, false]);
  expect([fact('x').until, readUntil('1d', 0)]).toEqual([1000 + 180 * 86_400_000, 86_400_000]);
  expect(() => readUntil('2020-01-01', Date.now())).toThrow('in the past');
});

it.each([
  ['Which currency should prices be shown in?', 'In which currency do we show prices?', true],
  ['- Which colour?\n- Which currency are prices in?', 'Which currency are the prices in?', true],
  ['Which currency are prices in?', 'Which language are the mails in?', false],
  ['价格使用哪种货币？', '价格应该使用哪种货币', true],
])('"%s" is the same question as "%s": %s', (question, asked, same) => {
  expect(earlierAnswers([fact('Euro', { source: 'answer', card, question })], 'new', [asked])).toHaveLength(
    same ? 1 : 0,
  );
});

it('a card repeats an open or merged one that says the same, and the index follows changes', () => {
  const entry = (key: string, title: string, state = 'open') => ({
    id: key,
    key,
    title,
    text: '',
    shown: `${title} ${state}`,
    card: { state, body: '' },
  });
  const past = new Past();
  const repeats = (...entries: object[]) => {
    Array.from(past.become(entries as never));
    return past.repeatsOf({ key: 'new', title: 'Fix rounding of cart totals', body: '' }).map(({ key }) => key);
  };
  expect(
    repeats(
      entry('a', 'Fix the cart total rounding'),
      entry('b', 'Fix rounding of taxes'),
      entry('new', 'Fix rounding of cart totals'),
    ),
  ).toEqual(['a']);
  expect(repeats(entry('a', 'Fix the cart total rounding', 'dropped'))).toEqual([]);
  expect(past.search('taxes', 'new')).toContain('Nothing');
});
