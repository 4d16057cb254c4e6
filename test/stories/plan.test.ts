import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowNotFoundError } from '@temporalio/client';
import { expect, test } from 'vitest';
import { ids, toCard } from '../../workflows/messages.ts';
import { BUILDERS, blueprint, filePlan, memberOf, planned, requirement } from '../support/plans.ts';
import type { Play } from '../support/playing-agent.ts';
import { git } from '../support/repository.ts';
import { ANA, Story, story, until } from '../support/story.ts';

const DIAMOND = [planned('a'), planned('b', ['a']), planned('c', ['a']), planned('d', ['b', 'c'])];
const keyOf = (s: Story, plan: string, id: string) =>
  until(`${id} being filed`, async () => (await memberOf(s, plan, id))?.key);

test('one approval takes an empty repository through a diamond of cards to a proved plan', async () => {
  const requirements = [requirement('test -f src/d.txt'), requirement(null, { id: 'R2', quote: 'payment by card' })];
  const cards = DIAMOND.map((card) => ({ ...card, requirements: ['R1', 'R2'] }));
  const s = new Story({
    script: {
      ...BUILDERS,
      plan: () => blueprint(cards, requirements),
      judge: () => ({ grades: [{ requirement: 'R2', verdict: 'met', evidence: 'See src/c.txt.' }] }),
      async implement(play) {
        // Neither of the middle two can finish until both have begun.
        if (play.title === 'b' || play.title === 'c') await until('both', () => s.agent.turns('implement').length >= 3);
        return BUILDERS.implement?.(play);
      },
    },
  });
  const empty = join(s.dir, 'empty.git');
  git(s.dir, 'init', '--bare', '-b', 'trunk', empty);
  s.options.project = { repo: empty, autonomy: 'approve-contract' };
  await s.up();

  const key = await filePlan(s);
  const ask = await s.asks(key, 'contract');
  expect(ask.text).toContain('After b, c.');
  await s.approve(key);
  const done = await s.merges(key, ask);

  const subjects = git(empty, 'log', '--reverse', '--format=%s', 'trunk').split('\n');
  expect([subjects[1], subjects[4], subjects.length]).toEqual(['a', 'd', 5]);
  const view = await s.client.planView({ key });
  expect(view.requirements.map(({ verdict, checkedBy }) => [verdict, checkedBy])).toEqual([
    ['met', 'command'],
    ['met', 'judge'],
  ]);
  expect(view.provedAt).toBe(git(empty, 'rev-parse', 'trunk'));
  expect(done.totalUsd).toBe(0.25 * s.agent.requests.length);
  expect(s.agent.turns('plan')[0]?.prompt).toContain('The repository is empty');
});

test('a plan whose cards all merge and whose requirement still fails files two repair cards, then parks', async () => {
  const check = 'seq 900; echo FAIL: no "tea"; seq 900; false';
  const s = await story({
    script: { plan: () => blueprint([planned('a', [], { scope: ['src/**'] })], [requirement(check)]) },
  });
  const key = await filePlan(s);
  const ask = await s.parks(key, 'gate_red');
  expect(ask.text).toContain('FAIL: no tea');
  const { cards, requirements } = await s.client.planView({ key });
  expect(cards.map(({ id, stage }) => `${id} ${stage}`)).toEqual(['a done', 'repair-1 done', 'repair-2 done']);
  expect(requirements[0]?.verdict).toBe('unmet');
});

test('a plan files no repair that would bring back what a person has reverted', async () => {
  let reverted = false;
  const s = await story({
    script: {
      ...BUILDERS,
      plan: () => blueprint([planned('a'), planned('b')], [requirement('test -f src/a.txt')]),
      async implement(play) {
        if (play.title === 'b') await until('the revert', () => reverted);
        return BUILDERS.implement?.(play);
      },
    },
  });
  const key = await filePlan(s);
  const first = await keyOf(s, key, 'a');
  await s.merges(first);
  await s.merges((await s.client.revert({ key: first })).key);
  reverted = true;
  const ask = await s.parks(key, 'plan_wrong');
  expect([ask.text, s.repo.files()]).toEqual([
    expect.stringContaining('now reverted'),
    expect.not.arrayContaining(['src/a.txt']),
  ]);

  await s.control(key, 'retry');
  await s.merges(key, ask);
  expect((await s.client.planView({ key })).cards.map(({ id }) => id)).toEqual(['a', 'b']);
});

