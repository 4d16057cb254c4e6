import { expect, it, onTestFinished, vi } from 'vitest';
import { RateLimitError } from '../../adapters/http/back-off.ts';
import { PermanentError } from '../../domain/faults.ts';
import { askingOn, updateOn } from '../../testing/tracker.ts';
import { connected } from './connection.ts';

const title = 'Add a greeting';

it('sends nothing, from any adapter with the credential, until the quota is reset', async () => {
  const { fake, tracker, connect } = await connected();
  const key = fake.file({ title });
  fake.limitedUntil = Date.now() + 600_000;
  await expect(tracker.list()).rejects.toThrow(RateLimitError);
  await expect(connect().read(key)).rejects.toThrow(RateLimitError);
  vi.setSystemTime(fake.limitedUntil - 120_000);
  onTestFinished(() => void vi.useRealTimers());
  await expect(tracker.ensureReport(updateOn(key))).rejects.toThrow(RateLimitError);
  expect(fake.requests).toHaveLength(1);
  vi.setSystemTime(fake.limitedUntil + 60_000);
  expect(await tracker.list()).toHaveLength(1);
});

it('throws a passing fault while Linear is down, and misses no comment from that time', async () => {
  const { fake, tracker, listen } = await connected();
  const key = fake.file({ title });
  const heard = await listen();
  fake.isDown = true;
  fake.comment(key, '/jidoka cancel');
  const fault = await tracker.read(key).catch((error) => error);
  expect(fault.message).toContain('502');
  expect(fault).not.toBeInstanceOf(PermanentError);
  await expect(heard()).rejects.toThrow('502');
  fake.advance(3_600_000);
  fake.isDown = false;
  expect(await heard()).toHaveLength(1);
});

it('adopts an issue and a comment whose answers were lost', async () => {
  const { fake, tracker } = await connected();
  const card = { id: 'one', title, body: '' };
  fake.dropReplyTo('IssueCreate');
  await expect(tracker.ensureCard(card)).rejects.toThrow('cannot be reached');
  const { key } = await tracker.ensureCard(card);
  fake.dropReplyTo('CommentCreate');
  await expect(tracker.ensureReport(askingOn(key, 'c1'))).rejects.toThrow('cannot be reached');
  await tracker.ensureReport(askingOn(key, 'c1'));
  expect(fake.issues).toMatchObject([{ comments: { length: 2 } }]);
});

it("does not take the limit of the workspace's plan for a passing fault", async () => {
  const { fake, tracker } = await connected();
  fake.mostIssues = 0;
  const fault = await tracker.ensureCard({ id: 'one', title, body: '' }).catch((error) => error);
  expect(fault.message).toContain('plan does not allow this');
  expect(fault).toBeInstanceOf(PermanentError);
});

it("renews the app's token when it has expired", async () => {
  const { fake, tracker } = await connected('app');
  const key = fake.file({ title });
  await tracker.list();
  fake.expireTokens();
  await tracker.ensureReport(updateOn(key));
  expect(fake.requests.filter((name) => name === 'Token')).toHaveLength(2);
});

it('takes a not-found error under HTTP 200 for a deleted issue, unless the whole team is hidden', async () => {
  const { fake, tracker } = await connected();
  const [deleted, hidden] = [fake.file({ title }), fake.file({ title })];
  fake.purge(deleted);
  expect(await tracker.read(deleted)).toBeNull();
  fake.teams = [fake.otherTeam];
  await expect(tracker.read(hidden)).rejects.toThrow('no team with the key ENG');
});

it.each([
  [{}, 'LINEAR_API_KEY is not set'],
  [{ LINEAR_API_KEY: 'lin_api_wrong' }, 'Linear does not accept the credential. Set LINEAR_API_KEY'],
  [{ LINEAR_CLIENT_ID: 'app' }, 'LINEAR_CLIENT_SECRET is not set'],
  [{ LINEAR_CLIENT_ID: 'app', LINEAR_CLIENT_SECRET: 'wrong' }, 'Linear gave the app no token'],
])('names the fix for the environment %j', async (env, message) => {
  const tracker = (await connected()).connect(env);
  await expect(tracker.list()).rejects.toThrow(message);
  await expect(tracker.list()).rejects.toThrow(PermanentError);
  expect(await tracker.diagnose?.()).toMatchObject([{ level: 'error', text: expect.stringContaining(message) }]);
});

it('refuses a webhook that is altered, unsigned or old, and every one while there is no secret', async () => {
  const { fake, tracker, connect } = await connected();
  const genuine = fake.webhook();
  expect(await tracker.receive?.(genuine)).toBe('genuine');
  for (const forged of [
    { ...genuine, body: Buffer.concat([genuine.body, Buffer.from(' ')]) },
    { ...genuine, headers: {} },
    fake.webhook(undefined, Date.now() - 3_600_000),
  ]) {
    expect(await tracker.receive?.(forged)).toBe('forged');
  }
  expect(await connect({}).receive?.(genuine)).toBe('forged');
  expect(fake.requests).toEqual([]);
});

it.each(['Done', 'Canceled'])('an issue that a person sets to %s while it is being moved stays so', async (name) => {
  const { fake, tracker } = await connected();
  const key = fake.file({ title });
  fake.advance(600_000);
  for (const earlier of ['Done', 'Todo']) fake.edit(key, { state: fake.state(earlier) });
  await tracker.ensureReport({ ...updateOn(key), stage: 'in_progress' });
  expect(fake.issue(key).state.name).toBe('In Progress');

  fake.before('IssueUpdate', () => fake.edit(key, { state: fake.state(name) }));
  await tracker.ensureReport({ ...updateOn(key), stage: 'in_review' });
  expect(fake.issue(key).state.name).toBe(name);
  expect((await tracker.read(key))?.state).toBe('withdrawn');
});
