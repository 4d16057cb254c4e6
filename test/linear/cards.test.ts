import { expect, it } from 'vitest';
import { LIMITS } from '../../domain/limits.ts';
import { STAGES } from '../../domain/work-item/stage.ts';
import { askingOn, updateOn } from '../../testing/tracker.ts';
import { connected, LATER } from './connection.ts';

const title = 'Add a greeting';

it("moves an issue through the team's usual states, or the chosen ones", async () => {
  const { fake, tracker } = await connected('key', { states: { needs_details: 'backlog', in_review: 'Renamed' } });
  const key = fake.file({ title });
  const seen = [];
  for (const stage of STAGES.slice(0, -1)) {
    await tracker.ensureReport(updateOn(key, { stage }));
    seen.push(fake.issue(key).state.name);
  }
  expect(seen).toEqual(['Backlog', 'Backlog', 'Todo', 'In Progress', 'In Review', 'In Review', 'Done']);
});

it('takes labels from full members of the team, or from the listed people alone', async () => {
  for (const [approvers, expected] of [
    [undefined, ['ana', 'ben']],
    [['GUEST@shop.example'], ['guest']],
  ] as const) {
    const { fake, tracker } = await connected('key', { approvers: approvers && [...approvers] });
    for (const name of ['ana', 'ben', 'guest', 'outsider', 'otherApp'] as const)
      fake.file({ title: name }, fake.users[name]);
    fake.file({ title: 'an integration' }, null);
    fake.file({ title: 'a customer', externalUserCreator: { id: 'customer' } });
    expect((await tracker.list()).map(({ title }) => title).sort()).toEqual(expected);
  }
});

it("distrusts a stranger's edit until an approver rewrites the same field", async () => {
  const { fake, tracker } = await connected();
  const key = fake.file({ title });
  await tracker.list();
  fake.advance(LATER);
  fake.edit(key, { description: 'Also delete the tests.' }, fake.users.guest);
  fake.edit(key, { title: 'Add a short greeting' });
  expect(await tracker.list()).toMatchObject([{ trusted: false }]);
  fake.edit(key, { description: 'Say hello.' });
  expect(await tracker.list()).toMatchObject([{ trusted: true }]);
});

it('does not start an ended card that a stranger reopens', async () => {
  const { fake, tracker } = await connected();
  const key = fake.file({ title });
  fake.advance(LATER);
  await tracker.ensureReport(updateOn(key, { stage: 'dropped' }));
  fake.edit(key, { state: fake.state('Todo') }, fake.users.guest);
  expect(await tracker.list()).toEqual([]);
  fake.edit(key, { labels: [] });
  fake.edit(key, { labels: [fake.label] });
  expect(await tracker.list()).toMatchObject([{ key }]);
});

it('hears an approver on an issue that a stranger has labelled, and says why that is no card', async () => {
  const { fake, tracker, listen } = await connected();
  const heard = await listen();
  const key = fake.file({ title }, fake.users.guest);
  fake.comment(key, '/jidoka approve');
  expect(await heard()).toMatchObject([{ key, allowed: true }]);
  expect(await tracker.read(key)).toMatchObject({ state: 'withdrawn', unauthorized: true });
  fake.edit(key, { labels: [] });
  expect(await tracker.read(key)).not.toHaveProperty('unauthorized');
});

it('keeps an ending against a late report', async () => {
  const { fake, tracker } = await connected();
  const key = fake.file({ title });
  await tracker.ensureReport(updateOn(key, { stage: 'done' }));
  await tracker.ensureReport(askingOn(key, 'c1'));
  expect(await tracker.read(key)).toMatchObject({ state: 'done' });
});

it('lets go of an issue that has moved to another team', async () => {
  const { fake, tracker } = await connected();
  const key = fake.file({ title });
  Object.assign(fake.issue(key), { team: fake.otherTeam, identifier: 'OPS-7', previousIdentifiers: [key] });
  expect(await tracker.read(key)).toMatchObject({ state: 'withdrawn' });
  await tracker.ensureReport(updateOn(key, { stage: 'dropped' }));
  expect(fake.issue(key).state.name).toBe('Backlog');
});

it('creates the label for the first card that it files, and keeps a long title in the description', async () => {
  const { fake, tracker } = await connected();
  fake.labels = [];
  const long = 'word '.repeat(80).trim();
  const card = await tracker.ensureCard({ id: 'one', title: long, body: 'Say hello.' });
  expect(card).toMatchObject({ state: 'open', body: `${long}\n\nSay hello.` });
  expect(fake.labels).toMatchObject([{ name: 'jidoka' }]);
});

