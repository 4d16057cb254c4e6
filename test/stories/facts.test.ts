import { mkdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { receiptOf } from '../../api/records.ts';
import { checkConfig } from '../../config/load.ts';
import { wire } from '../../workers/projects.ts';
import { terminalOf } from '../overview/terminal.ts';
import { boards, inspect, PHONE } from '../support/board.ts';
import { findChromium } from '../support/browser.ts';
import { withControlProcess } from '../support/control-process.ts';
import { Story, story, until } from '../support/story.ts';

const program = await findChromium();

it('facts, dead ends and answers reach the next card across a kill, and a change ends a fact', async () => {
  let found = '';
  const deadEnds = [
    {
      text: 'The fee cannot be imported, since it reads the clock.',
      paths: ['src/fee.js'],
      check: 'grep -q Date src/fee.js',
    },
    { text: 'Anything may be changed.', paths: ['src/**'], check: 'true' },
  ];
  const s = new Story({
    files: { 'src/fee.js': 'Date.now();\n', 'src/tax.js': 'one\n' },
    project: { autonomy: 'approve-contract' },
    script: {
      draft: (play) =>
        play.contract({
          questions: [
            play.title === 'Show prices in the cart'
              ? 'Which currency are prices in?'
              : 'In which currency are the prices?',
          ],
        }),
      async implement(play) {
        if (play.title === 'Show prices in the cart') return { ...play.write({ 'src/cart.js': 'euro\n' }), deadEnds };
        found = await play.request.recall('cart prices');
        return play.write({ 'src/tax.js': 'two\n' });
      },
    },
  });
  const { killed } = await withControlProcess(s);
  const { jidoka } = terminalOf(s);
  const json = async (...args: string[]) => JSON.parse((await jidoka(...args, '--json')).stdout);
  const taxes = await json('remember', 'Taxes are rounded down.', '--paths', 'src/tax.js');
  const first = await s.add('Show prices in the cart');
  const question = await s.asks(first, 'question');
  await s.accepted(first, { kind: 'answer', text: 'Euro.' });
  await killed();
  const contract = await s.asks(first, 'contract', question);
  await s.approve(first);
  await s.merges(first, contract);

  await s.up(['host']);
  const second = await s.add('Show the prices in carts');
  const again = await s.asks(second, 'question');
  expect(again.text).toContain(`On ${first}, ana answered a question like this: Euro.`);
  await s.accepted(second, { kind: 'answer', text: 'Same.' });
  const next = await s.asks(second, 'contract', again);
  expect(next.text).toContain(`It may repeat ${first}, which is merged`);
  expect((await s.details(second)).guidance).toMatchObject([
    { question: 'In which currency are the prices?', text: 'Euro.' },
  ]);
  await s.approve(second);
  await s.merges(second, next);

  const [written, reviewed] = [s.agent.turns('implement')[1].prompt, s.agent.turns('review')[1].prompt];
  for (const text of [
    'Taxes are rounded down',
    'confirmed by the check `grep -q Date',
    'unconfirmed (about src/**): Anything',
  ])
    expect([written.includes(text), reviewed.includes(text)], text).toEqual([true, text.startsWith('Taxes')]);
  expect(found).toMatch(
    new RegExp(`Card ${first} \\(merged as \\w+\\): Show prices in the cart.*Files: src/cart.js`, 's'),
  );
  expect(JSON.stringify(await receiptOf(s.client, { key: second }))).toContain(taxes.id);

  const standing = await json('facts');
  expect(standing.map(({ text }) => text).sort()).toEqual(['Euro.', 'Euro.', deadEnds[0].text]);
  expect((await jidoka('forget', standing[0].id)).exitCode).toBe(0);
  expect(await jidoka('forget', standing[0].id)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('No fact'),
  });
});

describe.skipIf(!program)('on the board', () => {
  const boardOf = boards(program);

  it("a person adds a fact, confirms an agent's claim and forgets one", async () => {
    const deadEnds = [{ text: 'Mocks of <b>fetch</b> leak.', paths: ['test'] }];
    const s = await story({ script: { implement: (play) => ({ ...play.write({ 'src/a.txt': 'a\n' }), deadEnds }) } });
    await s.merges(await s.add('Greet'));
    const { page, click, sees } = await boardOf(s);
    await click('Reports', 'link');
    await sees('Mocks of <b>fetch</b> leak.');
    await page.setViewportSize(PHONE.viewport);
    await inspect(page, 'facts');
    await click('Confirm');
    await sees('confirmed by');
    await click('Forget');
    await sees('No facts yet.');
    await click('Add a fact');
    await page.getByLabel('Fact', { exact: true }).fill('We ship on Tuesdays.');
    await click('Remember');
    await until('the fact', async () => (await s.client.facts())[0]?.text === 'We ship on Tuesdays.');
  });

  it('a person picks the project of a fact, and loses the button with the right', async () => {
    const s = new Story();
    mkdirSync(`${s.dir}/posts`);
    const blog = { ...s.config().projects.shop, tracker: { kind: 'files', dir: 'posts' } } as const;
    s.options.config = { projects: { blog } };
    const { page, click } = await boardOf(await s.up());
    await click('Reports', 'link');
    await click('Add a fact');
    await page.getByLabel('Fact', { exact: true }).fill('Posts are in English.');
    await page.getByRole('dialog').getByRole('combobox').selectOption('blog');
    await click('Remember');
    expect(await until('the fact', async () => (await s.client.facts())[0]?.project)).toBe('blog');

    const readOnly = { access: { read: ['os:ana'], approve: ['os:ben'] } };
    s.options.project = readOnly;
    s.options.config = { projects: { blog: { ...blog, ...readOnly } } };
    s.client.configured = (await wire(checkConfig(s.config(), `${s.dir}/temporal.config.ts`, {}))).projects;
    await page.getByRole('button', { name: 'Add a fact' }).waitFor({ state: 'detached' });
    expect(await page.getByText('Posts are in English.').isVisible()).toBe(true);
  });
});
