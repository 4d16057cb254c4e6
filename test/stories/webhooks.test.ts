import { expect, it, onTestFinished } from 'vitest';
import { githubStory } from '../github/story.ts';
import { FakeJira } from '../jira/fake.ts';
import { FakeLinear } from '../linear/fake.ts';
import { serve } from '../support/api.ts';
import { story, until } from '../support/story.ts';

/** Nothing but a webhook can move a card on in time. */
const WAITING = { autonomy: 'supervised', poll: '1h' } as const;
const post = async (url: string, delivery: RequestInit) =>
  expect((await fetch(url, { method: 'POST', ...delivery })).status).toBe(200);

it('a burst of webhooks about one Linear issue reads that issue, and lists nothing', async () => {
  const linear = await FakeLinear.start();
  onTestFinished(() => linear.stop());
  const s = await story({ project: { ...WAITING, tracker: linear.options }, env: linear.env() });
  const url = (await serve(s)).webhookUrl('tracker');
  await until('the first poll', () => s.client.gateway.cursor('shop'));
  const blocker = linear.file({ title: 'Not a card', labels: [] });
  const key = linear.file({ title: 'Greet', inverseRelations: [{ type: 'blocks', issue: linear.issue(blocker) }] });
  // Only a list would find this one.
  const unannounced = linear.file({ title: 'Later' });
  await linear.deliver(url, linear.changed(key));
  await until('the ask', () => linear.issue(key).comments.length === 2);

  const [asked, points] = [linear.requests.length, linear.points];
  linear.edit(key, { priority: 1 });
  await Promise.all(Array.from({ length: 20 }, () => linear.deliver(url, linear.changed(key))));
  await until(
    'the priority',
    async () => (await s.client.gateway.state({ project: 'shop', key })).source.priority === 1,
  );
  expect(linear.requests.slice(asked).filter((name) => name === 'Issue').length).toBeLessThan(10);
  expect(linear.points - points).toBeLessThan(3095);

  const { body } = linear.comment(key, '/jidoka approve');
  await linear.deliver(url, { type: 'Comment', action: 'create', data: { body } });
  await until('the wait for the blocker', async () => (await s.card(key)).status.includes(blocker));
  linear.edit(blocker, { state: linear.state('Done') });
  await linear.deliver(url, linear.changed(blocker));
  await until('the merge ask', async () => (await s.card(key)).ask?.kind === 'merge');
  expect(await s.client.gateway.look({ project: 'shop', key: unannounced })).toBeNull();
});

it.each(['linear', 'jira', 'github'] as const)(
  'a card that %s closes on merge is done, and not dropped',
  async (kind) => {
    const [linear, jira] = await Promise.all([FakeLinear.start(), FakeJira.start()]);
    onTestFinished(async () => void (await Promise.all([linear.stop(), jira.stop()])));
    const tracker = { linear: linear.options, jira: jira.options, github: { kind: 'github' } as const }[kind];
    const { s, github, ended } = await githubStory({
      project: { ...WAITING, tracker, checks: 'none' },
      env: { ...linear.env(), ...jira.env },
    });
    const url = (await serve(await s.up())).webhookUrl('tracker');
    await until('the first poll', () => s.client.gateway.cursor('shop'));
    const key = await s.add('Greet');
    const contract = await s.asks(key, 'contract');
    await s.approve(key);
    await s.asks(key, 'merge', contract);
    const { number = 0, url: pull = '' } = (await s.details(key)).pull ?? {};
    // A move that crossed the closing would be undone, and only that change's own webhook would tell of it.
    const isLinkedInReview = {
      linear: () => linear.issue(key).attachments.size && linear.issue(key).state.name === 'In Review',
      jira: () => jira.issue(key).remoteLinks[pull] && jira.issue(key).status.name === 'In Review',
    };
    if (kind !== 'github') await until('the link and the status', isLinkedInReview[kind]);

    const commit = github.pulls.merge(number);
    linear.closeOnMerge(pull);
    jira.closeOnMerge(pull);
    if (kind === 'github') github.issues.setState(Number(key), 'closed', 'completed');
    const deliveries = {
      linear: () => linear.webhook(linear.changed(key)),
      jira: () => jira.webhook(key),
      github: () => github.webhook('issues', { action: 'closed', issue: { number: Number(key) } }),
    };
    await post(url, deliveries[kind]());
    expect(await ended(key)).toMatchObject({ stage: 'done', mergedCommit: commit });
    expect((await s.details(key)).story.map(({ text }) => text).join()).not.toContain('closed in the tracker');
  },
);

it('a card that is dropped just after a person has merged its pull request ends as that merge', async () => {
  const { s, github, ended } = await githubStory({
    project: { ...WAITING, autonomy: 'approve-merge', checks: 'none' },
  });
  await s.up();
  const key = await s.add('Greet');
  await s.asks(key, 'merge');
  const commit = github.pulls.merge((await s.details(key)).pull?.number ?? 0);
  await s.control(key, 'cancel');
  expect(await ended(key)).toMatchObject({ stage: 'done', mergedCommit: commit });
});
