import { expect, it, onTestFinished } from 'vitest';
import { startGithub } from '../github/connection.ts';
import { FakeLinear } from '../linear/fake.ts';
import { seen } from '../slack/blocks.ts';
import { FakeSlack } from '../slack/fake.ts';
import { serve } from '../support/api.ts';
import { Story, until } from '../support/story.ts';

it('a card goes from a Linear webhook, through Slack approvals, to a merged GitHub pull request', async () => {
  const [linear, slack] = await Promise.all([FakeLinear.start(), FakeSlack.start()]);
  onTestFinished(() => linear.stop());
  const s = new Story({ script: { implement: (play) => play.write({ 'src/greeting.txt': 'hello\n' }) } });
  const github = await startGithub(s.repo.origin);
  onTestFinished(() => s.factory?.stop());
  github.pulls.protection.checks = ['build'];
  s.options.env = { ...linear.env(), ...github.env, ...slack.env };
  s.options.project = {
    repo: github.repo,
    tracker: linear.options,
    codeHost: { kind: 'github' },
    chat: slack.options({ mode: 'http' }),
    autonomy: 'supervised',
    // Nothing but a webhook can move the card on in time.
    poll: '1h',
  };
  const api = await serve(await s.up());
  slack.endpoint = async (request) =>
    fetch(`${api.url}/webhooks/slack`, { method: 'POST', headers: request.headers, body: await request.text() });

  await until('the first poll', () => linear.requests.length > 0);
  const key = linear.file({ title: '<!channel> @everyone Fixes #1', description: 'Greet people.' });
  expect(await linear.deliver(api.webhookUrl('tracker'))).toBe(200);
  await slack.click(await until('the contract', () => slack.offering('Approve the contract')), 'Approve the contract');

  // Lists of cards lag a little, and the poll reads those.
  await until('the wait for CI', async () => (await s.client.cards())[0]?.status === 'Waiting for hosted checks.');
  expect(slack.offering('Approve the merge')).toBeUndefined();
  const { pull } = await s.details(key);
  github.checks.run(String(pull?.head), 'build', 'success');
  const checked = { method: 'POST', ...github.webhook('check_run', { action: 'completed' }) };
  expect((await fetch(api.webhookUrl('code-host'), checked)).status).toBe(200);
  const merge = await until('the merge', () => slack.offering('Approve the merge'));
  expect(seen(merge).text).toContain(`<${pull?.url}|Pull request>`);
  expect(s.repo.commits()).toBe(1);
  await slack.click(merge, 'Approve the merge');

  await until('the ending', () => slack.showing('Merged as'));
  expect(s.repo.landed('src/greeting.txt')).toBe('hello');
  expect(github.pulls.all()).toHaveLength(1);
  expect(linear.issue(key).state.type).toBe('completed');
  expect(await s.details(key)).toMatchObject({
    outcome: { commit: s.repo.tip() },
    contractApproval: { by: { name: 'ana/U0ANA', via: 'slack' } },
    mergeApproval: { by: { name: 'ana/U0ANA', via: 'slack' } },
  });
  expect(slack.threads().map((thread) => thread.length)).toEqual([3]);
  expect(slack.messages.map(({ text }) => text).join()).not.toMatch(/<!channel>|@everyone/);
});
