import { describe, expect, test } from 'vitest';
import { boards, inspect } from '../support/board.ts';
import { findChromium } from '../support/browser.ts';
import { BUILDERS, blueprint, filePlan, planned, requirement } from '../support/plans.ts';
import { story, until } from '../support/story.ts';

const program = findChromium();
const HOSTILE =
  '<img src="http://127.0.0.1:9/x.png" onerror="alert(1)"> ![x](http://127.0.0.1:9/y.png) <script>alert(2)</script>';

describe.skipIf(!program)('the board', () => {
  const boardOf = boards(program);

  test('takes a card from its filing to its merge, and every view is accessible', async () => {
    const s = await story({
      project: {
        autonomy: 'supervised',
        gate: ['node --test'],
        routines: { dependencies: { cron: '0 6 1 jan *', title: 'Update the dependencies' } },
      },
      files: {
        'src/cart.js':
          'export function total(items) {\n  return items.reduce((sum, item) => sum + item.cents, 0);\n}\n',
      },
      script: {
        implement: (play) =>
          play.nth === 1
            ? { status: 'needs_input', question: 'Does the code have to be in capitals?' }
            : play.write({
                'src/cart.js':
                  "export function total(items, code) {\n  const cents = items.reduce((sum, item) => sum + item.cents, 0);\n  return code === 'WELCOME10' ? Math.round(cents * 0.9) : cents;\n}\n",
              }),
        review: () => ({
          findings: [{ severity: 'minor', file: 'src/cart.js', line: 3, text: 'The rate could have a name.' }],
        }),
      },
    });
    const { page, click, sees } = await boardOf(s);
    for (const [view, text] of [
      ['Costs', 'nothing was spent'],
      ['Pipeline', 'No cards yet'],
      ['Needs you', 'No cards yet'],
    ] as const) {
      await click(view, 'link');
      await sees(text);
      await inspect(page, `empty ${view}`);
    }

    await page.keyboard.press('n');
    await page.getByLabel('Title').fill('Add a discount code');
    await click('File the card');
    await click('Approve contract');
    await page.getByLabel('Your answer').fill('Yes.');
    await click('Send answer');
    const key = await s.firstKey();
    for (const title of ['Show the total in the cart', 'Remember the last address'])
      await s.asks(await s.add(title), 'contract');
    await until('the merge ask', async () => (await s.card(key)).ask?.kind === 'merge');
    // A card's page chooses its tab as it opens, so the board has to have that ask by then.
    await Promise.all(['Remember the last address', '3 asks'].map(sees));
    await inspect(page, 'needs you');

    await click('Pipeline', 'link');
    await inspect(page, 'pipeline');
    await click('Add a discount code', 'link');
    await page.locator('.remark').getByText('The rate could have a name.').waitFor();
    await inspect(page, 'diff');
    await click('Take over');
    await sees(/git switch jidoka\/.*-take/);
    await inspect(page, 'taken over');
    await click('Resume');
    await click('Go on to the new ask');
    await click('Approve merge');
    await until('the merge', async () => (await s.card(key)).stage === 'done');
    expect((await s.details(key)).mergeApproval?.by.name).toBe('ana');

    const views = {
      Contract: 'The change is there.',
      Gate: 'Green',
      Steps: 'Merged as',
      Receipt: '--verify',
      Costs: 'Per merged card',
      Upkeep: '1 of 1',
    };
    for (const [view, text] of Object.entries(views)) {
      await page.getByRole('link', { name: view, exact: true }).click();
      await sees(text);
      await inspect(page, view);
    }
    await click('Pause');
    await sees('Paused by ana.');
    await page.reload();
    await sees('Paused by ana.');
  });

  test("shows a plan's graph, evidence and decisions, in the dark and at phone width", async () => {
    const cards = [
      planned('till'),
      planned('menu', ['till']),
      planned('cards', ['till']),
      planned('door', ['menu', 'cards']),
    ];
    const s = await story({
      script: {
        ...BUILDERS,
        plan: ({ nth }) => ({
          ...blueprint(cards, [requirement('test -f src/door.txt')]),
          questions: nth === 1 ? ['Which currency?'] : [],
        }),
      },
    });
    const key = await filePlan(s);
    const ask = await s.asks(key, 'question');
    await s.answer(key, 'Yen.');
    const { page, click, sees } = await boardOf(s, { colorScheme: 'dark' });
    await s.merges(key, ask);
    await click('Pipeline', 'link');
    await click('A shop', 'link');
    await Promise.all(['It exited with code 0.', 'Yen.', 'of $500.00 spent'].map(sees));
    const left = async (name: string) => (await page.getByRole('link', { name, exact: true }).boundingBox())?.x ?? 0;
    expect([(await left('till')) < (await left('menu')), (await left('cards')) < (await left('door'))]).toEqual([
      true,
      true,
    ]);
    await inspect(page, 'plan');
    await page.setViewportSize({ width: 375, height: 740 });
    await inspect(page, 'phone plan');
    for (const view of ['Needs you', 'Pipeline', 'Costs', 'Upkeep']) {
      await click(view, 'link');
      await page.getByText('Loading…').waitFor({ state: 'detached' });
      await inspect(page, `phone ${view}`);
    }
  });

  test('shows a half-typed answer when someone else has answered', async () => {
    const s = await story({
      project: { autonomy: 'supervised' },
      script: { draft: (play) => play.contract({ questions: play.nth === 1 ? ['Which currency?'] : [] }) },
    });
    const key = await s.add('Prices');
    await s.asks(key, 'question');
    const { page, click } = await boardOf(s);
    await click('Open the card', 'link');
    await page.getByLabel('Your answer').fill('Euros, and');
    await s.answer(key, 'Yen.');
    expect(await page.getByLabel('Your answer, which was not sent').inputValue()).toBe('Euros, and');
  });

  test('keeps text as text, shows what changed under a stale ask, and says when the server is lost', async () => {
    const s = await story({
      project: { autonomy: 'supervised' },
      script: { draft: (play) => play.contract({ outcome: `${HOSTILE} in ${play.nth === 1 ? 'red' : 'green'}` }) },
    });
    const key = await s.add(HOSTILE, HOSTILE);
    const first = await s.asks(key, 'contract');
    const { api, page, sees } = await boardOf(s);
    await sees('Approve contract');
    expect(await page.locator('main img[onerror], main script').count()).toBe(0);

    await s.feedback(key, 'Make it green.');
    await sees('The card asks something else');
    expect(await page.locator('ins').allTextContents()).toContain('green');
    expect(await page.getByRole('button', { name: 'Approve contract' }).count()).toBe(0);
    expect((await api.call(`/api/cards/${key}/replies`, { kind: 'approve', askId: first.id })).status).toBe(409);
    await inspect(page, 'stale');

    await api.stop();
    await sees('The server is lost.');
  });

  test('draws only a part of a diff of 20,000 lines, and loads only a part of a log of 50 MB', async () => {
    const lines = Array.from({ length: 20_000 }, (_, n) => `line ${n}\n`).join('');
    const s = await story({
      project: { autonomy: 'approve-merge' },
      script: { implement: (play) => play.write({ 'src/big.txt': lines }) },
    });
    const key = await s.add('Big');
    await s.asks(key, 'merge');
    await until('the ask in the list', async () => (await s.client.cards())[0]?.ask);
    await s.client.artifacts.put(
      (await s.details(key)).gate?.log ?? '',
      `${'noise and more noise\n'.repeat(2_500_000)}the last line\n`,
    );
    const { api, page, click, sees } = await boardOf(s);
    await page.goto(`${api.url}/?view=card&key=${key}`);
    await sees('line 0');
    expect(await page.locator('.diff-line').count()).toBeLessThan(3000);
    await click('Gate', 'link');
    await sees('the last line');
    expect((await page.locator('main').textContent())?.length).toBeLessThan(1_000_000);
  });
});
