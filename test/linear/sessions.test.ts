import { expect, it } from 'vitest';
import { askingOn, updateOn } from '../../testing/tracker.ts';
import { connected, LATER } from './connection.ts';

const CREATED = { type: 'AgentSessionEvent', action: 'created' };

async function delegated(by: 'ana' | 'guest' = 'ana', options = {}) {
  const connection = await connected('app', options);
  const { fake } = connection;
  const key = fake.file({ title: 'Add a greeting', labels: [] });
  fake.advance(LATER);
  const session = fake.delegate(key, fake.users[by]);
  return { ...connection, key, session, types: () => fake.shownIn(session).map(({ type }) => type) };
}

it('acknowledges a delegation at its webhook, once however often that comes', async () => {
  const { fake, tracker, key, types } = await delegated();
  const webhook = fake.webhook(CREATED);
  expect(await tracker.receive?.(webhook)).toBe('genuine');
  await expect.poll(types, { timeout: 30_000 }).toEqual(['thought']);
  await tracker.receive?.(webhook);
  expect(await tracker.list()).toMatchObject([{ key, state: 'open', startedBy: ['ana@shop.example'] }]);
  expect(types()).toEqual(['thought']);
});

it('acknowledges a delegation by polling alone, and lets it be taken back', async () => {
  const { fake, tracker, key, types } = await delegated();
  await tracker.list();
  expect(types()).toEqual(['thought']);
  fake.edit(key, { delegate: null });
  expect(await tracker.read(key)).toMatchObject({ state: 'withdrawn' });
});

it("tells a stranger's session why nothing has started", async () => {
  const { fake, tracker, session } = await delegated('guest');
  expect(await tracker.list()).toEqual([]);
  expect(fake.shownIn(session).at(-1)).toEqual({ type: 'error', body: expect.stringContaining('approvers') });
});

it('ignores delegations when told to', async () => {
  const { tracker, types } = await delegated('ana', { delegation: false });
  expect(await tracker.list()).toEqual([]);
  expect(types()).toEqual([]);
});

it('shows progress, each ask and the ending once, and leaves the session in the matching state', async () => {
  const { tracker, connect, key, session, types } = await delegated();
  const states = [];
  for (const report of [updateOn(key), askingOn(key, 'c1'), updateOn(key), updateOn(key, { stage: 'done' })]) {
    await tracker.ensureReport(report);
    await connect().ensureReport(report);
    states.push(session.status);
  }
  expect(states).toEqual(['active', 'awaitingInput', 'active', 'complete']);
  expect(types()).toEqual(['thought', 'elicitation', 'thought', 'response']);
});

it('repeats the open ask in a session that starts later, and stays waiting after a refusal', async () => {
  const { fake, tracker, key } = await delegated();
  await tracker.ensureReport(askingOn(key, 'c1'));
  const later = fake.mention(key);
  await tracker.list();
  expect(fake.shownIn(later).at(-1)).toEqual({ type: 'elicitation', body: expect.stringContaining('contract of c1') });
  await tracker.conversation?.ensureComment(key, { id: 'note', text: 'That ask is over.' });
  expect(later.status).toBe('awaitingInput');
});

it('reads plain words in a session by the ask that was showing, and the stop button as a cancel', async () => {
  const { fake, tracker, listen, key, session } = await delegated();
  const heard = await listen();
  await tracker.ensureReport(askingOn(key, 'q1', 'Which language?', 'question'));
  fake.prompt(session, 'Welsh');
  await tracker.ensureReport(askingOn(key, 'c1'));
  for (const text of ['Approve, but shorter', 'Approve.', '/jidoka retry']) fake.prompt(session, text);
  fake.prompt(session, 'approve', fake.users.guest);
  fake.prompt(session, '', fake.users.ana, 'stop');
  fake.prompt(fake.mention(key, fake.users.ana, fake.users.otherApp), 'approve');
  expect(await heard()).toMatchObject([
    { askId: 'q1', intent: { kind: 'answer', text: 'Welsh' } },
    { askId: 'c1', intent: { kind: 'feedback', text: 'Approve, but shorter' } },
    { askId: 'c1', intent: { kind: 'approve' }, allowed: true },
    { intent: { action: 'retry' } },
    { intent: { kind: 'approve' }, allowed: false },
    { intent: { action: 'cancel' } },
  ]);
  expect(await heard()).toEqual([]);
});
