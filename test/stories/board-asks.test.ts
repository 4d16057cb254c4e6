import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { boards, inspect, PHONE } from '../support/board.ts';
import { findChromium } from '../support/browser.ts';
import { story, until } from '../support/story.ts';

const program = findChromium();
const WORDS = 'Set qty*unit*rate in pkg/__init__.py for src/**/*.ts, as ^\\d+\\.\\d+$ has &amp; ~~it~~';

describe.skipIf(!program)('asks on the board', () => {
  const boardOf = boards(program);

  test('ten are decided on a phone, and ten with the keyboard alone', { timeout: 240_000 }, async () => {
    const s = await story({
      project: { autonomy: 'supervised' },
      script: {
        draft: (play) => play.contract({ outcome: WORDS }),
        implement(play) {
          if (play.nth > 1) return play.hang();
          if (/[01]$/.test(play.title)) return play.write({ [play.ownFile]: 'Done.\n' });
          return { status: 'needs_input', question: 'Which currency?' };
        },
      },
    });
    const keys = await Promise.all(Array.from({ length: 10 }, (_, n) => s.add(`Card ${n}`)));
    const contracts = await Promise.all(keys.map((key) => s.asks(key, 'contract')));
    const approved = async () =>
      (await Promise.all(keys.map(s.details))).filter((card) => card.contractApproval).length;

    const phone = await boardOf(s, PHONE);
    await phone.page.clock.install();
    await phone.sees('10 asks');
    await inspect(phone.page, 'phone asks');
    const cut = "[...document.querySelectorAll('.top nav a')].some((a) => a.scrollWidth > a.clientWidth)";
    expect(await phone.page.evaluate(cut), 'the count overlaps a tab').toBe(false);
    await phone.page.locator('.asks li a').first().tap();
    expect(await phone.page.locator('.ask .prose p').first().textContent()).toBe(WORDS);
    await phone.click('Next ask', 'link');
    await phone.sees('2 of 10');
    await phone.click('Previous', 'link');
    await phone.sees('1 of 10');
    const approve = phone.page.getByRole('button', { name: 'Approve contract' });
    for (let nth = 1; nth <= 10; nth++) {
      const title = (await phone.page.locator('.pane h2').textContent()) ?? '';
      // On a busy machine, the pause after a reply could otherwise end before the second click.
      if (nth === 1) await phone.page.clock.pauseAt(Number(await phone.page.evaluate('Date.now()')) + 10_000);
      // The browser counts taps by the real clock. With the pause skipped, a later one could be half of a double tap.
      await (nth === 1 ? approve.tap() : approve.click());
      await expect
        .poll(() => phone.page.locator('.pane').allTextContents())
        .not.toContainEqual(expect.stringContaining(title));
      if (nth === 1) {
        await phone.page.clock.fastForward(650);
        await approve.dispatchEvent('click');
        await phone.page.clock.resume();
        const [notice, button] = [await phone.page.locator('.notice').boundingBox(), await approve.boundingBox()];
        expect((notice?.y ?? Number.NaN) + (notice?.height ?? 0)).toBeLessThan(button?.y ?? 0);
        await inspect(phone.page, 'phone next ask');
        expect(await approved(), 'the second click approved nothing').toBe(1);
      }
      await phone.page.clock.fastForward(2000);
    }
    expect(await approved()).toBe(10);
    await phone.page.close();

    await Promise.all(keys.map((key, at) => s.settled(key, contracts[at])));
    const { page, sees } = await boardOf(s);
    await sees('10 asks');
    await page.keyboard.press('?');
    await sees('The next ask, and the one before');
    await inspect(page, 'shortcuts');
    await page.keyboard.press('Escape');
    for (let nth = 1; nth <= 10; nth++) {
      const title = (await page.locator('.pane h2').textContent()) ?? '';
      await page.locator('.ask .buttons').first().waitFor();
      await page.keyboard.press('a');
      if (/[01]$/.test(title)) await page.keyboard.press('Enter');
      else {
        await page.keyboard.type('Yen');
        await page.keyboard.press('Control+Enter');
      }
      await page.getByRole('heading', { name: title }).waitFor({ state: 'hidden' });
    }
    const cards = await Promise.all(keys.map(s.details));
    expect(cards.map((card) => card.mergeApproval?.by.name ?? card.guidance[0]?.text)).toEqual([
      'ana',
      'ana',
      ...Array(8).fill('Yen'),
    ]);
  });

  test('a park shows its cause, a draft stays with its question, and a lost filing loses nothing', async () => {
    const passes = 'for n in $(seq 900); do echo "ok $n - passes"; done';
    const s = await story({
      project: { gate: [`if test -f src/red; then echo 'not ok 1 - adds' tax; ${passes}; exit 1; fi`] },
      script: {
        draft: (play) =>
          play.contract({ questions: ['Red', 'Wide'].includes(play.title) ? [] : [`Question ${play.nth}?`] }),
        implement: (play) =>
          play.write(play.title === 'Red' ? { 'src/red': '1' } : { 'outside.txt': 'beyond the scope\n' }),
      },
    });
    const [red, wide] = await Promise.all([s.add('Red'), s.add('Wide')]);
    const { api, page, click, sees } = await boardOf(s);

    await page.route('**/api/cards', (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await page.keyboard.press('n');
    await page.getByLabel('Title').fill('Ask me');
    await click('File the card');
    await sees('The server does not answer');
    await page.reload();
    await click('File a card');
    await page.getByLabel('What should be true').fill('In yen.');
    await click('File the card');
    await click('Send the edits as feedback');
    await sees('Sent your edits to ask-me');
    const titles = async () => (await s.client.cards()).map(({ title }) => title).sort();
    await expect.poll(titles).toEqual(['Ask me', 'Red', 'Wide']);
    const filed = (await s.client.cards()).find(({ title }) => title === 'Ask me')?.key ?? '';
    expect((await s.details(filed)).guidance[0]?.text).toContain('In yen.');

    // A page that opens on the first question stays with that one.
    await until('the second question in the feed', async () =>
      (await api.call('/api/changes')).body.cards.some(({ ask }) => ask?.text === 'Question 2?'),
    );
    await page.goto(`${api.url}/?view=card&key=${filed}`);
    await sees('Question 2?');
    await page.getByLabel('Your answer').fill('For the second.');
    await s.answer(filed, 'From elsewhere.');
    await click('Go on to the new ask');
    await sees('Question 3?');
    expect(await page.getByLabel('Your answer').inputValue()).toBe('');
    await click('Pause');
    await page.locator('.card-heading').getByText('Paused', { exact: true }).waitFor();

    /** A page chooses its tab as it opens, and the board's list follows the card a moment later. */
    async function openParked(key: string) {
      await page.goto(`${api.url}/?view=card&key=${key}`);
      await page.locator('.ask .buttons').first().waitFor();
      await page.reload();
    }
    await s.parks(wide, 'out_of_scope');
    await openParked(wide);
    await page.locator('.diff-code').getByText('beyond the scope').waitFor();
    await inspect(page, 'out of scope');

    expect((await s.parks(red, 'gate_red')).text).toContain('not ok 1 - adds tax');
    await openParked(red);
    await page.locator('.tabbed .prose').getByText('not ok 1 - adds tax').waitFor();
    await inspect(page, 'red gate');
  });

  test('each person sees only the buttons that they may use, and an attachment is never a page', async () => {
    const s = await story({
      config: { people: { ana: ['os:ana'], ben: ['os:ben'], cy: ['os:cy'] } },
      project: { autonomy: 'supervised', access: { read: ['cy'], approve: ['ana', 'ben'], selfApproval: false } },
    });
    const ben = s.client.as({ name: 'ben', account: 'ben', via: 'api' });
    const html = await ben.attach({ name: 'page.png', bytes: Buffer.from('<html><script>alert(1)</script>') });
    const png = await ben.attach({ name: 'shot.html', bytes: readFileSync('docs/board.png') });
    const { key } = await ben.add({ title: 'Look', body: `${html.line}\n\n${png.line}` });
    await s.asks(key, 'contract');

    async function tabOf(name: string) {
      const tab = await boardOf(s, {}, name);
      await tab.click('Open the card', 'link');
      await tab.sees('Attached:');
      const buttons = await tab.page.locator('main button, .top .file').allTextContents();
      return { ...tab, buttons };
    }
    expect((await tabOf('ana')).buttons).toContain('Approve contract');
    const own = await tabOf('ben');
    await own.sees('someone else has to approve it');
    expect(own.buttons).toContain('Give feedback');
    expect(own.buttons).not.toContain('Approve contract');
    const { page, buttons, click, api } = await tabOf('cy');
    expect(buttons).toEqual([]);

    const [download] = await Promise.all([page.waitForEvent('download'), click(html.id, 'link')]);
    expect(download.suggestedFilename()).toBe('page.png');
    const served = async ({ id }: { id: string }) =>
      (await page.request.get(`${api.url}/api/attachments/${id}`)).headers();
    expect(await served(html)).toMatchObject({
      'content-type': 'application/octet-stream',
      'x-content-type-options': 'nosniff',
    });
    expect(await served(png)).toMatchObject({ 'content-type': 'image/png' });
    expect((await fetch(`${api.url}/api/attachments/${png.id}`)).status).toBe(401);
    expect((await api.call(`/api/attachments/${png.id}?project=shop`)).status).toBe(403);

    for (const view of ['Needs you', 'Pipeline', 'Upkeep']) {
      await click(view, 'link');
      await page.getByRole('heading', { level: 1, name: view }).waitFor();
      await page.getByText('Loading…').waitFor({ state: 'detached' });
      expect(await page.locator('main button').allTextContents(), view).toEqual([]);
    }
  });
});
