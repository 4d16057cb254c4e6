import { expect, test } from 'vitest';
import { readCosts, upkeepOf } from '../../api/overview.ts';
import { evaluate, learn, prepareEval } from '../../api/trials.ts';
import { rulePath } from '../../domain/upkeep/lessons.ts';
import { upkeepStateOf } from '../../domain/upkeep/state.ts';
import { terminalOf } from '../overview/terminal.ts';
import { type Play, PlayingAgent } from '../support/playing-agent.ts';
import { story, until } from '../support/story.ts';

const HELPFUL = 'End every file with the word signed.';
const USELESS = 'Think of the sea.';
const HARMFUL = 'Write the word rubbish.';
const RULE_FOR = { signature: HELPFUL, vague: USELESS, terse: HARMFUL };
const FINDINGS = ['Its signature is missing.', 'Rather vague wording here.', 'Far too terse to follow.'];

const ruleFile = ({ request }: Play) => /`(\.claude\/rules\/[^`]+)`/.exec(request.card.body)?.[1];
const told = (play: Play, rule: string) => play.request.prompt.includes(rule);

function implement(play: Play) {
  const path = ruleFile(play);
  if (path) return play.write({ [path]: play.title.startsWith('Remove') ? null : `${HELPFUL}\n` });
  return play.write({
    [play.ownFile]: told(play, HARMFUL) ? 'rubbish\n' : told(play, HELPFUL) ? 'signed\n' : 'plain\n',
  });
}

/** Four merged cards. The first two drew each finding, and every unsigned change draws the first. */
async function withHistory() {
  let past = true;
  const s = await story({
    gate: '! grep -rq rubbish src',
    project: {
      learning: { cards: 4, retestAfter: '1ms' },
      candidates: {
        careful: { instructions: HELPFUL },
        sloppy: { agent: new PlayingAgent({ implement: (play) => play.write({ [play.ownFile]: 'rubbish' }) }) },
      },
    },
    script: {
      draft: (play) => play.contract({ scope: { in: [ruleFile(play) ?? 'src/**'], out: [] } }),
      implement,
      review(play) {
        const texts = past
          ? play.nth === 1 && play.title < 'C'
            ? FINDINGS
            : []
          : told(play, '+plain')
            ? FINDINGS.slice(0, 1)
            : [];
        return { findings: texts.map((text) => ({ severity: 'major', file: 'src', text })) };
      },
      learn({ request }) {
        const [, text] = Object.entries(RULE_FOR).find(([word]) => request.card.body.includes(word)) ?? [];
        return { kind: 'output', output: { kind: 'rule', text } };
      },
    },
  });
  for (const key of await Promise.all(['A', 'B', 'C', 'D'].map((title) => s.add(title)))) await s.merges(key);
  past = false;
  return s;
}

test('a helpful rule is adopted, a useless and a harmful one are not, and one that stops helping is proposed for removal', async () => {
  const s = await withHistory();
  const refs = [s.repo.refs(), s.repo.tip()];
  const { lessons } = await learn(s.client);
  expect(
    lessons.map(({ text, state, comparison }) => [
      text,
      state,
      comparison?.wins,
      comparison?.losses,
      comparison?.heldOut,
    ]),
  ).toEqual([
    [HELPFUL, 'won', 4, 0, 2],
    [USELESS, 'rejected', 0, 0, 2],
    [HARMFUL, 'rejected', 0, 4, 2],
  ]);
  expect([s.repo.refs(), s.repo.tip()]).toEqual(refs);

  // Even at lights-out, only a person adopts it.
  const key = lessons[0]?.filedAs ?? '';
  const contract = await s.asks(key, 'contract');
  await expect.poll(() => s.client.cards()).toHaveLength(5);
  expect((await s.details(key)).source.body).toContain('won 4, lost 0 and tied 0');
  await s.approve(key);
  const merge = await s.asks(key, 'merge', contract);
  await s.approve(key);
  await s.merges(key, merge);
  await until('the adoption', async () => (await upkeepOf(s.client)).lessons[0]?.state === 'adopted');

  const later = await s.add('Later');
  await s.merges(later);
  expect(s.roles(later)).toEqual(['draft', 'readiness', 'implement', 'review']);

  s.agent.script.implement = (play) => play.write({ [play.ownFile]: 'signed\n' });
  s.repo.push({ [rulePath(lessons[0])]: 'Sign your files.\n' });
  expect((await learn(s.client)).lessons).toMatchObject([
    { text: 'Sign your files.', state: 'retiring', filedAs: expect.stringContaining('remove') },
  ]);
}, 240_000);

test('eval gives the expected cost first, compares a prompt or an agent, and stops at the upkeep budget', async () => {
  const s = await withHistory();
  const turns = s.agent.requests.length;
  const { order, expectedUsd } = await prepareEval(s.client, { names: ['sloppy', 'careful'], cards: 4 });
  expect([expectedUsd, s.agent.requests.length]).toEqual([4, turns]);

  const progress: string[] = [];
  const running = evaluate(s.client, order, { progress: ({ text }) => progress.push(text) });
  await until('its first card', () => progress.length > 0);
  await expect(evaluate(s.client, { ...order, arms: [order.arms[1], order.arms[0]] })).rejects.toThrow('under way');
  const [comparison, followed] = await Promise.all([running, evaluate(s.client, order)]);
  expect(followed).toEqual(comparison);
  expect(comparison).toMatchObject({
    verdict: 'second',
    wins: 4,
    stopped: null,
    totals: [
      { green: 0, costUsd: 1 },
      { green: 4, costUsd: 2 },
    ],
  });
  expect(progress.join()).toMatch(/Card \d of 4/);
  expect((await readCosts(s.client)).groups.card).toContainEqual(
    expect.objectContaining({ name: '(trials)', turns: 12, totalUsd: 3 }),
  );

  const spent = { ...order, policy: { ...order.policy, budget: { ...order.policy.budget, upkeepUsd: 3 } } };
  expect(await evaluate(s.client, spent)).toMatchObject({
    verdict: 'too_few',
    skipped: [expect.stringContaining('upkeepUsd')],
  });
  await expect(prepareEval(s.client, { names: ['current', 'nobody'], cards: 4 })).rejects.toThrow(
    'no candidate nobody',
  );
});

test('a pause stops an eval with what it has, and does not count against a rule', async () => {
  const s = await withHistory();
  const { order } = await prepareEval(s.client, { names: ['current', 'careful'], cards: 4 });
  const before = s.agent.requests.length;
  const writers = () => s.agent.requests.slice(before).filter(({ role }) => role === 'implement');
  s.agent.script.implement = (play) => (writers().length > 2 ? play.hang() : implement(play));
  const running = evaluate(s.client, order);
  await until('both turns of the second card', () => writers().length === 4);
  await s.client.pause('now');
  expect(await running).toMatchObject({
    wins: 1,
    skipped: [expect.stringContaining('It was stopped.')],
    stopped: 'It was stopped.',
  });
  expect(
    writers()
      .slice(2)
      .map(({ signal }) => signal.aborted),
  ).toEqual([true, true]);

  s.agent.script.implement = (play) => (writers().length > 6 ? play.hang() : implement(play));
  await s.client.pause('no');
  const learning = learn(s.client);
  await until("both turns of a rule's second card", () => writers().length === 8);
  await s.client.pause('now');
  const [cut] = (await learning).lessons;
  expect([cut.state, cut.cutShort, cut.comparison.wins]).toEqual(['untried', undefined, 1]);
  expect((await upkeepOf(s.client)).lessons, 'nothing is decided').toMatchObject([
    { state: 'untried', evidence: null },
  ]);

  s.agent.script.implement = async (play) => {
    await s.client.pause('soon');
    return implement(play);
  };
  await s.client.pause('no');
  const { lessons, stopped } = await learn(s.client);
  expect([lessons[0]?.state, lessons[0]?.cutShort, stopped]).toEqual([
    'untried',
    undefined,
    expect.stringContaining('paused'),
  ]);
});

test('an eval or a learn that was stopped says so and exits 1, and an eval of few cards warns first', async () => {
  const s = await withHistory();
  // The terminal's configuration is JSON, so it cannot hold the candidate that has a scripted agent.
  s.options.project.candidates = { careful: { instructions: HELPFUL } };
  const { jidoka } = terminalOf(s);
  const evaluating = (cards: string) => jidoka('eval', 'current', 'careful', '--cards', cards, '--yes');
  expect(await evaluating('1')).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('So few cards') });

  await s.client.pause('soon');
  const stopped = { exitCode: 1, stdout: expect.stringMatching(/It did not finish: .*paused/) };
  expect(await evaluating('4')).toMatchObject({ ...stopped, stderr: expect.not.stringContaining('So few cards') });
  expect(await jidoka('learn')).toMatchObject(stopped);
});

test('learning with no history says so and spends nothing', async () => {
  const s = await story();
  expect(await learn(s.client)).toEqual({ lessons: [], spentUsd: 0, stopped: null });
  expect(s.agent.requests).toEqual([]);
});

test('a rule that a person has deleted is not tested again', async () => {
  const s = await story();
  const adopted = { id: 'signature', text: HELPFUL, cards: [], comparison: null, filedAs: null, at: 0 };
  await upkeepStateOf(s.client.artifacts, 'shop').lessons.write([{ ...adopted, state: 'adopted' }]);
  expect((await learn(s.client)).lessons).toEqual([{ ...adopted, state: 'declined' }]);
  expect((await learn(s.client)).lessons).toEqual([]);
});
