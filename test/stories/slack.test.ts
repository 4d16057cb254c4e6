import { mkdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { seen } from '../slack/blocks.ts';
import { botsOf } from '../slack/bots.ts';
import { FakeSlack } from '../slack/fake.ts';
import { ANA, CHANNEL, EVE } from '../slack/fake-workspace.ts';
import { Story, story, until } from '../support/story.ts';

/** A copy of the message as it first appears, which later edits leave as it is. */
const offered = async (slack: FakeSlack, label: string) =>
  structuredClone(await until(`the button "${label}"`, () => slack.offering(label)));

it('a card is filed, answered, revised and approved in Socket Mode, and old buttons and strangers are refused', async () => {
  const slack = await FakeSlack.start();
  const s = await story({
    env: slack.env,
    project: { autonomy: 'supervised', chat: slack.options() },
    script: {
      draft: (play) =>
        play.contract({ outcome: `Draft ${play.nth}.`, questions: play.nth === 1 ? ['In which language?'] : [] }),
      review: () => ({ findings: [{ severity: 'minor', file: 'src/a.txt', text: 'Could be warmer.' }] }),
    },
  });
  await botsOf(s);
  expect(await slack.command('add Add a greeting\nBe <kind> & brief, with no &lt;.')).toMatch(/^Filed /);

  await slack.click(await offered(slack, 'Answer'), 'Answer');
  const key = await s.firstKey();
  const question = await until('a dialog', () => slack.views[0]);
  expect(seen(question).text).toContain('In which language?');
  expect(await slack.submit(question, '  ')).toMatchObject({ response_action: 'errors' });
  expect(await slack.submit(question, 'Klingon', EVE)).toMatchObject({ response_action: 'errors' });
  expect(await slack.submit(question, 'French', ANA, { 'words.txt': 'Bonjour' })).toEqual({});
  expect(JSON.stringify(question.blocks)).toContain('file_input');

  const first = await offered(slack, 'Approve the contract');
  expect(s.agent.turns('draft')[1].prompt).toMatch(/Be <kind> & brief, with no &lt;\..*French/s);
  expect(s.agent.turns('draft')[1].attachments.map(({ path }) => readFileSync(path, 'utf8'))).toEqual(['Bonjour']);
  await slack.click(first, 'Approve the contract', EVE);
  expect(await until('a refusal', () => slack.told(EVE)[0])).toContain("not among this project's approvers");
  await slack.click(first, 'Give feedback');
  await slack.submit(await until('a dialog', () => slack.views[1]), 'Shorter, please.');
  const second = await until('a second contract', () => slack.showing('Draft 3.'));

  await slack.click(first, 'Approve the contract');
  await until('a refusal', () => slack.told(ANA).some((text) => text.includes('no longer open')));
  slack.limits['chat.postEphemeral'] = [4];
  await slack.submit({ ...slack.views[1], id: 'V0LATE' }, 'Too late.');
  await until('the refused words', () => slack.told(ANA).some((text) => /^Refused.*Too late\./s.test(text)));
  expect(slack.notes.every(({ thread_ts }) => thread_ts === first.thread_ts)).toBe(true);
  expect((await s.details(key)).contractApproval).toBeNull();
  expect(await slack.command('status')).toMatch(/Needs you \(1\).*Add a greeting/s);
  expect(await slack.command(`status ${key}`, EVE)).toContain('Draft 3.');

  const shown = structuredClone(second);
  for (const _delivery of [1, 2]) await slack.click(shown, 'Approve the contract', ANA, '1700000000.000001');
  const merge = await offered(slack, 'Approve the merge');
  expect(seen(merge).text).toMatch(/1 file changed.*The gate is green.*Could be warmer.*Cost: \$1\.50/s);
  expect(slack.told(ANA).filter((text) => text.startsWith('Refused'))).toHaveLength(2);

  await s.approve(key);
  await until('the ending', () => slack.showing('Merged as'));
  const [thread, ...others] = slack.threads().map((messages) => messages.map(seen));
  expect(others).toEqual([]);
  expect(thread.flatMap(({ buttons }) => buttons)).toEqual([]);
  expect(thread.slice(1).map(({ text }) => text.split('\n').at(-1))).toEqual([
    'Answered by ana/U0ANA (slack).',
    'Feedback given by ana/U0ANA (slack).',
    'Contract approved by ana/U0ANA (slack).',
    'Merge approved by ana (test).',
  ]);
  await slack.click(merge, 'Approve the merge');
  await until('a refusal', () => slack.told(ANA).some((text) => text.includes('is merged already')));
});

it('over HTTP, only what Slack signed counts, and commands and parks obey only approvers', async () => {
  const slack = await FakeSlack.start();
  const chat = slack.options({ mode: 'http' });
  const s = new Story({ env: slack.env, project: { chat, budget: { cardUsd: 0.25 } } });
  // Eve approves for another project of the same app, and that gives her no say here.
  const hers = { ...chat, channel: 'C0BLOG', approvers: [EVE.id] };
  const blog = { ...s.config().projects.shop, tracker: { kind: 'files', dir: 'posts' }, chat: hers } as const;
  mkdirSync(`${s.dir}/posts`);
  s.options.config = { projects: { blog } };
  const { handle } = await botsOf(await s.up());
  slack.endpoint = handle;

  const add = new URLSearchParams({
    command: '/jidoka',
    text: 'add Forged',
    user_id: ANA.id,
    channel_id: CHANNEL,
  }).toString();
  const requests = [
    slack.signed(add, Date.now(), 'another secret'),
    slack.signed(add, Date.now() - 6 * 60_000),
    new Request('http://127.0.0.1/webhooks/slack', { method: 'POST', body: add }),
    slack.signed(add + 'x'.repeat(5 * 2 ** 20)),
    slack.signed('payload=%7B'),
    slack.signed('payload=null'),
    slack.signed('ssl_check=1'),
  ];
  const answers = await Promise.all(requests.map(handle));
  expect(answers.map(({ status }) => status)).toEqual([401, 401, 401, 413, 400, 404, 200]);

  for (const words of ['add Mine', 'pause']) expect(await slack.command(words, EVE)).toContain('not among');
  expect(await slack.command('status', EVE, 'C0ELSEWHERE')).toContain('blog has spent');
  expect(await slack.command('status', { id: 'U0GUS', name: 'gus' }, 'C0ELSEWHERE')).toContain(
    "not a project's channel",
  );
  expect(await slack.command('approve everything')).toContain('/jidoka status KEY');
  for (const words of ['add', 'add --report']) expect(await slack.command(words)).toContain('needs a title');
  expect(await slack.command('status NOPE')).toContain('There is no card NOPE');
  expect(await slack.command('status --project blog')).toContain('Name one of shop');
  expect(await s.client.cards()).toEqual([]);

  expect(await slack.command('pause', ANA, 'C0ELSEWHERE')).toContain('shop is paused');
  await until('the pause', async () => (await slack.command('status')).includes('shop is paused'));
  expect(await slack.command('resume --project shop')).toBe('shop is resumed.');
  const filed = await slack.command('add Add a greeting', ANA, CHANNEL, 'one trigger');
  expect(await slack.command('add Add a greeting', ANA, CHANNEL, 'one trigger')).toBe(filed);

  const park = await offered(slack, 'Raise the cap');
  await slack.click(park, 'Cancel the card', EVE);
  expect(await until('a refusal', () => slack.told(EVE)[0])).toContain('not among');
  await slack.click(park, 'Raise the cap');
  const key = await s.firstKey();
  const cap = await until('a dialog', () => slack.views[0]);
  expect(await slack.submit(cap, 'plenty')).toMatchObject({ errors: { text: expect.stringContaining('dollars') } });
  expect(await slack.command(`pause ${key}`)).toBe(`${key}: Paused.`);
  expect(await slack.command(`resume ${key}`)).toBe(`${key}: Resumed.`);
  await slack.submit(cap, '$5');
  await until('the ending', () => slack.showing('Merged as'));
  expect(await slack.command(`feedback ${key}`)).toContain('feedback KEY TEXT');
  expect(await slack.command(`feedback ${key} In\nWelsh.`)).toContain('follow-up');
});

it('the thread and the socket catch up after Slack was down, and a click is kept while the workers are', async () => {
  const slack = await FakeSlack.start();
  slack.isDown = true;
  const s = await story({ env: slack.env, project: { autonomy: 'approve-merge', chat: slack.options() } });
  const { logged, stop } = await botsOf(s);
  const key = await s.add('Add a greeting');
  const ask = await s.asks(key, 'merge');
  expect(logged).toEqual([expect.stringContaining('cannot receive button clicks')]);
  slack.isDown = false;
  const merge = await offered(slack, 'Cancel the card');

  const opened = () => slack.calls.filter((method) => method === 'apps.connections.open').length;
  await until('a connection', () => slack.connections === 1);
  for (const end of [() => slack.cutSockets(), () => slack.refreshSockets()]) {
    const before = opened();
    end();
    await until('a new connection', () => opened() > before && slack.connections === 1);
  }

  await stop();
  await until('the socket to close', () => slack.connections === 0);
  await botsOf(await s.up([]));
  await slack.click(merge, 'Cancel the card');
  expect(await until('a note', () => slack.told(ANA)[0])).toMatch(/^Queued\./);
  await slack.click(merge, 'Approve the merge');
  await until('a second note', () => slack.told(ANA)[1]);
  await s.up();
  expect((await s.settled(key, ask)).status).toBe('Dropped. Cancelled by ana/U0ANA.');
  const refusals = () => slack.messages.filter(({ text }) => text.includes('refused'));
  await until('the refusal', () => refusals()[0]);
  expect(refusals()).toMatchObject([{ text: expect.stringContaining(`<@${ANA.id}>`), thread_ts: merge.thread_ts }]);
  expect(seen(refusals()[0]).text).toContain('dropped');
});
