import fc from 'fast-check';
import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { readContract } from '../../domain/card/contract-file.ts';

const CLEAN = `outcome: No TODO is left
acceptance:
  - text: None is in a.txt
    check: ! grep -q TODO a.txt
    keepsPassing: true
scope:
  in:
    - *.txt
`;
const DRAFT = {
  outcome: 'No TODO is left',
  acceptance: [{ text: 'None is in a.txt', check: '! grep -q TODO a.txt', keepsPassing: true }],
  scope: { in: ['*.txt'], out: [] },
  questions: [],
};

it.each([
  ['as it is typed', CLEAN],
  ['with CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['with tabs', CLEAN.replace(/^( {2})+/gm, (indent) => '\t'.repeat(indent.length / 2))],
  ['with keys in another case', CLEAN.replace('outcome', 'Outcome').replace('keepsPassing', 'keeps_passing')],
  ['as JSON', JSON.stringify({ ...DRAFT }, null, '\t')],
])('a contract keeps its `!` and its `*` %s', (_, text) => expect(readContract(text).data).toEqual(DRAFT));

it.each([
  [CLEAN.replace('is left', 'from #12 is left'), /drops everything after ` #` at line 1/],
  [CLEAN.replace('text: None is in a.txt', 'check: ! true').replace(/ {4}check.*/, '    text: None'), /drops the `!`/],
])('a contract that YAML would misread is refused: %#', (text, cause) =>
  expect(() => readContract(text)).toThrow(cause),
);

it('a contract that `--edit` has written reads back as it was', () => {
  const word = fc.constantFrom(
    ...['a', ' ', '\n', ': ', '- ', '! ', ' #', '*', '|', '"', "'", '[', ']', '{', '007', 'null', '\t'],
  );
  const text = fc.array(word, { maxLength: 8 }).map((words) => `${words.join('')}z`.trim());
  const readsBack = (one: string, other: string) => {
    const draft = { ...DRAFT, outcome: one, acceptance: [{ text: other, check: one }], assumptions: [other] };
    expect(readContract(stringify(draft, { lineWidth: 0 })).data).toEqual(draft);
  };
  fc.assert(fc.property(text, text, readsBack), { seed: 1, numRuns: 1000 });
});
