import { expect, it, onTestFinished } from 'vitest';
import { startGitlab } from '../gitlab/connection.ts';
import { FakeJira } from '../jira/fake.ts';
import { typed } from '../jira/fake-adf.ts';
import { STATUSES } from '../jira/fake-project.ts';
import { serve } from '../support/api.ts';
import { Story, until } from '../support/story.ts';

it('a card goes from a Jira webhook, through a failed pipeline, to a merged GitLab merge request', async () => {
  const jira = await FakeJira.start();
  onTestFinished(() => jira.stop());
  const s = new Story();
  const gitlab = await startGitlab(s.repo.origin);
  onTestFinished(() => s.factory?.stop());
  gitlab.settings.only_allow_merge_if_pipeline_succeeds = true;
  s.options.env = { ...jira.env, ...gitlab.env };
  // Nothing but a webhook can move the card on in time.
  s.options.project = {
    repo: gitlab.repo,
    tracker: jira.options,
    codeHost: { kind: 'gitlab' },
    autonomy: 'supervised',
    poll: '1h',
  };
  const api = await serve(await s.up());
  const deliver = async (port: 'tracker' | 'code-host', delivery: RequestInit) =>
    expect((await fetch(api.webhookUrl(port), { method: 'POST', ...delivery })).status).toBe(200);

  await until('the first poll', () => jira.requests.includes('POST search/jql'));
  const key = jira.file({ summary: 'Greet', description: typed('Greet people.') });
  await deliver('tracker', jira.webhook(key));
  await until('the contract', () => jira.commentsOn(key).some((text) => text.includes('/jidoka approve')));
  jira.comment(key, '/jidoka approve', jira.users.ana);
  await deliver('tracker', jira.webhook(key, 'comment_created'));

  let head: string | null | undefined;
  for (const status of ['failed', 'success']) {
    const last = head;
    const pull = await until('the wait for CI', async () => {
      const checks = (await s.client.gateway.running('shop'))[0]?.watch.checks;
      return checks && checks.head !== last && (await s.details(key)).pull;
    });
    head = pull ? pull.head : null;
    gitlab.pipelines.job(String(head), 'build', status, { log: 'The greeting is rude.' });
    await deliver('code-host', gitlab.webhook({ object_kind: 'pipeline' }));
  }
  expect(s.agent.turns('repair')[0]?.prompt).toContain('The greeting is rude.');

  const ask = await s.asks(key, 'merge');
  gitlab.mergeRequests.approve((await s.details(key)).pull?.number ?? 0, 'ana');
  await deliver('code-host', gitlab.webhook({ object_kind: 'merge_request' }));
  expect((await s.merges(key, ask)).mergedCommit).toBe(s.repo.tip());
  expect(jira.issue(key).status).toBe(STATUSES.done);
});
