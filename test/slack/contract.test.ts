import { WebClient } from '@slack/web-api';
import { createEmulator } from 'emulate';
import { onTestFinished } from 'vitest';
import { createSlackChat } from '../../adapters/chat/slack/chat.ts';
import { SCOPES } from '../../adapters/chat/slack/manifest.ts';
import { SlackOptions } from '../../adapters/chat/slack/options.ts';
import { chatContract } from '../../testing/chat.ts';
import { findFreePorts } from '../../workers/temporal/free-ports.ts';
import { type Node, seen } from './blocks.ts';
import { FakeSlack } from './fake.ts';

chatContract('Slack, on the fake', async () => {
  const slack = await FakeSlack.start();
  return {
    connect: () => createSlackChat(slack.options(), { dir: '.', env: slack.env }),
    threads: async () => slack.threads().map((thread) => thread.map(seen)),
  };
});

// A Slack that we did not write. The token has only the manifest's scopes.
chatContract('Slack, on emulate', async () => {
  const [token, channel] = ['xoxb-emulated', 'C000000001'];
  const { port } = await findFreePorts({ port: 0 });
  const seed = { slack: { strict_scopes: true, tokens: [{ token, scopes: SCOPES }] } };
  const emulator = await createEmulator({ service: 'slack', port, seed });
  onTestFinished(() => emulator.close());
  const options = SlackOptions.parse({
    kind: 'slack',
    channel,
    approvers: ['U000000001'],
    apiUrl: `http://127.0.0.1:${port}/api/`,
  });
  const web = new WebClient(token, { slackApiUrl: options.apiUrl });

  async function thread({ ts = '' }: { ts?: string }) {
    const { messages = [] } = await web.conversations.replies({ channel, ts });
    return messages.map(({ blocks }) => seen({ blocks: blocks as Node[] }));
  }
  return {
    connect: () => createSlackChat(options, { dir: '.', env: { SLACK_BOT_TOKEN: token } }),
    threads: async () =>
      Promise.all(((await web.conversations.history({ channel })).messages ?? []).reverse().map(thread)),
  };
});
