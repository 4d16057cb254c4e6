import { describe, expect, test } from 'vitest';
import { listFindings, ruleOnFinding } from '../../api/findings.ts';
import { boards, inspect, PHONE } from '../support/board.ts';
import { findChromium } from '../support/browser.ts';
import { story, until } from '../support/story.ts';

const program = findChromium();

const prices = (changed: Record<number, string> = {}) =>
  Array.from({ length: 40 }, (_, at) => `export const price${at + 1} = ${changed[at + 1] ?? at + 1};\n`).join('');
const FIRST = { 5: "'five'", 6: "'six'", 30: "'thirty'" };

describe.skipIf(!program)('reviewing on the board', () => {
  const boardOf = boards(program);

  test('comments go as one review, and then only what has changed since is shown', async () => {
    const s = await story({
      project: { autonomy: 'approve-merge' },
      files: { 'src/prices.ts': prices() },
      script: {
        implement: (play) =>
          play.write({ 'src/prices.ts': prices(FIRST), 'src/tax/rate.py': 'def rate():\n    return 0.2\n' }),
        fix: (play) => play.write({ 'src/prices.ts': prices({ ...FIRST, 6: '600' }) }),
        review: () => ({
          findings: [{ severity: 'minor', file: 'src/prices.ts', line: 30, text: 'A word as a price.' }],
        }),
      },
    });
    const key = await s.add('Change the prices');
    const first = await s.asks(key, 'merge');
    const { api, page, click, sees } = await boardOf(s);
    const approve = page.getByRole('button', { name: 'Approve merge' });
    const line = (name: string) => page.getByRole('button', { name: `Comment on ${name}`, exact: true }).first();

    await page.route('**/diff?*', (route) => route.abort());
    await page.goto(`${api.url}/?view=card&key=${key}`);
    await sees('The diff cannot be loaded, so it cannot be approved');
    expect(await approve.isDisabled()).toBe(true);
    await page.unroute('**/diff?*');
    await page.reload();

    await page.locator('.token.keyword').getByText('def').waitFor();
    await line('line 5').click();
    await line('line 6').click({ modifiers: ['Shift'] });
    await page.getByLabel('Your comment on lines 5-6').fill('Keep these *numbers*.');
    await inspect(page, 'comment');
    await click('Add to the review');
    await line('line 29').focus();
    await page.keyboard.press('ArrowDown');
    await page.keyboard.press('Enter');
    await page.getByLabel('Your comment on removed line 30').fill('Why did this go?');
    await page.keyboard.press('Control+Enter');
    await page.getByLabel('Viewed src/prices.ts').check();
    await page.getByLabel('Viewed src/tax/rate.py').check();
    await page.reload();
    await sees('2 of 2 viewed');
    await click('Finish the review');
    await inspect(page, 'review');
    await click('Send the review');

    await s.asks(key, 'merge', first);
    expect((await s.details(key)).guidance).toHaveLength(1);
    const told = s.agent.turns('fix')[0]?.prompt;
    expect(told).toContain('`src/prices.ts`, lines 5-6:');
    expect(told).toMatch(/@@ -4,6 \+4,6 @@\s+export const price4 = 4;\s+-export const price5 = 5;/);
    expect(told).toMatch(
      /\+export const price6 = 'six';.*Keep these \*numbers\*.*removed line 30:.*Why did this go\?/s,
    );

    await sees('1 of 2 viewed');
    await click('Since you last looked', 'link');
    await expect
      .poll(() => page.locator('.diff-code-insert, .diff-code-delete').allTextContents())
      .toEqual(["export const price6 = 'six';", 'export const price6 = 600;']);
    await inspect(page, 'since');

    const phone = await boardOf(s, { ...PHONE, colorScheme: 'dark' });
    await phone.page.goto(`${phone.api.url}/?view=card&key=${key}`);
    await phone.page.locator('.patched').first().scrollIntoViewIfNeeded();
    for (const name of ['line 6', 'line 4'])
      await phone.page.getByRole('button', { name: `Comment on ${name}`, exact: true }).tap();
    await phone.page.getByLabel('Your comment on lines 4-6').fill('From a phone.');
    await phone.sees('1 comment not sent yet');
    await inspect(phone.page, 'phone comment');

    // This tab hears nothing more, and the card is merged behind it.
    await page.route('**/api/changes*', (route) => route.abort());
    await click('Give feedback');
    const second = (await s.card(key)).ask ?? undefined;
    await s.approve(key);
    await s.merges(key, second);
    await page.getByLabel('What should change?').fill('Too late.');
    await click('Send feedback');
    await sees('has been merged since you saw it');
    expect(await s.client.cards()).toHaveLength(1);

    const [finding] = await listFindings(s.client);
    await ruleOnFinding(s.client, finding?.id ?? '', { kind: 'wont-fix', reason: 'It is meant.' });
    await page.unroute('**/api/changes*');
    await page.goto(`${api.url}/?view=card&key=${key}&tab=diff`);
    await page
      .locator('.remark')
      .getByText(/won't-fix.*It is meant/)
      .waitFor();
    await inspect(page, 'ruled');
  });

  test('a diff of 3,000 files is drawn a page at a time, and the tree and the filter reach any of them', async () => {
    const s = await story({ project: { autonomy: 'approve-merge' } });
    const key = await s.add('Many');
    await s.asks(key, 'merge');
    await until('the ask in the list', async () => (await s.client.cards())[0]?.ask);
    const files = Array.from({ length: 3000 }, (_, n) => {
      const path = `src/part${Math.floor(n / 100)}/file${n}.ts`;
      return `diff --git a/${path} b/${path}\nindex 1111111..2222222 100644\n--- a/${path}\n+++ b/${path}\n@@ -1 +1 @@\n-let old${n};\n+let new${n};\n`;
    });
    await s.client.artifacts.put((await s.details(key)).overview?.diff ?? '', files.join(''));
    const { api, page, click, sees } = await boardOf(s);
    await page.goto(`${api.url}/?view=card&key=${key}`);
    await sees('0 of 3000 viewed');
    await click('part29/');
    await click('file2999.ts');
    await expect.poll(async () => (await page.getByText('new2999').boundingBox())?.y).toBeLessThan(800);
    expect(await page.evaluate('document.querySelectorAll("*").length')).toBeLessThan(5000);
    if (process.env.SCREENSHOTS) await inspect(page, 'many files');
    await page.getByLabel('Filter files').fill('file1234');
    await sees('new1234');
    expect(await page.locator('.patched').count()).toBe(1);
  });
});