test('a bad plan gets one corrective turn, and nothing is built from a second', async () => {
  const s = await story({
    script: { plan: () => blueprint([planned('a', ['b']), planned('b', ['a'], { quote: 'Sell coffee' })]) },
  });
  const ask = await s.parks(await filePlan(s), 'plan_wrong');
  expect(ask.text).toMatch(/quote of b is not in the brief[\s\S]*block each other/);
  expect(s.roles()).toEqual(['plan', 'plan']);
  expect(s.agent.requests[1]?.prompt).toContain('block each other');
});

test("a question holds only what depends on it, and its answer is a decision for the plan's later cards", async () => {
  const s = await story({
    script: {
      ...BUILDERS,
      plan: () => blueprint([planned('a'), planned('b'), planned('c', ['a'])]),
      implement: (play) =>
        play.title === 'a' && play.nth === 1
          ? { status: 'needs_input', question: 'Which currency?' }
          : BUILDERS.implement?.(play),
    },
  });
  const key = await filePlan(s);
  const a = await keyOf(s, key, 'a');
  await s.asks(a, 'question');
  await s.merges(await keyOf(s, key, 'b'));
  expect((await memberOf(s, key, 'c'))?.key).toBeNull();

  await s.answer(a, 'Yen.');
  await s.merges(key);
  expect(s.agent.turns('draft', await keyOf(s, key, 'c'))[0]?.prompt).toMatch(
    /D1\. Question: Which currency\?\s+Answer from ana: Yen\./,
  );
});

test("a plan's approval covers neither a wider scope nor a protected path", async () => {
  const scopes = { wide: ['src/**'], rules: ['CLAUDE.md'] };
  const s = await story({
    project: { autonomy: 'approve-contract' },
    script: {
      plan: () => blueprint([planned('wide'), planned('rules', [], { scope: scopes.rules })]),
      draft: (play) => play.contract({ scope: { in: scopes[play.title as 'wide'], out: [] } }),
    },
  });
  const key = await filePlan(s);
  await s.asks(key, 'contract');
  await s.approve(key);
  for (const id of ['wide', 'rules']) await s.asks(await keyOf(s, key, id), 'contract');
  expect(s.roles()).not.toContain('implement');
});

test('a wrong contract leads to a revision that keeps merged work, and only a person may weaken a requirement', async () => {
  const s = await story({
    script: {
      ...BUILDERS,
      plan: ({ nth }) =>
        nth === 1
          ? blueprint([planned('a'), planned('b', ['a'])], [requirement('test -f src/b.txt')])
          : blueprint([planned('c', ['a'])], [requirement('test -f src/c.txt')]),
      readiness: ({ title }) => ({ ready: title !== 'b', problem: 'There is no till.' }),
    },
  });
  const key = await filePlan(s);
  const ask = await s.asks(key, 'contract');
  expect(ask.text).toContain('changes what a person asked for');
  expect(s.agent.turns('plan')[1]?.prompt).toContain('There is no till.');
  await s.approve(key);
  await s.merges(key, ask);

  expect(s.agent.turns('implement').map(({ card }) => card.title)).toEqual(['a', 'c']);
  expect((await s.client.planView({ key })).amendments).toMatchObject([{ was: { id: 'R1' }, by: 'ana' }]);
  await expect.poll(() => s.client.cards()).toContainEqual(expect.objectContaining({ title: 'b', stage: 'dropped' }));
});

test('cancelling a plan cancels its unmerged cards', async () => {
  const implement = (play: Play) => (play.title === 'a' ? BUILDERS.implement?.(play) : play.hang());
  const s = await story({ script: { ...BUILDERS, implement, plan: () => blueprint(DIAMOND) } });
  const key = await filePlan(s);
  await until('b and c', () => s.agent.turns('implement').length === 3);
  await s.control(key, 'cancel');
  const stages = async () =>
    (await s.client.cards())
      .map(({ stage }) => stage)
      .sort()
      .join();
  await until('the endings', async () => (await stages()) === 'done,dropped,dropped,dropped');
  expect(s.repo.commits()).toBe(2);
});

