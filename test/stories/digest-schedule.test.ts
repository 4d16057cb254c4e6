import { expect, it } from 'vitest';
import { ensureKind } from '../../workers/schedules.ts';
import { seen } from '../slack/blocks.ts';
import { FakeSlack } from '../slack/fake.ts';
import { Story, story, until } from '../support/story.ts';

it('the digest is posted to Slack once on a schedule that follows the configuration, and goes with its key', async () => {
  const slack = await FakeSlack.start();
  // Twelve hours away, so that only the test's own trigger runs it.
  const hour = (new Date().getUTCHours() + 12) % 24;
  const project = { autonomy: 'supervised', chat: slack.options(), digest: { at: `${hour}:30` } } as const;
  const s = await story({ env: slack.env, project });
  const schedule = (name = 'digest/shop') => s.factory.gateway.client.schedule.getHandle(`${s.taskQueue}/${name}`);
  const { policies, info } = await schedule().describe();
  expect(policies.catchupWindow).toBe(3_600_000);
  expect(info.nextActionTimes[0].toISOString()).toContain(`${hour}:30:00`);
  expect(info.nextActionTimes.filter((time) => time.getUTCDay() % 6 === 0)).toEqual([]);

  const key = await s.add('Add a greeting');
  await until('the ask', () => slack.offering('Approve the contract'));
  await until('the list', async () => (await s.client.cards())[0]?.ask);
  slack.dropReplyTo = 'chat.postMessage';
  await schedule().trigger();
  const { action } = await until('the run', async () => (await schedule().describe()).info.recentActions[0]);
  await s.factory.gateway.client.workflow.getHandle(action.workflow.workflowId).result();
  const digests = slack.messages.map((message) => seen(message).text).filter((text) => text.startsWith('Needs you'));
  expect(digests).toEqual([expect.stringMatching(new RegExp(`^Needs you \\(1\\).*jidoka approve ${key}.*Now`, 's'))]);

  await schedule().pause();
  s.options.project = { ...project, digest: { at: '7:05', days: ['sunday'], timeZone: 'asia/tokyo' } };
  await s.up(['control']);
  const changed = await schedule().describe();
  expect(changed.state.paused).toBe(true);
  expect(changed.spec).toMatchObject({
    timezone: 'Asia/Tokyo',
    calendars: [{ hour: [{ start: 7 }], minute: [{ start: 5 }] }],
  });

  const other = { name: 'shop', spec: {}, workflowType: 'digest', args: [], catchupWindow: 60_000 };
  await ensureKind(s.factory.gateway, 'other', [other]);
  s.options.project = { ...project, digest: undefined };
  await s.up(['control']);
  await expect(schedule().describe()).rejects.toThrow();
  await schedule('other/shop').delete();
});

it('a digest with no chat to post it in is refused', async () => {
  await expect(new Story({ project: { digest: {} } }).up(['control'])).rejects.toThrow('projects.shop.digest');
});
