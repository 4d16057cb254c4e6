import fc from 'fast-check';
import { expect, it } from 'vitest';
import { adfOf } from '../../adapters/trackers/jira/adf.ts';
import { markdownOf } from '../../adapters/trackers/jira/from-adf.ts';
import { checkAdf, doc, node, shown } from './fake-adf.ts';

const marked = (text: string, type: string, attrs?: Record<string, string>) => ({
  type: 'text',
  text,
  marks: [{ type, attrs }],
});

it.each([
  '## A heading\n\nSome **bold**, *slanted*, ~~struck~~ and `coded` words.\n\n---\n\n> Quoted',
  '````js\nif (a < b) {\n  print("```");\n}\n````',
  '- one\n  - inner\n- two\n\n3. three\n4. four',
  '- [x] done\n- [ ] to do',
  '| Name | Test |\n| - | - |\n| a \\| b | `npm test` |',
  'See [the plan](https://shop.example/plan?a=1&b=2) and https://shop.example/a_b.',
  'Return a Vec<T> from snake_case, not <div>.\n\n<adf>{"type":"mention"}</adf>',
  'Ask @ana about ![the sketch](https://shop.example/a.png)',
])('keeps %j on its way to Jira and back', (markdown) => {
  const document = adfOf(markdown);
  checkAdf(document);
  expect(markdownOf(document)).toBe(markdown);
});

it("reads what only Jira's editor can write", () => {
  const cell = (...content: Parameters<typeof doc>) => node('tableCell', ...content);
  const document = doc(
    node(
      'paragraph',
      { type: 'mention', attrs: { id: '5b10', text: '@Ana Lee' } },
      marked(' fix __init__ ', 'strong'),
      { type: 'status', attrs: { text: 'URGENT' } },
      ' by ',
      { type: 'date', attrs: { timestamp: '1767225600000' } },
      { type: 'hardBreak' },
      { type: 'inlineCard', attrs: { url: 'https://shop.example/plan' } },
      { type: 'emoji', attrs: { shortName: ':tada:' } },
    ),
    node('panel', node('paragraph', 'Careful')),
    { ...node('expand', node('paragraph', 'Hidden')), attrs: { title: 'More' } },
    node('mediaSingle', { type: 'media', attrs: { id: 'f00', alt: 'sketch.png' } }),
    node('table', node('tableRow', cell(node('paragraph', 'one'), node('codeBlock', 'a|b')), cell())),
    node('nextYearsNode', 'Still here'),
  );
  expect(markdownOf(document).split('\n\n')).toEqual([
    '@Ana Lee **fix __init__** URGENT by 2026-01-01\nhttps://shop.example/plan:tada:',
    '> Careful',
    'More',
    'Hidden',
    '[attachment: sketch.png]',
    '| one<br>```<br>a\\|b<br>``` | |\n| - | - |',
    'Still here',
  ]);
});

it('links to web addresses alone', () => {
  expect(adfOf('[here](docs/plan.md)').content).toEqual([node('paragraph', 'here (docs/plan.md)')]);
});

it('writes a valid document for any Markdown, and loses no word to its nesting', () => {
  const starts = ['', '- ', '  - ', '1. ', '> ', '# ', '- [ ] ', '  ', '    ', '| ', '<p>'];
  const ends = ['', 'word', '**`a` b**', '```', '---', '| - |', '![](x)', '<b>', '[a](b)'];
  const line = fc.tuple(fc.constantFrom(...starts), fc.constantFrom(...starts), fc.constantFrom(...ends));
  const markdown = fc.array(line.map((parts) => parts.join(''))).map((lines) => lines.join('\n'));
  fc.assert(
    fc.property(markdown, (text) => checkAdf(adfOf(text))),
    { numRuns: 500, seed: 1 },
  );
  expect(shown(adfOf('- # one\n  > two\n\n> | three |\n> | - |'))).toMatch(/one.*two.*three/s);
});
