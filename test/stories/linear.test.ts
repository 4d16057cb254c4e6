import { expect, it, onTestFinished } from 'vitest';
import { FakeLinear } from '../linear/fake.ts';
import { type StoryOptions, story, until } from '../support/story.ts';

async function onLinear(as: 'key' | 'app', options: StoryOptions = {}) {
  const fake = await FakeLinear.start();
  onTestFinished(() => fake.stop());
  const project = { tracker: fake.options, autonomy: 'supervised', ...options.project } as const;
  const s = await story({ ...options, project, env: fake.env(as) });
  await until('the first reading of the comments', () => fake.requests.includes('Comments'));
  const shows = (key: string, text: string) =>
    until(`"${text}" on ${key}`, () => fake.issue(key).comments.some(({ body }) => body.includes(text)));
  return { fake, s, shows };
}

it('a labelled issue is approved in comments and merged, and a deleted one is dropped', async () => {
  const { fake, s, shows } = await onLinear('key');
  const [key, deleted] = ['Add a greeting', 'Never mind'].map((title) => fake.file({ title }));
  await s.asks(deleted, 'contract');
  fake.purge(deleted);

  await shows(key, 'Approve this contract?');
  fake.comment(key, '/jidoka approve', fake.users.otherApp);
  fake.comment(key, '/jidoka feedback STRANGERS-WORDS', fake.users.guest);
  await shows(key, 'guest');
  expect(s.roles(key)).toEqual(['draft']);
  fake.comment(key, '/jidoka approve');
  await shows(key, 'Merge this change?');
  fake.comment(key, '/jidoka approve', fake.users.ben);

  await until('the issue closing', () => fake.issue(key).state.name === 'Done');
  await shows(key, 'Merge approved by ben');
  await until('the deleted card ending', async () => (await s.card(deleted)).stage === 'dropped');
  expect(s.repo.commits()).toBe(2);
  expect(s.roles(key)).toEqual(['draft', 'readiness', 'implement', 'review']);
  expect(s.agent.requests.map(({ prompt }) => prompt).join()).not.toContain('STRANGERS-WORDS');
});

it('a delegated issue asks its question in the session, and works on while Linear is down', async () => {
  const { fake, s, shows } = await onLinear('app', {
    project: { autonomy: 'lights-out', retry: { attempts: 10, backoff: '100ms' } },
    script: {
      draft: (play) => play.contract({ questions: play.nth === 1 ? ['Which language?'] : [] }),
      readiness() {
        fake.isDown = true;
        return { ready: true };
      },
    },
  });
  const key = fake.file({ title: 'Add a greeting', labels: [] });
  const session = fake.delegate(key);
  await until('the question', () => fake.issue(key).comments.some(({ body }) => body.includes('Which language?')));
  expect(session.status).toBe('awaitingInput');
  fake.prompt(session, 'Welsh, please');
  // Linear does not show who delegated so new an issue, so even `lights-out` asks.
  await shows(key, 'does not show who wrote or labelled');
  fake.prompt(session, 'approve');

  await until('the review', () => s.roles(key).includes('review'));
  fake.isDown = false;
  await until('the session ending', () => session.status === 'complete');
  expect(fake.issue(key).state.name).toBe('Done');
  expect(s.repo.commits()).toBe(2);
  expect(s.agent.turns('implement')[0].prompt).toContain('Welsh, please');
});
