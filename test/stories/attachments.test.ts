import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { step } from '../../adapters/agents/scripted-model/script.ts';
import { withAttached } from '../../cli/attach.ts';
import { checkConfig } from '../../config/load.ts';
import { sandboxStatus } from '../../workers/host-project.ts';
import { CLEAN, KEY, scripted } from '../agents/turn.ts';
import { need } from '../sandbox/site.ts';
import { serve } from '../support/api.ts';
import { findChromium, launch, openBoard } from '../support/browser.ts';
import { writeFiles } from '../support/repository.ts';
import { Story, story, until } from '../support/story.ts';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==';
const OTHER_PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const times = (text: string, part: string) => text.split(part).length - 1;

it.for(['claude-code', 'codex'] as const)(
  "%s is shown a card's image in each role, reads its file, and gets an image that comes during its turn",
  async (kind, context) => {
    const contract = { outcome: 'It fits.', acceptance: [], scope: { in: ['src/**'], out: [] }, questions: [] };
    const log = '"$PWD".attachments/*/crash.log';
    const turns = {
      draft: [[step.output(contract)]],
      readiness: [[step.output({ ready: true })]],
      implement: [
        [step.bash(`mkdir -p src; echo changed >> ${log}; cat ${log} > src/a.txt`), step.hang()],
        [step.output({ status: 'done', summary: 'Done.', files: ['src/a.txt'] })],
      ],
      review: [[step.output(CLEAN)]],
    };
    const model = await scripted(({ role, nth }) => turns[role][nth - 1]);
    const sent = (role: string) => model.requests.filter((request) => request.role === role).map(({ raw }) => raw);
    const s = new Story({ env: { ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: KEY } });
    s.options.project = { sandbox: undefined, agent: { kind, baseUrl: model.url + (kind === 'codex' ? '/v1' : '') } };
    const config = checkConfig(s.config(), join(s.dir, 'temporal.config.ts'), { PATH: process.env.PATH });
    need(context, await sandboxStatus(config, config.projects.shop));
    await s.up();
    writeFileSync(join(s.dir, 'cards/shot.png'), Buffer.from(PNG, 'base64'));
    writeFiles(s.dir, {
      'cards/crash.log': 'It crashed.\n',
      'cards/fit.md': '# Fit\n\n![](shot.png) [log](crash.log)\n',
    });

    await until('the implementer', () => sent('implement').length === 2);
    const { line } = await s.client.attach({ name: 'design', bytes: Buffer.from(OTHER_PNG, 'base64') });
    await s.feedback('fit', `Like this.\n\n${line}`);
    await s.merges('fit');

    const images = (request: string) => [times(request, PNG), times(request, OTHER_PNG)];
    const last = (role: string) => sent(role).at(-1);
    expect(['draft', 'implement', 'review'].map(last).map(images)).toEqual([
      [1, 0],
      [1, 1],
      [1, 1],
    ]);
    expect(s.repo.landed('src/a.txt').trim()).toBe('It crashed.');
  },
);

it('files come from the command and the board, and one that is unfit is named and loses nothing', async () => {
  const seen: Record<string, string>[] = [];
  const s = await story({
    project: { autonomy: 'supervised' },
    files: { 'src/cart.js': '' },
    script: {
      draft(play) {
        seen.push(
          Object.fromEntries(play.request.attachments.map(({ name, path }) => [name, readFileSync(path, 'utf8')])),
        );
        return play.contract({ outcome: `Draft ${play.nth}.` });
      },
    },
  });
  writeFiles(s.dir, { 'a.log': 'first', huge: '', secret: 'no' });
  truncateSync(join(s.dir, 'huge'), 2 ** 33);
  const attach = (text: string, ...names: string[]) =>
    withAttached(s.client, text, { attach: names.map((name) => join(s.dir, name)) });
  await expect(attach('', 'a.log', 'huge')).rejects.toThrow('huge is over the limit of 10 MB');
  await expect(attach('', 'gone.png')).rejects.toThrow('gone.png does not exist');

  const links =
    '![](gone.png) ![](../secret) ![](https://elsewhere.invalid/a.png) [cart](src/cart.js#L1) [docs](https://docs.invalid)';
  const key = await s.add('Fix it', await attach(links, 'a.log'));
  const { text } = await s.asks(key, 'contract');
  expect(text.match(/`.*` was left out/g)).toEqual(
    ['gone.png', '../secret', 'https://elsewhere.invalid/a.png'].map((link) => `\`${link}\` was left out`),
  );
  expect(s.agent.turns('draft')[0].prompt).toMatch(/a\.log\n.*Attachments that are missing.*gone\.png/s);
  expect(seen).toEqual([{ 'a.log': 'first' }]);

  const chromium = findChromium();
  if (!chromium) return;
  const browser = await launch(chromium);
  onTestFinished(() => browser.close());
  const { page } = await openBoard(browser, await (await serve(s)).signInLink('ana'));
  await page.getByRole('button', { name: 'Give feedback' }).first().click();
  await page.getByLabel('What should change?').fill('See this too.');
  const choose = (name: string, buffer: Buffer) =>
    page.getByLabel('Attach or paste files').setInputFiles({ name, buffer, mimeType: 'text/plain' });
  await choose('huge.log', Buffer.alloc(10 * 2 ** 20 + 1));
  await page.getByRole('button', { name: 'Send feedback' }).click();
  await page.getByText('huge.log is over the limit').waitFor();
  await page.getByRole('button', { name: 'Remove huge.log' }).click();
  const large = 'x'.repeat(3 * 2 ** 20);
  await choose('b.log', Buffer.from(large));
  await page.getByRole('button', { name: 'Send feedback' }).click();
  await until('a second draft', () => seen[1]);
  expect([Object.keys(seen[1]), seen[1]['b.log'] === large]).toEqual([['a.log', 'b.log'], true]);
  expect((await s.details(key)).story.filter((moment) => moment.text.includes('gone.png` was left'))).toHaveLength(1);
});
