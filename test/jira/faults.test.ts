import { expect, it, onTestFinished, vi } from 'vitest';
import { RateLimitError } from '../../adapters/http/back-off.ts';
import { PermanentError } from '../../domain/faults.ts';
import { askingOn, updateOn } from '../../testing/tracker.ts';
import { connected } from './connection.ts';
import { STATUSES } from './fake-project.ts';

const summary = 'Add a greeting';

it('sends nothing, from any adapter with the credential, for as long as Retry-After says', async () => {
  const { fake, tracker, connect } = await connected();
  const key = fake.file({ summary });
  fake.answer = { status: 429, headers: { 'retry-after': '600' } };
  await expect(tracker.list()).rejects.toThrow(RateLimitError);
  fake.answer = null;
  onTestFinished(() => void vi.useRealTimers());
  vi.setSystemTime(Date.now() + 300_000);
  await expect(connect().read(key)).rejects.toThrow(RateLimitError);
  expect(fake.requests).toHaveLength(1);
  vi.setSystemTime(Date.now() + 300_000);
  expect(await tracker.list()).toHaveLength(1);
});

it.each([
  [
    { status: 410, body: { errorMessages: ['The API is gone.'] } },
    /withdrawn POST .*search\/jql.*The API is gone/,
    true,
  ],
  [{ status: 302, headers: { location: '/login' } }, /redirects.*tracker\.url/, true],
  [{ status: 502, body: '<h1>Bad gateway</h1>' }, /HTTP 502/, false],
  [{ status: 200, body: '<h1>Maintenance</h1>' }, /unexpected shape/, false],
])('takes %j for a fault, and never for an empty list', async (answer, message, isPermanent) => {
  const { fake, tracker } = await connected();
  await tracker.list();
  fake.answer = answer;
  const fault = await tracker.list().catch((error) => error);
  expect(fault.message).toMatch(message);
  expect(fault instanceof PermanentError).toBe(isPermanent);
});

it.each([
  ['status = ', 'Expecting a value'],
  ['sprunt = 7', "Field 'sprunt' does not exist"],
])('names what is wrong with the query %j', async (jql, cause) => {
  const { tracker } = await connected({ jql });
  await expect(tracker.list()).rejects.toThrow(new RegExp(`tracker\\.jql.*${cause}`));
});

it('does not take the empty answers to an expired token or a lost permission for deleted cards', async () => {
  const { fake, tracker } = await connected();
  const key = fake.file({ summary });
  await tracker.list();
  fake.denied = ['BROWSE_PROJECTS'];
  for (const reading of [() => tracker.list(), () => tracker.read(key)]) {
    fake.account = fake.users.factory;
    await expect(reading()).rejects.toThrow('no project with the key SHOP');
    fake.account = null;
    await expect(reading()).rejects.toThrow('does not accept the credential. Check JIRA_EMAIL and JIRA_API_TOKEN');
  }
});

it('adopts an issue and a comment whose answers were lost, while no search shows them', async () => {
  const { fake, connect } = await connected();
  fake.file({ summary });
  fake.lag();
  const card = { id: 'one', title: summary, body: '' };
  fake.dropReplyTo('POST issue');
  await expect(connect().ensureCard(card)).rejects.toThrow('cannot be reached');
  const { key } = await connect().ensureCard(card);
  await connect().ensureReport(askingOn(key, 'c1'));
  fake.dropReplyTo('POST issue/*/comment');
  await expect(connect().ensureReport(askingOn(key, 'c2'))).rejects.toThrow('cannot be reached');
  await connect().ensureReport(askingOn(key, 'c2'));
  expect(fake.issues.map(({ comments }) => comments.length)).toEqual([0, 3]);

  fake.catchUp();
  for (let more = 0; more < 30; more++) fake.file({ summary });
  expect(await connect().ensureCard(card)).toMatchObject({ key });
});

it("takes Atlassian's published example of a signature", async () => {
  const tracker = (await connected()).connect({}, { JIRA_WEBHOOK_SECRET: "It's a Secret to Everybody" });
  const headers = { 'x-hub-signature': 'sha256=a4771c39fbe90f317c7824e83ddef3caae9cb3d976c214ace1f2937e133263c9' };
  expect(await tracker.receive?.({ headers, body: Buffer.from('Hello World!') })).toBe('genuine');
});

it('refuses a webhook that is altered or unsigned, and every one while there is no secret', async () => {
  const { fake, tracker, connect } = await connected();
  const genuine = fake.webhook(fake.file({ summary: '挨拶 👋' }));
  expect(await tracker.receive?.(genuine)).toBe('genuine');
  for (const forged of [
    { ...genuine, body: Buffer.concat([genuine.body, Buffer.from(' ')]) },
    { ...genuine, body: Buffer.alloc(0) },
    { ...genuine, headers: {} },
  ]) {
    expect(await tracker.receive?.(forged)).toBe('forged');
  }
  expect(await connect({}, {}).receive?.(genuine)).toBe('forged');
  expect(fake.requests).toEqual([]);
});

it.each([
  ['cloud', 'GET issue/*/transitions', STATUSES.done],
  ['cloud', 'POST issue/*/transitions', STATUSES.cancelled],
  ['data-center', 'POST issue/*/transitions', STATUSES.done],
] as const)('on %s, an issue that a person closes during %s stays closed', async (edition, route, status) => {
  const { fake, tracker } = await connected({ edition });
  const key = fake.file({ summary });
  fake.before(route, () => fake.edit(key, { status }));
  await tracker.ensureReport({ ...updateOn(key), stage: 'in_review' });
  expect(fake.issue(key).status).toBe(status);
  expect((await tracker.read(key))?.state).toBe('withdrawn');
});

it('moves an issue that was closed and reopened earlier, or that a person moves to another open status', async () => {
  const { fake, tracker } = await connected();
  const key = fake.file({ summary });
  for (const status of [STATUSES.done, STATUSES.todo]) fake.edit(key, { status });
  await tracker.ensureReport({ ...updateOn(key), stage: 'in_progress' });
  expect(fake.issue(key).status).toBe(STATUSES.inProgress);
  fake.before('POST issue/*/transitions', () => fake.edit(key, { status: STATUSES.ready }));
  await tracker.ensureReport({ ...updateOn(key), stage: 'in_review' });
  expect(fake.issue(key).status).toBe(STATUSES.inReview);
});