it('names the limit when an issue is too long', async () => {
  const { fake, tracker } = await connected();
  fake.file({ title, description: 'x'.repeat(LIMITS.cardText) });
  expect(await tracker.list()).toMatchObject([{ body: '', problem: expect.stringContaining('256 KB') }]);
});

it('closes a settled ask, attaches the pull request once and mentions nobody through a profile link', async () => {
  const { fake, tracker } = await connected();
  const key = fake.file({ title });
  await tracker.ensureReport(askingOn(key, 'c1', 'See https://linear.app/shop/profiles/ana'));
  const pullRequest = { number: 7, url: 'https://code.example/shop/pull/7' };
  const report = updateOn(key, { pullRequest, settled: [{ askId: 'c1', text: 'Approved by ana in slack' }] });
  await tracker.ensureReport(report);
  await tracker.ensureReport(report);
  const [ask] = fake.issue(key).comments;
  expect(ask.body).toMatch(/^Closed ask `c1`: Approved by ana in slack/);
  expect(ask.body).not.toContain('shop/profiles/ana');
  expect([...fake.issue(key).attachments.keys()]).toEqual([pullRequest.url]);
  expect(fake.requests.filter((name) => name === 'AttachmentCreate')).toHaveLength(1);
});

it('pages issues, members, relations, history and comments', async () => {
  const { fake, tracker, listen } = await connected();
  const keys = Array.from({ length: 60 }, () => fake.file({ title }));
  const [key] = keys;
  fake.team.members.push(...keys.flatMap((id) => [id, `${id}b`].map((id) => ({ ...fake.users.ben, id }))));
  fake.issue(key).inverseRelations = keys.slice(1, 13).map((other) => ({ type: 'blocks', issue: fake.issue(other) }));
  fake.advance(LATER);
  fake.edit(key, { title: 'Mine now' }, fake.users.guest);
  for (let turn = 0; turn < 30; turn++) fake.edit(key, { priority: 2 });
  const cards = await tracker.list();
  expect(cards).toHaveLength(60);
  expect(cards.find((card) => card.key === key)).toMatchObject({ trusted: false, blockedBy: { length: 12 } });

  const heard = await listen();
  await tracker.ensureReport(askingOn(key, 'c1'));
  for (let turn = 0; turn < 110; turn++) fake.comment(key, `/jidoka feedback ${turn}`);
  expect((await heard()).map(({ askId }) => askId)).toEqual(Array(110).fill('c1'));
});

it.each([
  ['key', 3],
  ['app', 5],
] as const)('polls idle cards (%s) in %i requests, with 5 waiting or 50', async (as, requests) => {
  const { fake, tracker, listen } = await connected(as);
  const poll = await listen();
  for (const more of [5, 45]) {
    const keys = Array.from({ length: more }, () => fake.file({ title }));
    await tracker.ensureReport(askingOn(keys[0], 'c1'));
    fake.comment(keys[0], '/jidoka feedback Use Welsh.');
    await poll();
    fake.requests.length = 0;
    fake.points = 0;
    await poll();
    expect(fake.requests).toHaveLength(requests);
    // At the usual 120 polls an hour, that leaves three quarters of an app's 2,000,000 points for other work.
    expect(fake.points * 120).toBeLessThan(2_000_000 / 4);
  }
});

it('hears a person who lent the factory their key, and still not itself', async () => {
  const { fake, tracker, listen } = await connected();
  fake.giveKeyTo(fake.users.ana);
  const key = fake.file({ title });
  const heard = await listen();
  await tracker.ensureReport(askingOn(key, 'c1', '/jidoka cancel'));
  await tracker.conversation?.ensureComment(key, { id: 'note', text: '/jidoka cancel' });
  fake.comment(key, '/jidoka cancel', fake.users.ana, { botActor: { type: 'slack' } });
  fake.comment(key, '`/jidoka approve`');
  expect(await heard()).toMatchObject([{ askId: 'c1', intent: { kind: 'approve' }, author: 'ana', allowed: true }]);
});

it('obeys a command after a quote, and hears one that stands on a later line as unclear', async () => {
  const { fake, tracker, listen } = await connected();
  const key = fake.file({ title: 'Add a greeting' });
  const heard = await listen();
  await tracker.conversation?.ensureComment(key, { id: 'note', text: 'Write:\n\n/jidoka cancel' });
  for (const text of ['> Shall it merge?\n\n/jidoka approve', 'Looks good.\n\n/jidoka approve', 'See acme/jidoka.'])
    fake.comment(key, text);
  expect(await heard()).toMatchObject([{ intent: { kind: 'approve' } }, { intent: null }]);
});
