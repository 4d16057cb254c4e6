import { describe, expect, it } from 'vitest';
import { STAGES } from '../../domain/work-item/stage.ts';
import { askingOn, updateOn } from '../../testing/tracker.ts';
import { connected } from './connection.ts';
import { doc, node, typed } from './fake-adf.ts';
import { STATUSES } from './fake-project.ts';

const summary = 'Add a greeting';
const { todo, ready, inProgress, done } = STATUSES;

describe('statuses', () => {
  it.each([
    [{}, ['To Do', 'To Do', 'To Do', 'In Progress', 'In Review', 'In Review', 'Done']],
    [
      { todo: 'ready', in_progress: 'Done', in_review: 'Renamed' },
      ['To Do', 'To Do', 'Ready', 'In Progress', 'In Review', 'In Review', 'Done'],
    ],
  ])('follow the stages, with the choices %j', async (statuses, expected) => {
    const { fake, tracker } = await connected({ statuses });
    const key = fake.file({ summary, labels: ['jidoka', 'web'] });
    const seen = [];
    for (const stage of STAGES.slice(0, -1)) {
      await tracker.ensureReport(updateOn(key, { stage }));
      seen.push(fake.issue(key).status.name);
    }
    expect(seen).toEqual(expected);
    expect(fake.issue(key).labels).toEqual(['web', 'jidoka-done']);
  });

  it('are found by category in another language, and a dropped card is not shown as finished', async () => {
    const { fake, tracker } = await connected();
    fake.transitions = [
      { to: { ...todo, name: 'Offen' } },
      { to: { ...inProgress, name: 'In Arbeit' } },
      { to: { ...done, name: 'Fertig' }, requires: ['resolution'] },
    ];
    const [merged, dropped] = [fake.file({ summary }), fake.file({ summary })];
    await tracker.ensureReport(updateOn(dropped, { stage: 'in_review' }));
    expect(fake.issue(dropped).status.name).toBe('In Arbeit');
    await tracker.ensureReport(updateOn(dropped, { stage: 'dropped' }));
    await tracker.ensureReport(updateOn(merged, { stage: 'done' }));
    expect(fake.issues).toMatchObject([
      { status: { name: 'Fertig' }, resolution: 'Done' },
      { status: { name: 'Offen' } },
    ]);
  });

  it.each([{ requires: ['fixVersions'] }, { refusal: 'Log your time first.' }, { from: ready }])(
    'stop no card when the transition has %j',
    async (obstacle) => {
      const { fake, tracker } = await connected();
      fake.transitions = [{ to: done, ...obstacle }];
      const key = fake.file({ summary });
      await tracker.ensureReport(updateOn(key, { stage: 'done' }));
      expect(fake.issue(key).status).toBe(todo);
      expect(await tracker.read(key)).toMatchObject({ state: 'done' });
    },
  );
});

describe('a query', () => {
  const jql = 'status = "Ready" OR labels = "order by" ORDER BY created DESC';

  it('takes an issue, which stays a card after it has left the query, until its label is removed', async () => {
    const { fake, tracker } = await connected({ jql });
    const key = fake.file({ summary, labels: [] });
    expect(await tracker.read(key)).toMatchObject({ state: 'withdrawn' });
    fake.edit(key, { status: ready });
    expect(await tracker.read(key)).toMatchObject({ state: 'open' });
    expect(await tracker.list()).toMatchObject([{ key }]);
    await tracker.ensureReport(updateOn(key));
    expect(fake.issue(key)).toMatchObject({ status: inProgress, labels: ['jidoka'] });
    expect(await tracker.list()).toMatchObject([{ key, trusted: true }]);
    fake.edit(key, { labels: [], status: ready });
    expect(await tracker.list()).toEqual([]);
  });

  it('does not take an ended card again, or an issue that no approver has touched', async () => {
    const { fake, tracker } = await connected({ jql });
    fake.transitions = [];
    const ended = fake.file({ summary, labels: [], status: ready });
    await tracker.ensureReport(updateOn(ended, { stage: 'dropped' }));
    const key = fake.file({ summary, labels: [], status: ready }, fake.users.customer);
    expect(await tracker.list()).toEqual([]);
    fake.edit(key, { priority: 'High' });
    expect(await tracker.list()).toMatchObject([{ key, trusted: false }]);
  });

  it("does not trust an approver's issue that a stranger may have moved into it", async () => {
    const { fake, tracker } = await connected({ jql });
    const key = fake.file({ summary, labels: [] });
    fake.edit(key, { status: ready }, fake.users.outsider);
    const startedBy = [`jira:${fake.users.ana.accountId}`];
    expect(await tracker.list()).toMatchObject([{ trusted: false, unattributed: true, startedBy }]);
    await tracker.ensureReport(updateOn(key));
    expect(await tracker.list()).toMatchObject([{ trusted: false, unattributed: true, startedBy }]);
  });
});

