// Working with an agent: feedback during its turn, and a conversation that outlasts turns, kills and hosts.

import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { type Step, step } from '../../adapters/agents/scripted-model/script.ts';
import { checkConfig } from '../../config/load.ts';
import { addUsd } from '../../domain/budget/usage.ts';
import { sandboxStatus } from '../../workers/host-project.ts';
import { CLEAN, KEY, messagesOf, REPLY_USD, scripted } from '../agents/turn.ts';
import { terminalOf } from '../overview/terminal.ts';
import { need } from '../sandbox/site.ts';
import { serve } from '../support/api.ts';
import { accessibilityFaults, findChromium, launch, openBoard } from '../support/browser.ts';
import { containersOf, ENGINE_ENV, importImage, needEngine } from '../support/images.ts';
import { ProcessFactory } from '../support/process-factory.ts';
import { Story, story, until } from '../support/story.ts';

const SECRET = 'the-deploy-token-0123';
const done = (...files: string[]) => step.output({ status: 'done', summary: 'Done.', files });
const times = (text: string, part: string) => text.split(part).length - 1;
const filesBelow = (dir: string, name: RegExp) =>
  readdirSync(dir, { recursive: true, encoding: 'utf8' }).flatMap((path) => (name.test(path) ? join(dir, path) : []));

it.for([
  ['claude-code', 'the sandbox'],
  ['codex', 'the sandbox'],
  ['claude-code', 'a container'],
] as const)(
  '%s in %s takes feedback once, and keeps its conversation through a kill and the loss of its host',
  { timeout: 300_000 },
  async ([kind, place], context) => {
    const image = place === 'a container' && (await importImage(await needEngine(context)));
    const contract = { outcome: 'It greets.', acceptance: [], scope: { in: ['src/**'], out: [] }, questions: [] };
    const turns: Record<string, Step[][]> = {
      draft: [[step.output(contract)]],
      readiness: [[step.output({ ready: true })]],
      implement: [
        [
          step.say(`PRIVATE-THOUGHT ${SECRET}`),
          step.bash('mkdir -p src; echo hello > src/a.txt; until test -e .git/go; do sleep 0.1; done'),
          step.bash('true'),
          step.hang(),
        ],
        [done('src/a.txt')],
      ],
      repair: [
        [step.bash('echo ON-THE-FIRST-HOST'), step.hang()],
        [step.bash('echo b > src/b.txt'), done('src/b.txt')],
      ],
      review: [[step.output(CLEAN)], [step.output(CLEAN)]],
      fix: [[step.bash('echo c > src/c.txt'), done('src/c.txt')]],
    };
    const model = await scripted(({ role, nth }) => turns[role][nth - 1]);
    const sent = (role: string) => model.requests.filter((request) => request.role === role).map(({ raw }) => raw);
    const prices = { gpt: { input: 4, output: 20, cacheRead: 1, cacheWrite: 5 } };
    const env = { ...ENGINE_ENV, ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: KEY, DEPLOY_TOKEN: SECRET };
    const s = new Story({ env, config: { artifacts: { kind: 'folder', dir: 'shared' } } });
    s.options.project = {
      sandbox: undefined,
      image,
      autonomy: 'approve-merge',
      timeouts: { host: '3s' },
      gate: ['test -f src/b.txt'],
      agent: kind === 'codex' ? { kind, baseUrl: `${model.url}/v1`, prices } : { kind, baseUrl: model.url },
    };
    const config = checkConfig(s.config(), join(s.dir, 'temporal.config.ts'), { PATH: process.env.PATH });
    need(context, await sandboxStatus(config, config.projects.shop));
    const hosts = new ProcessFactory(s.dir, s.config(), env);
    onTestFinished(() => hosts.close());
    await Promise.all([s.up(['control']), hosts.start('host', 'one')]);
    const key = await s.add('Greet', 'THE-CARDS-TEXT');
    const shared = () =>
      filesBelow(join(s.dir, 'shared'), /conversations.*json$/).map((file) => readFileSync(file, 'utf8'));

    await until('the work in progress', async () => (await s.client.diff({ key }).catch(() => '')).includes('+hello'));
    const outcome = await s.reply(key, { kind: 'feedback', text: 'Say it in Welsh.' });
    expect(outcome.text).toBe('Feedback given. It is on its way to the agent.');
    const { story: moments } = await s.details(key);
    const log = join(s.dir, 'shared', moments.findLast((moment) => moment.log)?.log ?? '');
    await until('the agent having it queued', () => readFileSync(log, 'utf8').includes('goes with the model'));
    const [worktree] = readdirSync(join(s.dir, 'one/host/worktrees'));
    writeFileSync(join(s.dir, 'one/host/worktrees', worktree, 'work/.git/go'), '');
    await until('its delivery', async () => /Feedback from ana reached the agent at/.test((await s.card(key)).status));
    expect(times(sent('implement')[1], 'Say it in Welsh.')).toBe(1);
    await until('the next request', () => sent('implement').length === 3 && shared().join().includes('"true'));
    expect(readFileSync(log, 'utf8')).toContain('Feedback from ana: Say it in Welsh.');

    const containers = async () => (image ? containersOf(join(s.dir, 'one')) : []);
    expect(await containers()).toHaveLength(image ? 1 : 0);
    await s.hasSpent(key, 2 * REPLY_USD);
    await hosts.kill('one');
    await expect.poll(containers).toEqual([]);
    await hosts.start('host', 'one');
    await until('the repair', () => sent('repair').length === 2 && shared().join().includes('ON-THE-FIRST-HOST'));
    const resumed = sent('implement')[3];
    expect(['Say it in Welsh.', 'THE-CARDS-TEXT', 'PRIVATE-THOUGHT'].map((part) => times(resumed, part))).toEqual([
      1, 1, 1,
    ]);
    const earlier = messagesOf(resumed);
    expect(messagesOf(sent('repair')[0]).slice(0, earlier.length)).toEqual(earlier);
    expect(shared().join()).not.toContain(SECRET);

    await s.hasSpent(key, REPLY_USD);
    await hosts.lose('one');
    await hosts.start('host', 'two');
    await until('the merge ask', async () => (await s.card(key)).ask?.kind === 'merge');
    const moved = sent('repair')[2];
    for (const part of ['PRIVATE-THOUGHT [masked]', 'ON-THE-FIRST-HOST', 'some of its edits may be lost'])
      expect(moved).toContain(part);
    expect(times(moved, 'Say it in Welsh.')).toBe(1);
    expect(sent('review')[0]).not.toContain('PRIVATE-THOUGHT');
    expect(sent('fix')).toEqual([]);

    const [kept] = filesBelow(join(s.dir, 'two/host/desks'), /conversation-change/);
    writeFileSync(kept, JSON.stringify({ ...JSON.parse(readFileSync(kept, 'utf8')), files: {} }));
    const { ask } = await s.card(key);
    await s.feedback(key, 'Add a third.');
    await s.asks(key, 'merge', ask ?? undefined);
    expect(
      ['PRIVATE-THOUGHT', 'THE-CARDS-TEXT', 'Welsh', 'Add a third.'].map((part) => times(sent('fix')[0], part)),
    ).toEqual([0, 1, 1, 1]);
    const [fixLog] = filesBelow(join(s.dir, 'shared'), /fix\.log$/);
    expect(readFileSync(fixLog, 'utf8')).toContain(
      'begins a new conversation, because the last one cannot be continued',
    );

    await s.approve(key);
    await until('the merge', async () => (await s.card(key)).stage === 'done');
    expect(s.repo.landed('src/a.txt')).toBe('hello');
    // All but the two requests that were never answered.
    expect((await s.card(key)).costUsd).toBe(addUsd(0, (model.requests.length - 2) * REPLY_USD));
    expect(new Set(shared())).toEqual(new Set(['null']));
  },
);

