import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { describe, expect, it, onTestFinished } from 'vitest';
import { controlRoutine } from '../../api/routines.ts';
import { agentOn } from '../mcp/agent.ts';
import { terminalOf } from '../overview/terminal.ts';
import { FakeSlack } from '../slack/fake.ts';
import { ANA, EVE } from '../slack/fake-workspace.ts';
import { boards, inspect } from '../support/board.ts';
import { findChromium } from '../support/browser.ts';
import { withControlProcess } from '../support/control-process.ts';
import { ProcessFactory } from '../support/process-factory.ts';
import { Story, until } from '../support/story.ts';

const chromium = findChromium();

describe.skipIf(!chromium)('a routine with inputs', () => {
  const boardOf = boards(chromium);

  it('is run from the terminal across a kill, and from Slack, MCP and the board, and its inputs stay text', async () => {
    const slack = await FakeSlack.start();
    const s = new Story({ env: slack.env });
    const upgrade = {
      inputs: {
        name: { description: 'The package' },
        to: { choices: ['minor', 'major'], default: 'minor' },
        runs: { type: 'number', default: 3 },
      },
      when: 'printf %s "$JIDOKA_INPUT_NAME"',
      title: 'Upgrade {{output}} {{inputs.to}} {{inputs.runs}}',
    } as const;
    s.options.project = {
      autonomy: 'supervised',
      chat: slack.options(),
      access: { selfApproval: false },
      routines: { upgrade },
    };
    const { killed } = await withControlProcess(s);
    const byHand = () =>
      s.client.gateway.client.workflow.getHandle(`${s.taskQueue}/routine/shop/upgrade/by-hand`).result();
    async function filed(title: string) {
      const card = await until(title, async () => (await s.client.cards()).find((each) => each.title === title));
      await byHand();
      return card;
    }

    const { jidoka } = terminalOf(s);
    const wrong = await jidoka('routines', 'run', 'upgrade', '--input', 'runs=many');
    expect(wrong).toMatchObject({
      exitCode: 2,
      stderr: expect.stringMatching(/`name`: Give text.*`runs`: Give a number/),
    });
    const odd = '$(echo a) "b"; `c`=d';
    expect((await jidoka('routines', 'run', 'upgrade', '--input', `name=${odd}`)).exitCode).toBe(0);
    await killed();
    await filed(`Upgrade ${odd} minor 3`);

    const { api, page, click } = await boardOf(s);
    expect(await slack.command('run upgrade', EVE)).not.toContain('form');
    await slack.command('run upgrade');
    const [form] = slack.views;
    expect(await slack.fill(form, { name: 'zod', runs: 'x' })).toMatchObject({ errors: { runs: 'Give a number.' } });
    await slack.fill(form, { name: 'zod', to: { choose: 'major' }, runs: '' });
    const { key } = await filed('Upgrade zod major 3');
    await s.asks(key, 'contract');
    expect((await s.client.gateway.state({ project: 'shop', key })).requesters).toEqual([`slack:${ANA.id}`]);

    const requestInit = { headers: { authorization: `Bearer ${api.token}` } };
    const agent = await agentOn(new StreamableHTTPClientTransport(new URL(`${api.url}/mcp`), { requestInit }));
    await agent.call('run_upgrade', { inputs: { name: 'pino', runs: 5 } });
    await filed('Upgrade pino minor 5');
    await agent.call('run_upgrade', { inputs: { name: 'pino', runs: 5 } });
    await byHand();
    expect((await api.call('/api/routines')).body).toMatchObject([
      { schedule: 'by hand', nextAt: null, last: { text: expect.stringContaining('is still open') } },
    ]);

    await click('Upkeep', 'link');
    await click('Run now');
    await page.getByLabel('name: The package').fill('vite');
    await page.getByLabel('to', { exact: true }).selectOption('major');
    await inspect(page, "a routine's form");
    await page.getByRole('button', { name: 'Run', exact: true }).click();
    await filed('Upgrade vite major 3');
    expect(await s.client.cards()).toHaveLength(4);
  });
});

it('a routine whose host is killed while it looks for work still files its card', async () => {
  const s = new Story();
  // The first look never ends.
  const when = `echo look >> '${s.dir}/looks'; test "$(wc -l < '${s.dir}/looks')" -gt 1 || sleep 600`;
  const chore = { inputs: { name: {} }, when, title: 'Tidy {{inputs.name}}' };
  s.options.project = { routines: { chore }, timeouts: { host: '3s' }, retry: { attempts: 5, backoff: '1s' } };
  const hosts = new ProcessFactory(s.dir, s.config());
  onTestFinished(() => hosts.close());
  await Promise.all([s.up(['control']), hosts.start('host')]);
  await controlRoutine(s.client, { name: 'chore', inputs: { name: 'the docs' } }, 'run');
  await until('the look', () => s.lines('looks').length > 0);
  await hosts.kill('host');
  await hosts.start('host');
  expect((await s.card(await s.firstKey())).title).toBe('Tidy the docs');
  expect(s.lines('looks')).toHaveLength(2);
});