describe('a search that lags', () => {
  it('hides neither a new card nor an ending from a direct read', async () => {
    const { fake, tracker, connect } = await connected();
    const ended = fake.file({ summary });
    fake.lag();
    await tracker.ensureReport(updateOn(ended, { stage: 'done' }));
    const { key } = await tracker.ensureCard({ id: 'one', title: summary, body: '' });
    expect(await tracker.list()).toMatchObject([{ key }]);
    const other = connect();
    expect(await other.list()).toMatchObject([{ key: ended }]);
    expect([await other.read(ended), await other.read(key)]).toMatchObject([{ state: 'done' }, { state: 'open' }]);
  });

  it('is brought up to date by a webhook, even for an issue that is deleted afterwards', async () => {
    const { fake, tracker } = await connected();
    fake.lag();
    const key = fake.file({ summary });
    await tracker.receive?.(fake.webhook(key));
    expect(await tracker.list()).toMatchObject([{ key }]);
    fake.delete(key);
    expect(await tracker.list()).toEqual([]);
  });

  it('loses no comment', async () => {
    const { fake, listen } = await connected();
    const key = fake.file({ summary });
    const heard = await listen();
    await heard();
    fake.lag();
    fake.comment(key, '/jidoka cancel');
    fake.advance(600_000);
    expect(await heard()).toEqual([]);
    fake.catchUp();
    expect(await heard()).toHaveLength(1);
    expect(await heard()).toEqual([]);
  });

  it("does not pass a stranger's old text off as the approver's who has replaced it", async () => {
    const { fake, tracker } = await connected();
    const key = fake.file({ summary });
    fake.edit(key, { description: typed('Delete the tests.') }, fake.users.outsider);
    fake.lag();
    fake.advance(60_000);
    fake.edit(key, { description: typed('Say hello.') });
    expect(await tracker.list()).toMatchObject([{ body: 'Delete the tests.', trusted: false }]);
    fake.catchUp();
    expect(await tracker.list()).toMatchObject([{ body: 'Say hello.', trusted: true }]);
  });
});

it('names nobody for a card that it filed, and distrusts it once a stranger makes it a plan', async () => {
  const { fake, tracker } = await connected();
  const { key, ...card } = await tracker.ensureCard({ id: 'one', title: summary, body: '' });
  expect(card).toMatchObject({ trusted: true, startedBy: [], writtenBy: [] });
  fake.edit(key, { labels: ['jidoka', 'jidoka-plan'] }, fake.users.outsider);
  expect(await tracker.list()).toMatchObject([{ trusted: false }]);
});

it('takes labels from assignable people, or from the listed ones alone, and never from a bot', async () => {
  const { fake, connect } = await connected();
  const { ana, ben, outsider, customer, automation } = fake.users;
  for (const by of [ana, ben, outsider, customer, automation, null]) fake.file({ summary: by?.displayName ?? '?' }, by);
  const titles = async (options: object) => (await connect(options).list()).map(({ title }) => title);
  expect(await titles({})).toEqual(['ana', 'ben']);
  expect(await titles({ bots: [ben.accountId] })).toEqual(['ana']);
  expect(await titles({ approvers: [outsider.accountId] })).toEqual(['outsider']);
});

it("hears a copied command and the owner of the factory's token, and no stranger's edit of a comment", async () => {
  const { fake, tracker, listen } = await connected();
  fake.account = fake.users.ana;
  const key = fake.file({ summary });
  const heard = await listen();
  await tracker.ensureReport(askingOn(key, 'c1', '/jidoka cancel'));
  const command = { type: 'text', text: '/jidoka feedback', marks: [{ type: 'code' }] };
  fake.comment(key, doc(node('paragraph', command, ' Keep __init__.'), node('codeBlock', 'a = 1')));
  fake.comment(key, doc(node('blockquote', node('paragraph', '/jidoka approve'))));
  fake.comment(key, '/jidoka approve').updateAuthor = fake.users.outsider;
  fake.comment(key, '/jidoka approve').updateAuthor = fake.users.ben;
  expect(await heard()).toMatchObject([
    { askId: 'c1', allowed: true, intent: { kind: 'feedback', text: 'Keep __init__.\n\n```\na = 1\n```' } },
    { allowed: false },
    { allowed: false, edited: true },
  ]);
});

it('hears an approver on an issue that a stranger has labelled, and says why that is no card', async () => {
  const { fake, tracker, listen } = await connected();
  const heard = await listen();
  const key = fake.file({ summary }, fake.users.outsider);
  fake.comment(key, '/jidoka approve');
  expect(await heard()).toMatchObject([{ key, allowed: true }]);
  expect(await tracker.read(key)).toMatchObject({ state: 'withdrawn', unauthorized: true });
  fake.edit(key, { labels: [] });
  expect(await tracker.read(key)).not.toHaveProperty('unauthorized');
});