test('a card that closes while it tells its plan judges every reply that Temporal took', async () => {
  const draft = (play: Play) => play.contract({ questions: ['Which tea?'] });
  const s = await story({ script: { draft, plan: () => blueprint([planned('a')]) } });
  const key = await keyOf(s, await filePlan(s), 'a');
  await s.asks(key, 'question');
  const card = s.factory.gateway.client.workflow.getHandle(ids.card(s.taskQueue, { project: 'shop', key }));
  await card.signal(toCard.replies.control, { id: 'cancel', action: 'cancel', by: ANA });

  const taken = ['cancel'];
  try {
    // A card keeps 200 outcomes.
    while (taken.length < 200) {
      const id = `late-${taken.length}`;
      await card.signal(toCard.replies.approve, { id, by: ANA });
      taken.push(id);
      await sleep(15);
    }
  } catch (error) {
    expect(error).toBeInstanceOf(WorkflowNotFoundError);
  }
  await card.result();
  expect((await card.query(toCard.state)).replies.map(({ id }) => id)).toEqual(taken);
});

test("a plan's cards stop at its budget, and go on when that is raised", async () => {
  const s = await story({
    project: { budget: { planUsd: 0.75 } },
    script: { ...BUILDERS, plan: () => blueprint([planned('a')]) },
  });
  const key = await filePlan(s);
  const ask = await s.parks(key, 'budget');
  expect(s.roles()).toEqual(['plan', 'draft', 'readiness']);
  await s.control(key, 'retry', 5);
  await s.merges(key, ask);
});

test('a requirement that the judge passes over is reported as not checked, and needs a person', async () => {
  const s = await story({
    script: { ...BUILDERS, plan: () => blueprint([planned('a')], [requirement(null)]), judge: () => ({ grades: [] }) },
  });
  const key = await filePlan(s);
  const ask = await s.parks(key, 'review_failed');
  await s.approve(key);
  expect((await s.merges(key, ask)).status).toContain('not all of it was checked');
  expect(JSON.stringify((await s.details(key)).story)).toContain('Every requirement that could be checked is met.');
  expect(await s.client.planView({ key })).toMatchObject({ acceptedBy: 'ana', requirements: [{ verdict: 'unknown' }] });
});

test('a proof whose set-up fails has checked nothing, and pays for no repair', async () => {
  const s = new Story({ script: { ...BUILDERS, plan: () => blueprint([planned('a')]) } });
  s.options.project = { setup: [`! git -C '${s.repo.origin}' cat-file -e main:src/a.txt`] };
  await s.up();
  const key = await filePlan(s);
  await s.parks(key, 'review_failed');
  expect((await s.client.planView({ key })).cards).toHaveLength(1);
});

test('a check whose program the host lacks has checked nothing, and pays for no repair', async () => {
  const s = await story({
    script: { ...BUILDERS, plan: () => blueprint([planned('a')], [requirement('no-such-tool src')]) },
  });
  expect((await s.parks(await filePlan(s), 'review_failed')).text).toMatch(/no-such-tool: (command )?not found/);
  expect(s.agent.turns('implement')).toHaveLength(1);
});

test('an empty or oversized brief is refused, and a contradictory one gets its question first', async () => {
  const s = await story({ script: { plan: () => ({ ...blueprint([], []), questions: ['Free or paid?'] }) } });
  await expect(filePlan(s, ' \n')).rejects.toThrow('The brief is empty');
  await expect(filePlan(s, 'tea '.repeat(20_000))).rejects.toThrow('the limit is 64 KB');
  const key = await filePlan(s, '---\r\nby: ana\r\ntitle: "Tea"\r\n---\r\n# A shop\r\n');
  expect((await s.asks(key, 'question')).text).toContain('Free or paid?');
  await expect.poll(() => s.client.cards()).toMatchObject([{ title: 'Tea' }]);
});
