import { join } from 'node:path';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { terminalOf } from '../overview/terminal.ts';
import { serve } from '../support/api.ts';
import { accessibilityFaults, findChromium, launch, openBoard } from '../support/browser.ts';
import { copyEnded } from '../support/ended-cards.ts';
import { BRIEF, BUILDERS, blueprint, planned } from '../support/plans.ts';
import { Story, story, until } from '../support/story.ts';

const program = findChromium();

describe.skipIf(!program)('running a factory from the board', () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launch(program ?? '');
  });
  afterAll(() => browser?.close());

  async function boardOf(s: Story) {
    const api = await serve(s);
    const { page, context, faults } = await openBoard(browser, await api.signInLink('ana'));
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    const click = (name: string | RegExp, role: 'button' | 'link' = 'button') =>
      page.getByRole(role, { name }).first().click();
    const sees = (text: string | RegExp) => page.getByText(text).first().waitFor();

    /** At both widths. `SCREENSHOTS` names a folder that gets the pictures. */
    async function inspect(name: string) {
      for (const width of [375, 1280]) {
        await page.setViewportSize({ width, height: 800 });
        const folder = process.env.SCREENSHOTS;
        if (folder) await page.screenshot({ path: join(folder, `${name}-${width}.png`), fullPage: true });
        expect(await page.evaluate('document.documentElement.scrollWidth <= innerWidth'), name).toBe(true);
      }
      expect.soft(await accessibilityFaults(page), name).toEqual([]);
    }
    return { api, page, click, sees, inspect };
  }

  test("edits a contract without losing a stale edit, raises the day's budget, and reverts", async () => {
    const s = await story({ project: { autonomy: 'approve-contract', budget: { dayUsd: 0.5 } } });
    const key = await s.add('Add a discount');
    const { api, page, click, sees, inspect } = await boardOf(s);
    await click('Edit contract');
    await page.getByLabel('Outcome').fill('qty*unit is charged.');
    await s.feedback(key, 'Think again.');
    await sees('You began from revision 1.');
    await click('Save as a new revision');
    await sees('so nothing was changed');
    await inspect('stale edit');
    await click('Keep my version');
    await click('Save as a new revision');
    await until('the edit', async () => (await s.card(key)).ask?.text.includes('Revision 3'));
    expect([(await s.details(key)).contract?.outcome, s.roles(key)]).toEqual([
      'qty*unit is charged.',
      ['draft', 'draft'],
    ]);

    const ask = await s.asks(key, 'contract');
    await s.approve(key);
    const park = await s.parks(key, 'budget', ask);
    // A page that opens on the earlier ask stays with that one.
    await until(
      'the park in the feed',
      async () => (await api.call('/api/changes')).body.cards[0]?.ask?.id === park.id,
    );
    await page.reload();
    await click("Raise today's budget");
    await page.getByLabel('New budget').fill('50');
    await click('Raise it');
    await s.merges(key, park);

    await click('Costs', 'link');
    await sees('of $50.00 left');
    await click(/: \$1\.25$/, 'link');
    await Promise.all([/^Costs on/, `shop/${key}`].map(sees));
    await inspect('one day');
    await click('Add a discount', 'link');
    await click('Revert');
    await click('File the revert');
    await page.getByRole('heading', { name: 'Revert: Add a discount' }).waitFor();
  });

  test('lists every open card and those that ended last, and the older ones when asked', async () => {
    const s = await story({ project: { autonomy: 'supervised' } });
    const [waiting, old] = [await s.add('Waiting'), await s.add('Old')];
    await s.asks(waiting, 'contract');
    await s.control(old, 'cancel');
    const { gateway } = s.client;
    await until('its end', async () => (await gateway.countRunning('shop')) === 1);
    const ended = await gateway.look({ project: 'shop', key: old });
    const copy = { ...ended, view: { ...ended.view, title: 'Copy' } };
    await Promise.all(Array.from({ length: 200 }, (_, n) => copyEnded(gateway, copy, `copy-${n}`)));
    await until(
      'the copies',
      async () => (await gateway.countRunning('shop')) === 1 && (await s.client.cards()).length === 202,
    );

    const { jidoka } = terminalOf(s);
    const { stdout } = await jidoka('status');
    expect([stdout.match(/Copy/g)?.length, stdout.includes(waiting), stdout.includes(old)]).toEqual([50, true, false]);
    expect(stdout).toContain('jidoka status --all');
    expect((await jidoka('status', '--all')).stdout).toContain(old);

    // The board also has whatever ended in the last minute.
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 120_000, shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    const { page, click, sees } = await boardOf(s);
    await click('Pipeline', 'link');
    await page.getByLabel('Filter cards').fill(old);
    await sees('No card passes the filters.');
    await click('Show older cards');
    await expect.poll(() => page.locator('.tile .title').allTextContents(), { timeout: 30_000 }).toEqual(['Old']);
  });

  test('files a plan, shows what runs and what waits, and tells the truth of a cancelled plan', async () => {
    const s = await story({
      config: { host: { gates: 1 } },
      gate: 'while [ -f src/menu.txt -o -f src/door.txt ]; do sleep 0.2; done',
      project: { routines: { tidy: { cron: '0 6 1 jan *', title: 'Tidy up' } } },
      script: {
        ...BUILDERS,
        plan: () => blueprint([planned('till'), planned('menu', ['till']), planned('door', ['till'])]),
      },
    });
    const { page, click, sees, inspect } = await boardOf(s);
    await click('File a card');
    await page.getByLabel('Title').fill('A shop');
    await page.getByLabel('What should be true').fill(BRIEF);
    await page.getByLabel('Kind').selectOption('plan');
    await click('File the plan');
    await click('Pipeline', 'link');
    await sees('Gates 1 of 1, 1 waiting');
    const hosts = page.getByRole('region', { name: 'Hosts' });
    await hosts.getByText('Waiting for a gate slot.').waitFor();
    expect(await hosts.getByText('Running the gate.').count()).toBe(1);
    await inspect('pipeline');

    await page.getByLabel('Filter cards').fill('shop/ plan');
    await expect.poll(() => page.locator('.tile .title').allTextContents()).toEqual(['A shop']);
    await page.locator('.tile').click();
    await sees('Take payment by card.');
    await click(/^Cancel (card|plan)/);
    await sees('stay merged');
    await click('Cancel the plan');
    await sees('Merged before that: till');
    await expect.poll(() => page.locator('.graph .badge').allTextContents()).toEqual(['Done', 'Dropped', 'Dropped']);
    await inspect('cancelled plan');
    await click('Costs', 'link');
    await sees('Plan with its cards');
    await inspect('costs');

    await click('Upkeep', 'link');
    await sees('0 6 1 jan * (UTC)');
    await click('Run now');
    await sees('tidy has been started.');
    await sees('Last run');
    await click('Pause');
    await Promise.all(['Paused by ana.', 'Last run'].map(sees));
    await inspect('routine');
    await click(/^tidy-up/, 'link');
    await sees('Its routine, tidy');
  });

  test('says what each card in the queue is doing, and that a host which was shut down has stopped', async () => {
    const s = await story({
      gate: 'while [ -f moved ]; do sleep 0.2; done',
      config: { host: { gates: 1 } },
      project: { autonomy: 'approve-merge' },
    });
    const keys = [await s.add('Add a discount'), await s.add('Show the total')];
    for (const key of keys) await s.asks(key, 'merge');
    s.repo.push({ moved: 'on\n' });
    for (const key of keys) await s.approve(key);
    const first = await boardOf(s);
    await first.click('Pipeline', 'link');
    await Promise.all(['#2 in queue', 'Gates 1 of 1, 1 waiting', 'Agents 0 of'].map(first.sees));
    await first.inspect('queue');

    await s.up(['control']);
    const { click, sees } = await boardOf(s);
    await click('Pipeline', 'link');
    await sees(/^Stopped /);
  });

  test('shows a release that goes on through a drain and a pause', async () => {
    const s = new Story();
    s.options.project = { release: [`while [ -d ${s.dir} ]; do sleep 0.2; done`], health: [`echo ${s.repo.tip()}`] };
    await s.up();
    const key = await s.add('Add a discount');
    const { click, sees } = await boardOf(s);
    await click('Pipeline', 'link');
    const host = await until('the release', async () => (await s.client.hosts()).find(({ releasing }) => releasing));
    await s.client.drain(host.id, true);
    await Promise.all([/^Releasing$/, /^Draining$/].map(sees));
    expect((await terminalOf(s).jidoka('pause')).stdout).toContain(`A release may have begun for ${key}.`);
  });
});