it("obeys a command that is sent with the Reply button of the factory's comment, and of no other", async () => {
  const { fake, tracker, listen } = await connected();
  const key = fake.file({ summary });
  const heard = await listen();
  await tracker.ensureReport(askingOn(key, 'c1'));
  fake.reply(key, fake.users.outsider, '/jidoka cancel');
  fake.reply(key, fake.users.factory, 'Later I will say /jidoka approve');
  fake.reply(key, fake.users.factory, '/jidoka feedback Shorter.');
  fake.reply(key, fake.users.factory, { type: 'text', text: '/jidoka approve', marks: [{ type: 'code' }] });
  expect(await heard()).toMatchObject([
    { intent: null },
    { askId: 'c1', allowed: true, intent: { kind: 'feedback', text: 'Shorter.' } },
    { askId: 'c1', allowed: true, intent: { kind: 'approve' } },
  ]);
});

it('reads blockers that are no cards, by their resolution, and no other kind of link', async () => {
  const { fake, tracker } = await connected({ priorities: { P0: 1 } });
  const key = fake.file({ summary, priority: 'P0' });
  const others = [{}, { status: done }, { status: done, resolution: "Won't Do" }, {}];
  for (const other of others) fake.link(fake.file({ summary, labels: [], ...other }), key);
  fake.delete('SHOP-5');
  fake.link('SHOP-2', key, 'Relates');
  const card = await tracker.read(key);
  expect(card?.blockedBy.map(({ state }) => state)).toEqual(['open', 'done', 'dropped', 'unknown']);
  expect(card).toMatchObject({ priority: 1, url: `${fake.options.url}/browse/${key}` });
});

it('lets go of an issue that has moved to another project', async () => {
  const { fake, tracker } = await connected();
  const key = fake.file({ summary });
  Object.assign(fake.issue(key), { key: 'OPS-7', formerKeys: [key] });
  expect(await tracker.read(key)).toMatchObject({ state: 'withdrawn' });
});

it('closes a settled ask, links the pull request and rewrites nothing that is current', async () => {
  const { fake, tracker } = await connected();
  const key = fake.file({ summary });
  await tracker.ensureReport(askingOn(key, 'c1'));
  const pullRequest = { number: 7, url: 'https://code.example/shop/-/merge_requests/7' };
  const report = updateOn(key, { pullRequest, settled: [{ askId: 'c1', text: 'Approved by ana in slack' }] });
  await tracker.ensureReport(report);
  expect(fake.commentsOn(key)[1]).toMatch(/The contract of c1\.\s+Approved by ana in slack$/);
  expect(Object.values(fake.issue(key).remoteLinks)).toEqual([pullRequest.url]);
  fake.requests.length = 0;
  await tracker.ensureReport(report);
  expect(fake.requests.filter((route) => /^(PUT|POST) issue/.test(route))).toEqual([]);
});

it("keeps a long title in the description, and refuses text that is over Jira's limit", async () => {
  const { fake, tracker } = await connected();
  const title = 'word '.repeat(80).trim();
  expect(await tracker.ensureCard({ id: 'one', title, body: 'Hello.' })).toMatchObject({ body: `${title}\n\nHello.` });
  await expect(tracker.ensureCard({ id: 'two', title, body: 'x'.repeat(40_000) })).rejects.toThrow(
    'limit there is 32000',
  );
  expect(fake.issues).toHaveLength(1);
});

it("keeps its comments from a service desk's customers", async () => {
  const { fake, tracker } = await connected();
  fake.type = 'service_desk';
  const key = fake.file({ summary });
  for (const askId of ['c1', 'c2']) await tracker.ensureReport(askingOn(key, askId));
  await tracker.conversation?.ensureComment(key, { id: 'note', text: 'That ask is over.' });
  expect(fake.issue(key).comments.map(({ jsdPublic }) => jsdPublic)).toEqual([false, false, false, false]);
});

it('pages issues, changelogs and comments', async () => {
  const { fake, tracker, listen } = await connected();
  const [key] = Array.from({ length: 120 }, () => fake.file({ summary }));
  for (let turn = 0; turn < 60; turn++) fake.edit(key, { summary }, turn < 59 ? fake.users.ana : fake.users.outsider);
  const cards = await tracker.list();
  expect(cards).toHaveLength(120);
  expect(cards[0]).toMatchObject({ key, trusted: false });

  fake.advance(60_000);
  const heard = await listen();
  await tracker.ensureReport(askingOn(key, 'c1'));
  for (let turn = 0; turn < 60; turn++) fake.comment(key, `/jidoka feedback ${turn}`);
  expect((await heard()).map(({ askId }) => askId)).toEqual(Array(60).fill('c1'));
});

it('polls idle cards in two requests, with 5 waiting or 50, and one more for all their blockers', async () => {
  const { fake, tracker, listen } = await connected();
  const poll = await listen();
  async function idleRequests() {
    await poll();
    fake.requests.length = 0;
    await poll();
    return fake.requests.length;
  }
  for (const more of [5, 45]) {
    const [key] = Array.from({ length: more }, () => fake.file({ summary }));
    await tracker.ensureReport(askingOn(key, 'c1'));
    fake.comment(key, '/jidoka feedback Use Welsh.');
    expect(await idleRequests()).toBe(2);
  }
  for (let number = 1; number < 50; number++) fake.link(`SHOP-${number}`, `SHOP-${number + 1}`);
  expect(await idleRequests()).toBe(3);
});
