import fc from 'fast-check';
import { expect, it } from 'vitest';
import { adfOf, documentOf, plainText } from '../../adapters/trackers/jira/adf.ts';
import { markdownOf } from '../../adapters/trackers/jira/from-adf.ts';
import { fromWiki } from '../../adapters/trackers/jira/from-wiki.ts';
import { wikiOf } from '../../adapters/trackers/jira/wiki.ts';
import { secretsOf, vendorsFor } from '../../cli/init/vendors.ts';
import { askingOn, GREETING, updateOn } from '../../testing/tracker.ts';
import { connected } from './connection.ts';
import { node } from './fake-adf.ts';
import { userKey } from './fake-data-center.ts';

const edition = 'data-center';

it.each([
  ['h2. Steps\r\n# One\r\n#* *Bold* and _slanted_\r\n# Two', '## Steps\n\n1. One\n   - **Bold** and *slanted*\n2. Two'],
  ['Run {code:bash}rm *.o *.a{code} first', 'Run\n\n```bash\nrm *.o *.a\n```\n\nfirst'],
  [
    '||Name||Use||\n|{{a\\|b}}|[docs|https://a.example/x_y_]|',
    '| Name | Use |\n| - | - |\n| `a\\|b` | [docs](https://a.example/x_y_) |',
  ],
  ['{quote}Ask [~ana]{quote}\n!shot.png|thumbnail!', '> Ask @ana\n\n[attachment: shot.png]'],
  [
    '__init__ in snake_case, a * b * c, --dry-run -v, C:\\dir, xs[0] {x}',
    '__init__ in snake_case, a * b * c, --dry-run -v, C:\\dir, xs[0] {x}',
  ],
])('reads the wiki markup %j', (markup, markdown) => {
  expect(markdownOf(fromWiki(markup))).toBe(markdown);
});

it.each([
  [
    '### Plan\n\n- **Do** `a_b *`\n  1. [it](https://a.example)',
    'h3. Plan\n\n* *Do* {{a_b \\*}}\n*# [it|https://a.example]',
  ],
  ['Hi [~admin] {html} !x.png! (x)', 'Hi \\[\\~admin\\] \\{html\\} \\!x.png! \\(x)'],
  ['```\n{noformat}[~admin]\n```', '{{\\{noformat\\}\\[\\~admin\\]}}'],
])('writes %j in wiki markup', (markdown, markup) => {
  expect(wikiOf(adfOf(markdown))).toBe(markup);
});

it('reads back any text that it wrote, letter for letter', () => {
  const piece = fc.constantFrom(
    ...'*_-+^~{}[]|!?#&;:()\\ a',
    'h1. ',
    '{code}',
    '[~a]',
    '&amp;',
    '&#92;',
    'x.png',
    '----',
  );
  const text = fc.array(piece, { minLength: 1 }).map((pieces) => pieces.join('').trim() || 'a');
  const readBack = (words: string) => plainText(fromWiki(wikiOf(documentOf([node('paragraph', words)]))));
  fc.assert(
    fc.property(text, (words) => readBack(words) === words),
    { numRuns: 2000 },
  );
});

it('lists every page, and gives links and files below the path of the site', async () => {
  const { fake, tracker } = await connected({ edition });
  const attachment = [{ id: '7', filename: 'a b.txt', author: fake.users.ana, content: 'Bytes' }];
  const [key, gone] = Array.from({ length: 90 }, () => fake.file({ summary: 'Greet', attachment }));
  fake.link(gone, key);
  fake.delete(gone);
  const cards = await tracker.list();
  expect(cards).toHaveLength(89);
  expect(cards[0]).toMatchObject({ url: `${fake.options.url}/browse/${key}`, blockedBy: [{ state: 'unknown' }] });
  expect(String((await tracker.download?.(cards[0].uploads?.[0] ?? '', key))?.bytes)).toBe('Bytes');

  fake.requests.length = 0;
  await tracker.list();
  expect(fake.requests).toEqual(Array(4).fill('POST search'));
});

it("knows people by their user keys, so that a name which starts like an approver's counts for nothing", async () => {
  const { fake, tracker, listen } = await connected({ edition });
  const { ana, outsider } = fake.users;
  outsider.displayName = 'an';
  const key = fake.file({ summary: 'Greet' });
  const poll = await listen();
  await tracker.ensureReport(askingOn(key, 'c1', 'Approve?'));
  fake.comment(key, '/jidoka approve', outsider);
  fake.comment(key, '[~factory] {{/jidoka approve}}', ana);
  expect(await poll()).toMatchObject([
    { allowed: false },
    { allowed: true, askId: 'c1', intent: { kind: 'approve' }, account: `jira:${userKey(ana)}` },
  ]);
});

it('files a card once while the index lags, and edits no comment that is up to date', async () => {
  const { fake, tracker, connect } = await connected({ edition });
  fake.lag();
  for (let others = 0; others < 8; others++) fake.file({ summary: 'Other', labels: [] });
  const { key } = await tracker.ensureCard({ id: 'one', ...GREETING });
  expect((await connect().ensureCard({ id: 'one', ...GREETING })).key).toBe(key);

  const update = updateOn(key, { status: 'Running `a_b` on C:\\dir [1].\n\n```js\nx\n```\n' });
  for (const _ of ['once', 'again']) await tracker.ensureReport(update);
  expect(fake.notifications).not.toContain('comment edited');
});

it('passes doctor with a token alone, which names the key of an approver who is given by name', async () => {
  const { fake, connect } = await connected({ edition });
  const env = { JIRA_API_TOKEN: fake.env.JIRA_API_TOKEN };
  const problems = async (options: object, given = env) =>
    (await connect(options, given).diagnose?.())?.filter(({ level }) => level !== 'ok');
  expect(await problems({ jql: 'status = Ready' })).toEqual([]);
  expect(await problems({ approvers: [userKey(fake.users.ben), 'ana'] })).toMatchObject([
    { fix: expect.stringContaining(userKey(fake.users.ana)) },
  ]);
  expect(await problems({ jql: 'colour = red' })).toMatchObject([
    { text: expect.stringContaining("'colour' does not exist") },
  ]);
  expect(await problems({}, { JIRA_API_TOKEN: 'old' })).toMatchObject([
    { fix: expect.stringContaining('Personal access tokens expire') },
  ]);
});

it.each([
  ['https://acme.example/jira/browse/SHOP-12', { url: 'https://acme.example/jira', edition }, ['JIRA_API_TOKEN']],
  ['https://jira.acme.example/projects/SHOP/issues', { url: 'https://jira.acme.example', edition }, ['JIRA_API_TOKEN']],
  [
    'https://go.acme.example/jira/software/c/projects/SHOP',
    { url: 'https://go.acme.example' },
    ['JIRA_EMAIL', 'JIRA_API_TOKEN'],
  ],
])('init tells the edition from %s', (address, keys, secrets) => {
  const vendors = vendorsFor({ tracker: `jira:${address}` }, '/shop');
  expect(vendors.tracker).toEqual({ kind: 'jira', project: 'SHOP', ...keys });
  expect(secretsOf(vendors)).toEqual(secrets);
});
