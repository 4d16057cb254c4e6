import { expect, it } from 'vitest';
import { createSlackChat } from '../../adapters/chat/slack/chat.ts';
import { SCOPES, slackManifest } from '../../adapters/chat/slack/manifest.ts';
import type { SlackOptions } from '../../adapters/chat/slack/options.ts';
import { checkConfig } from '../../config/load.ts';
import { FakeSlack } from './fake.ts';
import { ANA, BOT, CHANNEL } from './fake-workspace.ts';

/** The lines that are not ok. */
async function faults(slack: FakeSlack, options: Partial<SlackOptions> = {}, env = {}) {
  const lines = await createSlackChat(slack.options(options), { dir: '.', env: { ...slack.env, ...env } }).diagnose?.();
  return lines
    ?.flatMap(({ level, subject, text, fix }) => (level === 'ok' ? [] : `${level} ${subject}: ${text} ${fix}`))
    .join('\n');
}

it('finds nothing wrong with a good app in either mode, and neither posts nor connects', async () => {
  const slack = await FakeSlack.start();
  for (const mode of ['socket', 'http'] as const) expect(await faults(slack, { mode })).toBe('');
  expect([slack.messages.length, slack.connections]).toEqual([0, 0]);
});

it.each<[Partial<SlackOptions>, object, RegExp]>([
  [{}, { SLACK_BOT_TOKEN: 'xoxb-old' }, /^error Slack token: .*invalid_auth.*SLACK_BOT_TOKEN again\.$/],
  [{}, { SLACK_APP_TOKEN: 'xapp-old' }, /^error Slack clicks: .*SLACK_APP_TOKEN again\.$/],
  [{}, { SLACK_APP_TOKEN: '' }, /^error Slack clicks: SLACK_APP_TOKEN is not set/],
  [{ mode: 'http' }, { SLACK_SIGNING_SECRET: '' }, /^error Slack clicks: SLACK_SIGNING_SECRET is not set/],
  [{ channel: 'C0GONE' }, {}, /^error Slack channel: .*`chat.channel`/],
  [{ approvers: [ANA.id, 'U0GONE'] }, {}, /^warning Slack approvers: .*U0GONE.*Copy member ID/],
  [{ approvers: [BOT.id] }, {}, /^error Slack approvers/],
])('names the fix for %j with %j', async (options, env, line) => {
  expect(await faults(await FakeSlack.start(), options, env)).toMatch(line);
});

it('names a missing scope and a missing invitation', async () => {
  const slack = await FakeSlack.start();
  slack.scopes = SCOPES.filter((scope) => scope !== 'commands');
  slack.channels[CHANNEL].is_member = false;
  expect(await faults(slack)).toMatch(
    /^error Slack scopes: The app lacks commands.*\nerror Slack channel: .*\/invite @Jidoka/,
  );
});

it.each([
  [{ channel: CHANNEL }, /chat\.approvers: expected the member ids/],
  [{ channel: CHANNEL, approvers: [] }, /chat\.approvers: expected the member ids/],
  [{ channel: CHANNEL, approvers: ['@ana'] }, /chat\.approvers\.0: expected a member id/],
  [{ channel: '#shop', approvers: [ANA.id] }, /chat\.channel: expected the channel's id/],
])('refuses the configuration %j', (chat, problem) => {
  const projects = { shop: { repo: '.', chat: { kind: 'slack', ...chat } } };
  expect(() => checkConfig({ projects }, '/temporal.config.ts', {})).toThrow(problem);
});

it('writes a manifest for Socket Mode, or for a public address', () => {
  expect(slackManifest()).toMatchObject({ settings: { socket_mode_enabled: true } });
  expect(JSON.stringify(slackManifest())).not.toContain('url');
  const url = 'https://example.com/webhooks/slack';
  for (const given of ['https://example.com/', url]) {
    expect(slackManifest(given)).toMatchObject({
      features: { slash_commands: [{ url }] },
      settings: { socket_mode_enabled: false, interactivity: { request_url: url } },
    });
  }
});