it('an agent that cannot be steered starts again with its files, and the board follows it', async () => {
  let finish = false;
  const token = `ghp_${'a1B2'.repeat(9)}`;
  const s = await story({
    // The terminal lacks it, so only the host can mask it.
    env: { DEPLOY_TOKEN: SECRET },
    project: { retry: { attempts: 1, backoff: '50ms' } },
    script: {
      async implement(play) {
        if (play.nth === 1) return { kind: 'overloaded', message: 'Overloaded' };
        if (play.nth === 3) return until('the go-ahead', () => finish).then(() => play.write({ 'src/b.txt': 'b\n' }));
        play.write({ 'src/a.txt': 'half <b>done</b>\n' });
        play.request.step({ kind: 'said', text: `Looking, with ${token}` });
        play.request.step({ kind: 'tool', tool: 'Write', text: 'src/a.txt' });
        play.request.spent({ costUsd: 0.12 });
        return play.hang();
      },
    },
  });
  const key = await s.add('Paint');
  await until('the turn', () => s.agent.turns('implement').length === 2);
  const chromium = findChromium();
  if (chromium) {
    const browser = await launch(chromium);
    onTestFinished(() => browser.close());
    const { page, faults } = await openBoard(browser, await (await serve(s)).signInLink('ana'));
    await page.goto(`${new URL(page.url()).origin}/?view=card&key=${key}`);
    await page.getByText('$0.12 so far').waitFor();
    expect(await page.getByRole('list', { name: "The agent's steps" }).innerText()).toMatch(
      /with \[masked\]\s+Write\s+src\/a\.txt/,
    );
    if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, 'transcript.png') });
    expect(await accessibilityFaults(page)).toEqual([]);
    await page.getByRole('link', { name: 'Diff' }).click();
    await page.getByText('half <b>done</b>').waitFor();
    await page.getByText('In progress, not gated yet').waitFor();
    expect(faults).toEqual([]);
  }

  const { stdout } = await terminalOf(s).jidoka('feedback', key, `Make it blue. Use ${SECRET}`);
  expect(stdout).toBe(`${key}: Feedback given. It is on its way to the agent.\n${key}: The agent has it.`);
  const again = await until('the new start', () => s.agent.turns('implement')[2]);
  expect(times(again.prompt, 'Make it blue. Use [masked]')).toBe(1);
  expect(existsSync(join(again.cwd, 'src/a.txt'))).toBe(true);
  await until('the tracker', () => s.lines(`cards/${key}.md`).join().includes('(Delivered at'));
  finish = true;

  expect((await s.merges(key)).costUsd).toBe(1.5);
  expect(s.roles()).toEqual(['draft', 'readiness', 'implement', 'implement', 'implement', 'review']);
  expect(s.repo.files()).toEqual(expect.arrayContaining(['src/a.txt', 'src/b.txt']));
});
